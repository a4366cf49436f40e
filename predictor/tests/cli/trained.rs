//! A project with a model, and a branch for which `select` gives a subset.

use std::ops::Deref;
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use shortlist_core::{Change, FileChange, Outcome, Record, TestResult, assemble};
use shortlist_models::{Learner, Model, Strategy};

use crate::support::{Output, Sandbox};

const MODULES: &str = "apple birch cedar daisy elm fern grape hazel iris juniper kelp lily maple nettle oak pine quince rose sage thyme";
/// An hour after the history's last run.
pub const NOW: &str = "2025-03-01T01:00:00Z";
pub const CONFIG: &str = "full_run_share = 0\n";

pub fn tests() -> Vec<String> {
    MODULES.split(' ').map(|module| format!("tests/test_{module}.py")).collect()
}

/// Every third change breaks the test that is named after it.
pub fn history(runs: usize) -> Vec<Record> {
    let end: Timestamp = "2025-03-01T00:00:00Z".parse().unwrap();
    let modules: Vec<&str> = MODULES.split(' ').collect();
    let run = |step: usize| {
        let changed = step * 7 % modules.len();
        let result = |(index, test): (usize, String)| {
            let outcome = if index == changed && step % 3 == 1 && step + 1 < runs {
                Outcome::Failed
            } else {
                Outcome::Passed
            };
            TestResult {
                seconds: Some(1.5),
                file: Some(test.as_str().into()),
                ..TestResult::new(test, outcome)
            }
        };
        Record {
            branch: Some(format!("pr/old-{step}")),
            change: Change::new(vec![FileChange::modified(format!("src/{}.py", modules[changed]))]),
            results: tests().into_iter().enumerate().map(result).collect(),
            ..Record::new(format!("old-{step}"), end - SignedDuration::from_hours((runs - 1 - step) as i64))
        }
    };
    (0..runs).map(run).collect()
}

pub fn model_of(records: Vec<Record>) -> Vec<u8> {
    let runs = assemble(records.into_iter().map(Record::seal).collect());
    let mut learner = Learner::new(&[Strategy::Model, Strategy::Recent, Strategy::All], None);
    learner.learn(&runs).unwrap();
    let suites = [("default".to_owned(), learner.finish().unwrap().suite)].into();
    let mut model = Model::default();
    model.suites = suites;
    model.ingested.extend(runs.into_iter().flat_map(|run| run.records));
    model.to_bytes().unwrap()
}

pub struct Trained(Sandbox);

impl Deref for Trained {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Trained {
    /// On the branch `topic`, which edits `src/fern.py`.
    pub fn new() -> Self {
        static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| model_of(history(240)));
        let sandbox = Sandbox::new();
        let tests = tests();
        let files = tests.iter().map(|test| (test.as_str(), test.as_str()));
        sandbox.commit("Add the project", &files.chain([("src/fern.py", "one\n")]).collect::<Vec<_>>());
        sandbox.switch("topic");
        sandbox.commit("Edit fern", &[("src/fern.py", "two\n")]);
        sandbox.write("shortlist.toml", CONFIG);
        sandbox.write("tests.txt", tests.join("\n"));
        sandbox.write(".shortlist/model.bin", &*MODEL);
        Self(sandbox)
    }

    pub fn configure(&self, settings: &str) {
        self.write("shortlist.toml", format!("{CONFIG}{settings}"));
    }

    /// `words` holds variables, flags or both.
    pub fn select(&self, words: &str) -> Output {
        self.command("select --tests tests.txt --format json", words)
    }

    #[track_caller]
    pub fn plan(&self, words: &str) -> Value {
        self.select(words).ok().json()
    }

    /// Records a run of `tests`.
    pub fn record(&self, tests: &[String], failed: &[&str], words: &str) -> Output {
        self.report("report.xml", tests, failed);
        self.command("record report.xml --format json", words)
    }

    pub fn command(&self, command: &str, words: &str) -> Output {
        let (variables, flags): (Vec<&str>, Vec<&str>) =
            words.split_whitespace().partition(|word| word.contains('='));
        let clock = if flags.contains(&"--at") { String::new() } else { format!("--at {NOW}") };
        self.run(&format!("{} shortlist {command} {clock} {}", variables.join(" "), flags.join(" ")))
    }
}
