//! `shortlist-trainer demo`: the whole job on a simulated project.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::{Timestamp, TimestampRound, Unit};
use shortlist_console::output::print;
use shortlist_core::wording::count;
use shortlist_datasets::files::{read_text, write_atomically};
use shortlist_datasets::tables::lists::read_test_list;
use shortlist_models::{Strategy, StrategyChoice};
use shortlist_project::ci::Environment;
use shortlist_project::{ChangeSource, DataPaths, JobOptions, Mode, Project};
use shortlist_selection::{Plan, Planner, SelectOptions, SelectionContext, describe};

use super::args::{DataArgs, HistoryArgs};
use super::{evaluate, train};
use crate::history::tables;
use crate::simulator::Simulator;

const RUNS: usize = 800;
const CHANGED_FILE: &str = "shop/search/model.py";
const SELECT: &str = "select --diff sample.diff --tests tests.txt --branch pr/demo";
const MARK: &str = "# Written by `shortlist-trainer demo`, for a simulated project.\n";
const CONFIG: &str = r#"recall = 0.95
ignore = ["docs/"]
run_all = ["requirements.txt"]

# No new runs come to this project, so its clocks are set long.
full_run_every = "365d"
max_model_age = "365d"
"#;

#[derive(clap::Args)]
pub struct Args {
    /// Where to leave the simulated project's files
    #[arg(long, value_name = "DIR", default_value = "shortlist-demo")]
    out: PathBuf,
    /// Another seed simulates another project
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub(crate) fn is_in(folder: &Path) -> bool {
    read_text(&folder.join("shortlist.toml")).is_ok_and(|config| config.starts_with(MARK))
}

pub fn run(args: &Args) -> Result<()> {
    let folder = &args.out;
    let is_empty = folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none());
    ensure!(
        is_empty || is_in(folder),
        "{}: is in use for something else; pass --out with a new folder",
        folder.display()
    );

    let mut simulator = Simulator::new(args.seed);
    // Whole days keep the features, and so the figures, the same from day to day.
    let midnight = TimestampRound::new().smallest(Unit::Hour).increment(24).mode(jiff::RoundMode::Floor);
    let records = simulator.history(RUNS, Timestamp::now().round(midnight)?);
    let write = |name: &str, text: String| write_atomically(&folder.join(name), text.as_bytes());
    write("shortlist.toml", format!("{MARK}{CONFIG}"))?;
    write("tests.txt", simulator.tests().join("\n") + "\n")?;
    write("sample.diff", sample_diff())?;
    tables::write(&folder.join("history"), &records)?;
    print(&format!(
        "This project is simulated, so its figures say nothing about yours. It has {} and {RUNS} runs,\n\
         known imports, a few flaky tests, and a drift halfway through.\n",
        count(simulator.tests().len(), "test"),
    ))?;

    std::env::set_current_dir(folder).with_context(|| folder.display().to_string())?;
    let history = Some(PathBuf::from("history"));
    print("\n$ shortlist-trainer train --history history\n")?;
    train::run(&train::Args {
        history: HistoryArgs { history: history.clone(), ..Default::default() },
        ..Default::default()
    })?;
    print("\n$ shortlist-trainer evaluate --history history --strategy model,tree,recent\n")?;
    let strategy = [Strategy::Model, Strategy::Tree, Strategy::Recent].map(StrategyChoice::Rank).into();
    let data = DataArgs { history, ..Default::default() };
    evaluate::run(&evaluate::Args { data, strategy, ..Default::default() })?;
    print(&format!("\n$ shortlist {SELECT}\n"))?;
    let plan = select()?;
    print(&format!("{}\n", describe(&plan)))?;
    print(&closing_words(folder, &simulator, &plan))
}

/// Does what [`SELECT`] says. The `shortlist` program may not be built yet.
fn select() -> Result<Plan> {
    let job = JobOptions {
        change: ChangeSource::Patch("sample.diff".into()),
        branch: Some("pr/demo".to_owned()),
        ..JobOptions::default()
    };
    let options = SelectOptions { job, ..SelectOptions::default() };
    let project = Project::here(DataPaths::default())?;
    let (context, _) = SelectionContext::open(options, project, Environment::default(), Mode::Selecting)?;
    let planner = Planner::new(&context, Some(read_test_list(Path::new("tests.txt"))?), None)?;
    Ok(planner.plan(planner.decide()?))
}

fn sample_diff() -> String {
    format!(
        "diff --git a/{CHANGED_FILE} b/{CHANGED_FILE}\nindex 3b18e51..a0423f9 100644\n--- a/{CHANGED_FILE}\n+++ b/{CHANGED_FILE}\n\
         @@ -1 +1 @@\n-MAX_RESULTS = 100\n+MAX_RESULTS = 50\n"
    )
}

fn closing_words(folder: &Path, simulator: &Simulator, plan: &Plan) -> String {
    let exposed = simulator.tests_reaching(CHANGED_FILE);
    let caught = plan.selected().iter().filter(|planned| exposed.contains(&planned.test)).count();
    format!(
        "\nThe diff edits {CHANGED_FILE}. By the imports, which Shortlist was not told, it can break\n\
         {}, and the plan runs {caught} of them.\n\n\
         To try it yourself, go to {} and run this, perhaps with --recall 0.8 or --budget 1m:\n  shortlist {SELECT}\n\
         For a page on which to tune the recall:\n  shortlist-trainer report --history history\n\
         In a checkout, `cargo run --bin shortlist --` stands for `shortlist`, and likewise for the trainer.\n",
        count(exposed.len(), "test"),
        folder.display(),
    )
}
