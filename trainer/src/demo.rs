//! The simulated project that `demo` leaves in a folder, and the sample change that it selects tests for.

use std::path::Path;

use anyhow::{Result, ensure};
use jiff::{Timestamp, TimestampRound, Unit};
use shortlist_core::wording::count;
use shortlist_datasets::files::{read_text, write_atomically};
use shortlist_datasets::tables::lists::read_test_list;
use shortlist_project::ci::Environment;
use shortlist_project::{ChangeSource, DataPaths, JobOptions, Mode, Project};
use shortlist_selection::{Plan, Planner, SelectOptions, SelectionContext};

use crate::history::tables;
use crate::simulator::Simulator;

/// How many runs the simulated history has.
pub const RUNS: usize = 800;
/// The file that the sample diff edits.
const CHANGED_FILE: &str = "shop/search/model.py";
/// The arguments of `shortlist` that select tests for the sample diff.
pub const SELECT: &str = "select --diff sample.diff --tests tests.txt --branch pr/demo";
/// The first line of the demo's configuration, by which its folder is known again.
const MARK: &str = "# Written by `shortlist-trainer demo`, for a simulated project.\n";
const CONFIG: &str = r#"recall = 0.95
ignore = ["docs/"]
run_all = ["requirements.txt"]

# No new runs come to this project, so its clocks are set long.
full_run_every = "365d"
max_model_age = "365d"
"#;

/// Whether `demo` wrote this folder.
pub fn is_in(folder: &Path) -> bool {
    read_text(&folder.join("shortlist.toml")).is_ok_and(|config| config.starts_with(MARK))
}

/// Writes a configuration, a test list, a diff and a history. The folder must be empty or an earlier demo's.
pub fn create_project(folder: &Path, seed: u64) -> Result<Simulator> {
    let is_empty = folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none());
    ensure!(
        is_empty || is_in(folder),
        "{}: is in use for something else; pass --out with a new folder",
        folder.display()
    );

    let mut simulator = Simulator::new(seed);
    // Whole days keep the features, and so the figures, the same from day to day.
    let midnight = TimestampRound::new().smallest(Unit::Hour).increment(24).mode(jiff::RoundMode::Floor);
    let records = simulator.history(RUNS, Timestamp::now().round(midnight)?);
    let write = |name: &str, text: String| write_atomically(&folder.join(name), text.as_bytes());
    write("shortlist.toml", format!("{MARK}{CONFIG}"))?;
    write("tests.txt", simulator.tests().join("\n") + "\n")?;
    write("sample.diff", sample_diff())?;
    tables::write(&folder.join("history"), &records)?;
    Ok(simulator)
}

/// Does what [`SELECT`] says. The `shortlist` program may not be built yet.
pub fn select() -> Result<Plan> {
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

/// Compares the plan with the tests that the diff can really break, and says what to try next.
pub fn closing_words(folder: &Path, simulator: &Simulator, plan: &Plan) -> String {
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
