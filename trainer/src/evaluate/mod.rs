//! What `evaluate`, `report`, `export` and `doctor` work out from one suite's history.

pub mod advice;
pub mod curve;
pub mod detection_delay;
pub mod efficiency;
pub mod error_analysis;
pub mod production;
pub mod replay;
pub mod test_records;

use std::path::PathBuf;

use anyhow::Result;
use replay::{Replay, TestDecisions};
use shortlist_console::note;
use shortlist_core::wording::count;
use shortlist_core::{Run, assemble};
use shortlist_models::metrics::{Label, Metrics};
use shortlist_models::{Prior, RecallTarget, metrics};
use shortlist_project::config::Config;
use shortlist_project::model::files::read_model;
use shortlist_project::{Project, RecallArgs};

use crate::history::{History, SignalArgs};
use crate::priors::PriorArgs;
use crate::train::maintenance;
use crate::{priors, progress};

#[derive(Default, clap::Args)]
pub struct DataArgs {
    /// A folder of records or of tables [default: .shortlist]
    #[arg(long, value_name = "DIR")]
    pub history: Option<PathBuf>,
    /// The suite to replay, where the history has several
    #[arg(long, value_name = "NAME")]
    pub suite: Option<String>,
    #[command(flatten)]
    pub recall_target: RecallArgs,
    #[command(flatten)]
    pub reading: SignalArgs,
    #[command(flatten)]
    pub prior: PriorArgs,
    /// Go on though the history lacks many records that the model beside it was trained on
    #[arg(long)]
    pub allow_shrink: bool,
}

impl DataArgs {
    /// See [`EvaluationData::shortfall`].
    pub fn shortfall_of(&self, history: &History, project: &Project) -> Option<anyhow::Error> {
        let model = read_model(&history.folder.join("model.bin"), "", |_| true)
            .ok()
            .filter(|_| !self.allow_shrink)?;
        maintenance::check_whole(history, &model, project).err()
    }
}

/// The suite that is replayed.
pub struct EvaluationData {
    pub suite: String,
    pub runs: Vec<Run>,
    pub prior: Option<Prior>,
    pub config: Config,
    pub recall_target: RecallTarget,
    /// One list for each run. A selective run's is empty: it holds only the failures that were
    /// caught, which would flatter any recall.
    pub labels: Vec<Vec<Label>>,
    /// The first run that is scored.
    pub first: usize,
    /// Set where the history lacks much that the model beside it was trained on.
    pub shortfall: Option<anyhow::Error>,
}

impl EvaluationData {
    pub fn open(args: &DataArgs, project: &Project) -> Result<Self> {
        let prior = args.prior.load()?;
        let mut history = History::of_project(project, args.history.as_deref(), args.reading)?;
        let shortfall = args.shortfall_of(&history, project);
        let (suite, records) = history.take_suite(args.suite.as_deref())?;
        let runs = assemble(records);
        let mut labels = metrics::labels(&runs);
        labels.iter_mut().zip(&runs).filter(|(_, run)| run.selective).for_each(|(labels, _)| labels.clear());
        let selective = runs.iter().filter(|run| run.selective).count();
        if selective > 0 {
            let runs = count(selective, "run");
            note!("the figures leave out {runs} in which selection skipped tests");
        }
        let config = project.suites.config(&suite).clone();
        Ok(Self {
            prior: priors::unless_it_saw(prior.as_ref(), &runs).cloned(),
            recall_target: args.recall_target.or(config.recall_target),
            first: metrics::first_scored(runs.len()),
            suite,
            runs,
            config,
            labels,
            shortfall,
        })
    }

    /// A job's `pull` takes only the latest records, and their figures would mislead.
    pub fn whole(self) -> Result<Self> {
        match self.shortfall {
            Some(shortfall) => Err(shortfall),
            None => Ok(self),
        }
    }

    /// With a progress bar for this many walks through the history.
    pub fn replay(&self, walks: usize) -> Replay<'_> {
        let bar = progress::bar("replaying", walks * self.runs.len());
        Replay { runs: &self.runs, prior: self.prior.as_ref(), recall_target: self.recall_target, bar }
    }

    pub fn figures(&self, decisions: &TestDecisions) -> Metrics {
        Metrics::new(&self.labels[self.first..], &decisions[self.first..])
    }

    /// The truths for a closed loop, in which a periodic run costs its whole time and earns no recall.
    pub fn labels_between(&self, periodic: &[bool]) -> Vec<Vec<Label>> {
        let mut labels = self.labels.clone();
        for (labels, _) in labels.iter_mut().zip(periodic).filter(|(_, is_periodic)| **is_periodic) {
            labels.iter_mut().for_each(|label| (label.failed, label.new_failure) = (false, false));
        }
        labels
    }

    /// Whether a cost is in seconds, and not a count of tests.
    pub fn has_durations(&self) -> bool {
        let results = || self.runs[self.first..].iter().flat_map(Run::executed);
        2 * results().filter(|result| result.seconds.is_some_and(|seconds| seconds > 0.0)).count()
            > results().filter(|result| result.seconds != Some(0.0)).count()
    }
}
