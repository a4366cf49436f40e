//! Adds up the cases of one job's reports into a result for each test.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde::Serialize;
use shortlist_core::{Name, Outcome, TestResult, Unit};

use super::cases::{Case, RunnerStatus};
use super::document::{Document, Element, Parsed, Producer};
use super::identity::Owner;
use super::source_tree::SourceTree;
use super::{cases, gotest, identity, python, xml};
use crate::error::{InFile, Result};

/// How many cases ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CaseCounts {
    /// These passed at the first attempt.
    pub passed: usize,
    /// These failed, and no retry passed.
    pub failed: usize,
    /// These failed, and then passed a retry.
    pub flaky: usize,
    /// These did not run.
    pub skipped: usize,
}

impl CaseCounts {
    /// Counts one more case.
    pub fn add(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Passed => self.passed += 1,
            Outcome::Failed => self.failed += 1,
            Outcome::Flaky => self.flaky += 1,
            Outcome::Skipped => self.skipped += 1,
        }
    }
}

/// One case of a test, as a job's reports have it.
pub struct ReportedCase<'a> {
    /// The name of its test.
    pub test: &'a str,
    /// A hash of its own names, which is the same in every report.
    pub name_hash: u64,
    /// How many earlier cases of the test have the same names.
    pub namesake: u32,
    /// How it ended.
    pub outcome: Outcome,
}

/// What a file turned out to be.
#[derive(Debug, PartialEq, Eq)]
pub enum ReportKind {
    /// It is a test report.
    Tests,
    /// It is other XML, whose root element has this name.
    Foreign(String),
}

/// What the caller knows of the run that wrote some reports.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReportSettings {
    /// The tool that wrote any JUnit XML among them.
    pub producer: Producer,
    /// How much of a pytest suite counts as one test.
    pub unit: Unit,
    /// The runner's exit status. A 0 shows that a failure which a pass follows was retried.
    pub exit_code: Option<i32>,
}

/// A hash of a case's class and name. It stands for them, since they would take most of the memory.
type Fingerprint = [u8; 16];

/// Identifies a case across reports, so that one which two reports hold counts once.
#[derive(PartialEq, Eq, Hash)]
struct CaseKey {
    /// The index of its owner.
    owner: u32,
    fingerprint: Fingerprint,
    /// Its number among the cases of its report that have the same owner and names.
    namesake: u32,
}

/// What one job's reports say, taken together.
pub struct Reports<'a> {
    tree: &'a SourceTree,
    producer: Producer,
    unit: Unit,
    runner_status: RunnerStatus,
    started: Option<Timestamp>,
    owners: IndexSet<Owner>,
    /// The outcome and the seconds of each case.
    cases: IndexMap<CaseKey, (Outcome, Option<f32>)>,
    non_test_failures: Vec<String>,
}

impl<'a> Reports<'a> {
    /// Starts with no reports. Tests' files are looked up in `tree`.
    pub fn with_settings(tree: &'a SourceTree, settings: ReportSettings) -> Self {
        Self {
            tree,
            producer: settings.producer,
            unit: settings.unit,
            runner_status: RunnerStatus::of(settings.exit_code),
            started: None,
            owners: IndexSet::new(),
            cases: IndexMap::new(),
            non_test_failures: Vec::new(),
        }
    }

    /// Adds a report whole, or not at all.
    pub fn read(&mut self, path: &Path) -> Result<ReportKind> {
        let open = || File::open(path).in_file(path);
        let parsed = if gotest::is_stream(open()?).in_file(path)? {
            gotest::parse(open()?).map(Parsed::Report)
        } else {
            xml::parse(BufReader::new(open()?))
        };
        let mut document = match parsed.in_file(path)? {
            Parsed::Foreign(root) => return Ok(ReportKind::Foreign(root)),
            Parsed::Report(document) => document,
        };
        if document.producer == Producer::Unknown {
            document.producer = self.producer;
        }
        python::recognize_pytest(&mut document, self.tree);
        self.started = self.started.into_iter().chain(document.started).min();
        self.non_test_failures.append(&mut document.non_test_failures);
        self.add_cases(&document, identity::bazel_target(path));
        Ok(ReportKind::Tests)
    }

    /// If the report is that of a Bazel `target`, all its cases belong to that.
    fn add_cases(&mut self, document: &Document, target: Option<Owner>) {
        let mut namesakes: HashMap<(u32, Fingerprint), u32> = HashMap::new();
        for Case { element, outcome, mut seconds } in cases::collect(document, self.runner_status) {
            let owner =
                target.clone().unwrap_or_else(|| identity::owner(document, element, self.tree, self.unit));
            match &owner {
                Owner::Harness(name) if outcome == Outcome::Failed => {
                    self.non_test_failures.push(format!("{name} failed outside any test"));
                }
                // A Go subtest's time is part of its parent's.
                Owner::Test { name, .. } if name.identity().has_subtest(&element.name) => seconds = None,
                _ => {}
            }
            let owner = self.owners.insert_full(owner).0 as u32;
            let fingerprint = fingerprint(element);
            let namesake = namesakes.entry((owner, fingerprint)).or_default();
            *namesake += 1;
            let key = CaseKey { owner, fingerprint, namesake: *namesake };
            let (kept, _) = self.cases.entry(key).or_insert((outcome, seconds));
            // Nothing orders two files, so a pass in one does not excuse a failure in the other.
            *kept = outcome.max(*kept);
        }
    }

    /// How the cases ended, with those that belong to no test.
    pub fn counts(&self) -> CaseCounts {
        let mut counts = CaseCounts::default();
        for (outcome, _) in self.cases.values() {
            counts.add(*outcome);
        }
        counts
    }

    /// Each case that belongs to a test.
    pub(super) fn cases(&self) -> impl Iterator<Item = ReportedCase<'_>> {
        self.cases.iter().filter_map(|(key, &(outcome, _))| {
            let Owner::Test { name, .. } = &self.owners[key.owner as usize] else { return None };
            let name_hash = u128::from_le_bytes(key.fingerprint) as u64;
            Some(ReportedCase { test: name.as_str(), name_hash, namesake: key.namesake - 1, outcome })
        })
    }

    /// The earliest time that a report gives.
    pub fn started(&self) -> Option<Timestamp> {
        self.started
    }

    /// A sentence for each failure that belongs to no test.
    pub fn non_test_failures(&self) -> &[String] {
        &self.non_test_failures
    }

    /// Each test takes the worst outcome of its cases, and the sum of their times.
    pub fn results(&self) -> Vec<TestResult> {
        let mut results: Vec<TestResult> = Vec::with_capacity(self.owners.len());
        let mut places: HashMap<&str, usize> = HashMap::with_capacity(self.owners.len());
        for (key, &(outcome, seconds)) in &self.cases {
            let Owner::Test { name, file } = &self.owners[key.owner as usize] else { continue };
            let place = *places.entry(name.as_str()).or_insert(results.len());
            if place == results.len() {
                results.push(TestResult::of(name, outcome));
            }
            let result = &mut results[place];
            result.outcome = result.outcome.max(outcome);
            if result.file.is_none() {
                result.file = file.as_deref().map(Name::from);
            }
            *result.cases.get_or_insert(0) += u32::from(outcome != Outcome::Skipped);
            let total = result.seconds.into_iter().chain(seconds).reduce(|a, b| a + b);
            result.seconds = total.filter(|total| total.is_finite());
        }
        results
    }
}

fn fingerprint(Element { class, name, .. }: &Element) -> Fingerprint {
    let mut fingerprint = Fingerprint::default();
    let mut hasher = blake3::Hasher::new();
    hasher.update(&class.len().to_le_bytes()).update(class.as_bytes()).update(name.as_bytes());
    hasher.finalize_xof().fill(&mut fingerprint);
    fingerprint
}
