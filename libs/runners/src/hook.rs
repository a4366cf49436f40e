//! The exchange with the small hooks that pytest, Jest, Vitest and Gradle load.
//!
//! A hook reads `order.json` beside itself, and appends to `events.jsonl` as tests end, so that a
//! killed runner leaves all that it had seen.

use std::collections::HashMap;
use std::fs;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::json;
use shortlist_core::{ListedTest, Outcome, TestResult};
use shortlist_datasets::files::write_atomically;
use shortlist_datasets::reports::parsed::ParsedReports;

use crate::runner::{Execution, Launcher, Listing, RunRequest};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Event {
    Listed {
        test: String,
        file: Option<PathBuf>,
    },
    /// The last event of a listing.
    Complete {
        workers: usize,
        cases: Option<usize>,
    },
    /// Cases with the same `id` are attempts at one.
    Case {
        test: String,
        outcome: Outcome,
        id: Option<String>,
    },
    /// All of the test's cases have ended.
    Finished {
        test: String,
        seconds: Option<f32>,
    },
    /// A failure that belongs to no test.
    Fault {
        message: String,
    },
    Threshold {
        name: String,
    },
}

#[derive(Default)]
struct Progress {
    cases: Vec<Outcome>,
    place_of_case: HashMap<String, usize>,
    seconds: Option<f32>,
    finished: bool,
}

pub struct Hook {
    pub folder: PathBuf,
}

fn exchange(order: Option<&RunRequest>, settings: serde_json::Value) -> String {
    let (is_listing, is_partial) = (order.is_none(), order.is_some_and(RunRequest::is_partial));
    json!({ "is_listing": is_listing, "is_partial": is_partial, "order": order.unwrap_or(&RunRequest::default()), "settings": settings }).to_string()
}

impl Hook {
    /// `files` are names and contents. Without an order, the hook lists.
    pub fn install(
        launcher: &Launcher<'_>,
        files: &[(&str, &str)],
        order: Option<&RunRequest>,
        settings: serde_json::Value,
    ) -> Result<Self> {
        let hook = Self { folder: launcher.fresh_folder()? };
        let order = exchange(order, settings);
        for (name, content) in files.iter().chain(&[("order.json", order.as_str()), ("events.jsonl", "")]) {
            fs::write(hook.folder.join(name), content).with_context(|| hook.path(name))?;
        }
        Ok(hook)
    }

    pub fn path(&self, file: &str) -> String {
        self.folder.join(file).display().to_string()
    }

    pub fn list(&self, launcher: &Launcher<'_>, command: &mut Command) -> Result<Listing> {
        launcher.capture_stdout(command)?;
        self.listing(launcher)
    }

    /// To a hook that has listed and now waits.
    pub fn send(&self, order: &RunRequest) -> Result<()> {
        Ok(write_atomically(
            &self.folder.join("next-order.json"),
            exchange(Some(order), json!({})).as_bytes(),
        )?)
    }

    pub fn listing(&self, launcher: &Launcher<'_>) -> Result<Listing> {
        let (mut tests, mut complete) = (IndexMap::new(), None);
        let mut spellings: HashMap<PathBuf, Option<String>> = HashMap::new();
        for event in self.events()? {
            match event {
                Event::Listed { test, file } => {
                    let spell = |file| {
                        spellings
                            .entry(file)
                            .or_insert_with_key(|file| launcher.repository_path(file))
                            .clone()
                    };
                    tests.entry(test).or_insert(file.and_then(spell));
                }
                Event::Complete { workers, cases } => complete = Some((workers, cases)),
                _ => {}
            }
        }
        let tests =
            tests.into_iter().map(|(name, file)| ListedTest { name, kind: None, file, distance: None });
        let (workers, cases) = complete.context("it found none, or met an error")?;
        let listing = Listing::exact(tests.collect(), workers);
        Ok(Listing { cases: cases.unwrap_or(listing.cases), ..listing })
    }

    pub fn run(
        &self,
        launcher: &Launcher<'_>,
        command: &mut Command,
        order: &RunRequest,
    ) -> Result<Execution> {
        self.execution(launcher.run(command, order)?)
    }

    pub fn execution(&self, exit_code: i32) -> Result<Execution> {
        let mut tests: IndexMap<String, Progress> = IndexMap::new();
        let (mut non_test_failures, mut threshold) = (Vec::new(), None);
        for event in self.events()? {
            match event {
                Event::Case { test, outcome, id } => tests.entry(test).or_default().add(outcome, id),
                Event::Finished { test, seconds } => {
                    let progress = tests.entry(test).or_default();
                    (progress.finished, progress.seconds) = (true, seconds.or(progress.seconds));
                }
                Event::Fault { message } => non_test_failures.push(message),
                Event::Threshold { name } => threshold = Some(name),
                Event::Listed { .. } | Event::Complete { .. } => {}
            }
        }
        let results = tests.into_iter().filter_map(|(test, progress)| progress.result(test)).collect();
        Ok(Execution {
            exit_code,
            parsed: ParsedReports { results, non_test_failures, usable: 1, ..ParsedReports::default() },
            threshold,
        })
    }

    /// A kill may have cut the last line short.
    fn events(&self) -> Result<impl Iterator<Item = Event>> {
        let path = self.path("events.jsonl");
        let lines = BufReader::new(File::open(&path).context(path)?).split(b'\n');
        Ok(lines.map_while(|line| serde_json::from_slice(&line.ok()?).ok()))
    }
}

impl Progress {
    fn add(&mut self, outcome: Outcome, id: Option<String>) {
        let place =
            id.map_or(self.cases.len(), |id| *self.place_of_case.entry(id).or_insert(self.cases.len()));
        match self.cases.get_mut(place) {
            Some(earlier @ Outcome::Failed) if outcome == Outcome::Passed => *earlier = Outcome::Flaky,
            Some(earlier) => *earlier = outcome.max(*earlier),
            None => self.cases.push(outcome),
        }
    }

    /// A test that was cut short has not passed.
    fn result(self, test: String) -> Option<TestResult> {
        let outcome = self.cases.iter().copied().max().unwrap_or(Outcome::Skipped);
        (self.finished || outcome == Outcome::Failed).then(|| TestResult {
            seconds: self.seconds,
            cases: Some(self.cases.iter().filter(|case| **case != Outcome::Skipped).count() as u32),
            ..TestResult::new(test, outcome)
        })
    }
}
