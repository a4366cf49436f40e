//! From the events that a hook writes to a list of tests, or to results.

use std::collections::HashMap;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use indexmap::IndexMap;
use serde::Deserialize;
use shortlist_core::{ListedTest, Outcome, TestKind, TestName, TestResult};
use shortlist_datasets::reports::parsed::ParsedReports;

use crate::execution::{Execution, Listing};

/// One line of a hook's `events.jsonl`. Each `test` is a name as it is stored.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The test exists. It may be listed more than once.
    Listed { test: String, file: Option<PathBuf> },
    /// The list is whole.
    Complete { workers: usize, cases: Option<usize> },
    /// A case has ended. Cases with the same `id` are attempts at one.
    Case { test: String, outcome: Outcome, id: Option<String> },
    /// All of the test's cases have ended.
    Finished { test: String, seconds: Option<f32> },
    /// Something failed that belongs to no test.
    Fault { message: String },
    /// The user has a coverage threshold with this name.
    Threshold { name: String },
}

/// The events up to the first that cannot be read, since a kill may have cut the last line short.
pub fn read(input: impl BufRead) -> impl Iterator<Item = Event> {
    input.split(b'\n').map_while(|line| serde_json::from_slice(&line.ok()?).ok())
}

/// The listed tests. `locate` gives git's spelling of a file.
pub fn listing(
    events: impl Iterator<Item = Event>,
    kind: TestKind,
    mut locate: impl FnMut(&Path) -> Option<String>,
) -> Result<Listing> {
    let mut files: IndexMap<String, Option<String>> = IndexMap::new();
    let mut complete = None;
    let mut errors = Vec::new();
    for event in events {
        match event {
            Event::Listed { test, file } => {
                files.entry(test).or_insert_with(|| locate(&file?));
            }
            Event::Complete { workers, cases } => complete = Some((workers, cases)),
            Event::Case { test, outcome: Outcome::Failed, .. } => {
                errors.push(format!("{test} failed to load"))
            }
            Event::Fault { message } => errors.push(message),
            Event::Case { .. } | Event::Finished { .. } | Event::Threshold { .. } => {}
        }
    }
    let Some((workers, cases)) = complete else {
        match errors.first() {
            Some(error) => bail!("it met an error: {error}"),
            None => bail!("it ended without a list; its own output says why"),
        }
    };
    let tests = files.into_iter().map(|(name, file)| ListedTest::new(TestName::new(kind, name), file));
    let listing = Listing::exact(tests.collect(), workers);
    Ok(Listing { cases: cases.unwrap_or(listing.cases), ..listing })
}

/// What came of a run that has ended with this status.
pub fn execution(events: impl Iterator<Item = Event>, kind: TestKind, exit_code: i32) -> Execution {
    let mut tests: IndexMap<String, Progress> = IndexMap::new();
    // The events count as one report.
    let mut parsed = ParsedReports { usable: 1, ..ParsedReports::default() };
    let mut threshold = None;
    for event in events {
        match event {
            Event::Case { test, outcome, id } => tests.entry(test).or_default().add(outcome, id),
            Event::Finished { test, seconds } => {
                let progress = tests.entry(test).or_default();
                progress.is_finished = true;
                progress.seconds = seconds.or(progress.seconds);
            }
            Event::Fault { message } => parsed.non_test_failures.push(message),
            Event::Threshold { name } => threshold = Some(name),
            Event::Listed { .. } | Event::Complete { .. } => {}
        }
    }
    parsed.results = tests
        .into_iter()
        .filter_map(|(name, progress)| progress.result(&TestName::new(kind, name)))
        .collect();
    Execution { exit_code, parsed, threshold }
}

/// What the events have said of one test so far.
#[derive(Default)]
struct Progress {
    cases: Vec<Outcome>,
    /// The index in `cases` of each case that has an id.
    index_of_case: HashMap<String, usize>,
    seconds: Option<f32>,
    is_finished: bool,
}

impl Progress {
    fn add(&mut self, outcome: Outcome, id: Option<String>) {
        let next = self.cases.len();
        let index = match id {
            Some(id) => *self.index_of_case.entry(id).or_insert(next),
            None => next,
        };
        match self.cases.get_mut(index) {
            Some(earlier @ Outcome::Failed) if outcome == Outcome::Passed => *earlier = Outcome::Flaky,
            Some(earlier) => *earlier = outcome.max(*earlier),
            None => self.cases.push(outcome),
        }
    }

    /// A test that was cut short has not passed, so it has a result only if it failed.
    fn result(self, test: &TestName) -> Option<TestResult> {
        let outcome = self.cases.iter().copied().max().unwrap_or(Outcome::Skipped);
        if !self.is_finished && outcome != Outcome::Failed {
            return None;
        }
        let executed = self.cases.iter().filter(|case| **case != Outcome::Skipped).count();
        Some(TestResult {
            seconds: self.seconds,
            cases: Some(executed as u32),
            ..TestResult::of(test, outcome)
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn events(lines: &[Value]) -> impl Iterator<Item = Event> + use<> {
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        // The runner was killed in the middle of a line.
        read(std::io::Cursor::new(text + r#"{"event": "fini"#))
    }

    fn case(test: &str, id: &str, outcome: &str) -> Value {
        json!({ "event": "case", "test": test, "id": id, "outcome": outcome })
    }

    fn finished(test: &str) -> Value {
        json!({ "event": "finished", "test": test })
    }

    fn list(lines: &[Value]) -> Result<Listing> {
        listing(events(lines), TestKind::File, |file| Some(format!("top/{}", file.display())))
    }

    #[test]
    fn only_a_pass_of_the_same_case_makes_a_failure_flaky() {
        let lines = [
            [case("retried", "a", "failed"), case("retried", "a", "passed"), finished("retried")],
            [case("two", "a", "failed"), case("two", "b", "passed"), finished("two")],
            [case("partly", "a", "skipped"), case("partly", "b", "passed"), finished("partly")],
            [case("cut short", "a", "passed"), case("cut short", "b", "passed"), case("hung", "a", "failed")],
        ];
        let results = execution(events(&lines.concat()), TestKind::Class, 1).parsed.results;
        let found: Vec<_> =
            results.iter().map(|result| (&*result.test, result.outcome, result.cases)).collect();
        let expected = [
            ("retried", Outcome::Flaky, Some(1)),
            ("two", Outcome::Failed, Some(2)),
            ("partly", Outcome::Passed, Some(1)),
            ("hung", Outcome::Failed, Some(1)),
        ];
        assert_eq!(found, expected);
        assert_eq!(results[0].kind, Some(TestKind::Class));
    }

    #[test]
    fn a_test_is_listed_once() {
        let listed = json!({ "event": "listed", "test": "a.py", "file": "a.py" });
        let complete = json!({ "event": "complete", "workers": 3, "cases": 7 });
        let listing = list(&[listed.clone(), listed, complete]).unwrap();
        let expected = ListedTest::new(TestName::new(TestKind::File, "a.py"), Some("top/a.py".to_owned()));
        assert_eq!(listing.test_list.tests, [expected]);
        assert_eq!((listing.workers, listing.cases), (3, 7));
    }

    #[test]
    fn a_list_that_is_not_whole_is_an_error_with_its_cause() {
        let error = |line: Value| list(&[line]).err().unwrap().to_string();
        assert_eq!(error(case("a.py", "a", "failed")), "it met an error: a.py failed to load");
        assert_eq!(error(json!({ "event": "fault", "message": "no disk" })), "it met an error: no disk");
        assert!(error(json!({ "event": "listed", "test": "a.py" })).starts_with("it ended without a list"));
    }
}
