//! `shortlist-trainer train`: from the history to the model file.

use anyhow::{Result, ensure};
use indicatif::ProgressIterator;
use shortlist_cli::console::{self, count};
use shortlist_cli::{HistoryArgs, Project};
use shortlist_datasets::files::write_atomically;
use shortlist_datasets::{Run, runs_by_suite};
use shortlist_models::{Learner, Ledger, Model, Recall, Strategy, SuiteModel, retrains_before};

use crate::history::{self, ReadingArgs};
use crate::progress;

#[derive(Default, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub history: HistoryArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

pub fn run(args: &Args, project: &Project) -> Result<()> {
    let folder = project.history(args.history.history.as_deref());
    let mut records = history::read(&folder, args.reading)?;
    let (now, all) = (args.history.now(), records.len());
    records.retain(|record| record.time.duration_since(now) <= Ledger::CLOCK_SKEW);
    ensure!(!records.is_empty(), "{}: every run is dated after {now:.0}", folder.display());
    if records.len() < all {
        console::note(format!(
            "shortlist-trainer: left out {} dated after {now:.0}",
            count(all - records.len(), "record")
        ));
    }

    let mut model = Model::default();
    let mut summary = String::new();
    for (name, runs) in runs_by_suite(records) {
        let suite = learn(&runs)?;
        summary += &describe(&name, &runs, &suite, project.config.recall.unwrap_or(Recall::DEFAULT));
        model.folded.extend(runs.into_iter().flat_map(|run| run.records));
        model.suites.insert(name, suite);
    }
    let path = project.model(args.history.model.as_deref());
    project.make_room_for(&path)?;
    let bytes = model.to_bytes()?;
    write_atomically(&path, &bytes)?;
    console::print(&format!(
        "{summary}wrote {} ({} kB)\n",
        project.display(&path),
        bytes.len().div_ceil(1_000)
    ))
}

/// Retrains along the way as the replay does, so that each broken run is scored by trees that never saw it.
fn learn(runs: &[Run]) -> Result<SuiteModel> {
    let mut learner = Learner::new(&Strategy::ALL);
    for (step, run) in runs.iter().enumerate().progress_with(progress::bar("training", runs.len())) {
        if retrains_before(step, runs.len()) {
            learner.refit()?;
        }
        learner.observe(run);
    }
    Ok(learner.finish()?)
}

fn describe(name: &str, runs: &[Run], suite: &SuiteModel, recall: Recall) -> String {
    let full = runs.iter().filter(|run| run.full).count();
    let newest = suite.ledger.newest_run().unwrap_or_default();
    let (trees, broken) =
        suite.ranker(None).map_or((0, 0), |ranker| (ranker.tree_count(), ranker.calibration.broken_runs()));
    let readiness = match recall.broken_runs_needed().saturating_sub(broken) {
        0 => format!("enough for a recall of {recall}"),
        more => format!("a recall of {recall} needs {more} more, and until then everything runs"),
    };
    format!(
        "suite {name}: {} ({full} full) of {}, the newest at {newest:.0}\n  {}, calibrated on {}: {readiness}\n",
        count(runs.len(), "run"),
        count(suite.state.tests().count(), "test"),
        count(trees, "tree"),
        count(broken, "broken run"),
    )
}
