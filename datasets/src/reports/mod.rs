//! Test reports: from XML elements to cases, and from cases to the tests that a runner selects.

mod cases;
mod identity;
mod junit;

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;

pub use identity::SourceTree;

use crate::error::Result;
use crate::{Name, Outcome, TestResult};
use cases::Case;
use identity::Owner;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CaseCounts {
    pub passed: usize,
    pub failed: usize,
    pub flaky: usize,
    pub skipped: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum ReportKind {
    JUnit,
    /// Other XML, with the name of its root element.
    Foreign(String),
}

/// The owner, class, name and place among its namesakes: a case that two reports hold counts once.
type CaseKey = (Owner, String, String, usize);

/// What one job's reports say, taken together.
pub struct Reports<'a> {
    tree: &'a SourceTree,
    runner_succeeded: bool,
    cases: IndexMap<CaseKey, (Outcome, Option<f32>)>,
    /// Failures that belong to no test.
    stray_failures: Vec<String>,
}

impl<'a> Reports<'a> {
    /// `runner_succeeded` says that the runner is known to have exited with 0.
    pub fn new(tree: &'a SourceTree, runner_succeeded: bool) -> Self {
        Self { tree, runner_succeeded, cases: IndexMap::new(), stray_failures: Vec::new() }
    }

    /// Adds a report whole, or not at all.
    pub fn read(&mut self, path: &Path) -> Result<ReportKind> {
        let document = match junit::read(path)? {
            junit::Parsed::Foreign { root } => return Ok(ReportKind::Foreign(root)),
            junit::Parsed::JUnit(document) => document,
        };
        if document.elements.is_empty() && document.claims_failures {
            self.stray_failures.push("a report counts failures but lists no cases".to_owned());
        }
        let mut namesakes: HashMap<(Owner, &str, &str), usize> = HashMap::new();
        for Case { element, outcome, seconds } in cases::collect(&document, self.runner_succeeded) {
            let owner = identity::owner(&document, element, self.tree);
            if let (Owner::Harness(name), Outcome::Failed) = (&owner, outcome) {
                self.stray_failures.push(format!("{name} failed outside any test"));
            }
            let nth = namesakes.entry((owner.clone(), &element.class, &element.name)).or_default();
            *nth += 1;
            let key = (owner, element.class.clone(), element.name.clone(), *nth);
            let kept = self.cases.entry(key).or_insert((outcome, seconds));
            // Nothing orders two files, so a pass in one does not excuse a failure in the other.
            kept.0 = kept.0.max(outcome);
        }
        Ok(ReportKind::JUnit)
    }

    pub fn counts(&self) -> CaseCounts {
        let mut counts = CaseCounts::default();
        for (outcome, _) in self.cases.values() {
            *match outcome {
                Outcome::Passed => &mut counts.passed,
                Outcome::Failed => &mut counts.failed,
                Outcome::Flaky => &mut counts.flaky,
                Outcome::Skipped => &mut counts.skipped,
            } += 1;
        }
        counts
    }

    pub fn stray_failures(&self) -> &[String] {
        &self.stray_failures
    }

    /// Each test takes the worst outcome of its cases, and the sum of their times.
    pub fn results(&self) -> Vec<TestResult> {
        let mut results: IndexMap<&str, TestResult> = IndexMap::new();
        for ((owner, _, case, _), &(outcome, seconds)) in &self.cases {
            let Owner::Test { name, file } = owner else { continue };
            let result = results.entry(name).or_insert_with(|| TestResult::new(name.as_str(), outcome));
            result.outcome = result.outcome.max(outcome);
            result.file = result.file.take().or_else(|| file.as_deref().map(Name::from));
            *result.cases.get_or_insert(0) += u32::from(outcome != Outcome::Skipped);
            if !identity::is_subtest(name, case) {
                let total = result.seconds.into_iter().chain(seconds).reduce(|a, b| a + b);
                result.seconds = total.filter(|total| total.is_finite());
            }
        }
        results.into_values().collect()
    }
}
