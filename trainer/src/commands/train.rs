//! `shortlist-trainer train`: from the history to the model file.

use anyhow::{Context, Result, ensure};
use shortlist_cli::console::{self, count};
use shortlist_cli::{HistoryArgs, Project};
use shortlist_datasets::files::write_atomically;
use shortlist_datasets::{Run, runs_by_suite};
use shortlist_models::{Learner, Ledger, Model, Prior, Promise, Strategy, SuiteModel, Upset};

use crate::history::{self, ReadingArgs};
use crate::priors::{self, PriorArgs};
use crate::progress;

#[derive(Default, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub history: HistoryArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
    #[command(flatten)]
    pub prior: PriorArgs,
    /// Train though the history lacks many records that the current model was trained on
    #[arg(long)]
    pub allow_shrink: bool,
}

pub fn run(args: &Args, project: &Project) -> Result<()> {
    let prior = args.prior.load()?;
    let (folder, mut records) =
        history::read_project(project, args.history.history.as_deref(), args.reading)?;
    let path = project.model(args.history.model.as_deref());
    // A model that lies elsewhere may be of another history.
    if let Some(current) =
        std::fs::read(&path).ok().filter(|_| !args.allow_shrink && path.parent() == Some(&folder))
    {
        let ids = records.iter().map(|record| record.id.clone()).collect();
        shortlist_cli::check_none_lost(&current, &ids).with_context(|| project.display(&folder))?;
    }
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
        let prior = priors::unless_it_saw(prior.as_ref(), &runs);
        let (suite, upset) = learn(&runs, prior)?;
        summary += &describe(&name, &runs, &suite, prior, upset);
        summary += &describe_promise(&suite, project.suites.config(&name).promise);
        model.folded.extend(runs.into_iter().flat_map(|run| run.records));
        model.suites.insert(name, suite);
    }
    project.make_room_for(&path)?;
    let bytes = model.to_bytes()?;
    write_atomically(&path, &bytes)?;
    console::print(&format!(
        "{summary}wrote {} ({} kB)\n",
        project.display(&path),
        bytes.len().div_ceil(1_000)
    ))
}

/// Every strategy is trained and calibrated, so that they can be compared and `select` can take any.
fn learn(runs: &[Run], prior: Option<&Prior>) -> Result<(SuiteModel, Option<Upset>)> {
    let mut learner = Learner::new(&Strategy::usable(runs, prior.is_some()), prior);
    let bar = progress::bar("training", runs.len());
    learner.walk(runs, |_, _| {
        bar.inc(1);
        None
    })?;
    Ok(learner.finish()?)
}

fn describe(
    name: &str,
    runs: &[Run],
    suite: &SuiteModel,
    prior: Option<&Prior>,
    upset: Option<Upset>,
) -> String {
    let sources =
        prior.map(|prior| prior.sources.iter().map(|source| source.name.as_str()).collect::<Vec<_>>());
    let mut text = format!(
        "suite {name}: {} ({} full) of {}, the newest at {:.0}\n  {}, {}\n",
        count(runs.len(), "run"),
        runs.iter().filter(|run| run.full).count(),
        count(suite.state.tests().count(), "test"),
        suite.ledger.newest_run().unwrap_or_default(),
        count(suite.ranker(Some(Strategy::Model)).map_or(0, |ranker| ranker.tree_count()), "tree"),
        sources.map_or("with no prior".to_owned(), |names| format!(
            "on a prior from {}",
            console::some_of(&names)
        )),
    );
    if let Some(Upset { winner, cost, model_cost }) = upset {
        text += &format!(
            "  the baseline `{winner}` beat the model on this history, at a cost of {cost:.2} against {model_cost:.2}, so `select` will use it\n"
        );
    }
    text
}

fn describe_promise(suite: &SuiteModel, promise: Promise) -> String {
    let now = suite.ledger.newest_run().unwrap_or_default();
    let standing = suite
        .ranker(None)
        .map(|ranker| shortlist_cli::describe_calibration(&ranker.calibration, &suite.ledger, promise, now));
    format!("  {}\n", standing.unwrap_or_default())
}
