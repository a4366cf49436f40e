//! Test reports: from their elements to cases, and from cases to the tests that a runner selects.

mod cases;
mod document;
mod gotest;
mod identity;
mod junit;
pub mod parsed;
mod source_tree;
mod tags;
mod trx;
mod xml;

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use cases::Case;
pub use document::Producer;
use document::{Element, Parsed};
pub use gotest::GoEvent;
use identity::Owner;
use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde::Serialize;
use shortlist_core::{Name, Outcome, TestResult, Unit};
pub use source_tree::SourceTree;

use crate::error::{InFile, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CaseCounts {
    pub passed: usize,
    pub failed: usize,
    pub flaky: usize,
    pub skipped: usize,
}

impl CaseCounts {
    pub fn add(&mut self, outcome: Outcome) {
        *match outcome {
            Outcome::Passed => &mut self.passed,
            Outcome::Failed => &mut self.failed,
            Outcome::Flaky => &mut self.flaky,
            Outcome::Skipped => &mut self.skipped,
        } += 1;
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum ReportKind {
    Tests,
    /// Other XML, with the name of its root element.
    Foreign(String),
}

/// The owner's index, a hash of the class and the name, and the place among its namesakes: a case that
/// two reports hold counts once.
type CaseKey = (u32, [u8; 16], u32);

/// What one job's reports say, taken together.
pub struct Reports<'a> {
    tree: &'a SourceTree,
    runner_succeeded: bool,
    /// Set where the caller knows who wrote the JUnit XML.
    pub producer: Producer,
    pub unit: Unit,
    /// The earliest time that a report gives.
    pub started: Option<Timestamp>,
    owners: IndexSet<Owner>,
    cases: IndexMap<CaseKey, (Outcome, Option<f32>)>,
    /// Failures that belong to no test.
    non_test_failures: Vec<String>,
}

impl<'a> Reports<'a> {
    /// `runner_succeeded` says that the runner is known to have exited with 0.
    pub fn new(tree: &'a SourceTree, runner_succeeded: bool) -> Self {
        Self {
            tree,
            runner_succeeded,
            producer: Producer::Unknown,
            unit: Unit::File,
            started: None,
            owners: IndexSet::new(),
            cases: IndexMap::new(),
            non_test_failures: Vec::new(),
        }
    }

    /// Adds a report whole, or not at all.
    pub fn read(&mut self, path: &Path) -> Result<ReportKind> {
        let open = || File::open(path).in_file(path);
        let parsed = match gotest::is_stream(open()?).in_file(path)? {
            true => gotest::parse(open()?).map(Parsed::Report),
            false => xml::parse(BufReader::new(open()?)),
        };
        let mut document = match parsed.in_file(path)? {
            Parsed::Foreign(root) => return Ok(ReportKind::Foreign(root)),
            Parsed::Report(document) => document,
        };
        if document.producer == Producer::Unknown {
            document.producer = self.producer;
        }
        self.started = self.started.into_iter().chain(document.started).min();
        self.non_test_failures.append(&mut document.non_test_failures);
        let target = identity::bazel_target(path);
        let mut namesakes: HashMap<(u32, [u8; 16]), u32> = HashMap::new();
        for Case { element, outcome, seconds } in cases::collect(&document, self.runner_succeeded) {
            let owner =
                target.clone().unwrap_or_else(|| identity::owner(&document, element, self.tree, self.unit));
            if let (Owner::Harness(name), Outcome::Failed) = (&owner, outcome) {
                self.non_test_failures.push(format!("{name} failed outside any test"));
            }
            let is_part =
                matches!(&owner, Owner::Test { name, .. } if name.identity().has_subtest(&element.name));
            let (owner, case) = (self.owners.insert_full(owner).0 as u32, fingerprint(element));
            let nth = namesakes.entry((owner, case)).or_default();
            *nth += 1;
            let (key, seconds) = ((owner, case, *nth), seconds.filter(|_| !is_part));
            let kept = self.cases.entry(key).or_insert((outcome, seconds));
            // Nothing orders two files, so a pass in one does not excuse a failure in the other.
            kept.0 = kept.0.max(outcome);
        }
        Ok(ReportKind::Tests)
    }

    pub fn counts(&self) -> CaseCounts {
        let mut counts = CaseCounts::default();
        self.cases.values().for_each(|(outcome, _)| counts.add(*outcome));
        counts
    }

    pub fn non_test_failures(&self) -> &[String] {
        &self.non_test_failures
    }

    /// Each test takes the worst outcome of its cases, and the sum of their times.
    pub fn results(&self) -> Vec<TestResult> {
        let mut results: IndexMap<&str, TestResult> = IndexMap::with_capacity(self.owners.len());
        for ((owner, ..), &(outcome, seconds)) in &self.cases {
            let Owner::Test { name, file } = &self.owners[*owner as usize] else { continue };
            let result = results.entry(name.as_str()).or_insert_with(|| TestResult::of(name, outcome));
            result.outcome = result.outcome.max(outcome);
            result.file = result.file.take().or_else(|| file.as_deref().map(Name::from));
            *result.cases.get_or_insert(0) += u32::from(outcome != Outcome::Skipped);
            let total = result.seconds.into_iter().chain(seconds).reduce(|a, b| a + b);
            result.seconds = total.filter(|total| total.is_finite());
        }
        results.into_values().collect()
    }
}

/// Stands for a case's names, which would take most of the memory.
fn fingerprint(Element { class, name, .. }: &Element) -> [u8; 16] {
    let mut fingerprint = [0; 16];
    let mut hasher = blake3::Hasher::new();
    hasher.update(&class.len().to_le_bytes()).update(class.as_bytes()).update(name.as_bytes());
    hasher.finalize_xof().fill(&mut fingerprint);
    fingerprint
}
