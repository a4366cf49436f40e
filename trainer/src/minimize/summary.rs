//! Says what a chosen set of tests costs and keeps, in words or as JSON.

use std::fmt;

use serde_json::{Value, json};
use shortlist_core::wording::{count, significant};

use super::suite_coverage::SuiteCoverage;

/// The figures of one set of tests. It displays as one line.
pub struct SetSummary<'a> {
    suite: &'a SuiteCoverage,
    tests: &'a [usize],
    cost: f64,
    cost_share: f64,
    /// The share of the suite's coverage that the set keeps, if coverage was given.
    coverage: Option<f64>,
    /// The share of the killed mutants that the set kills, if mutants were given.
    mutants: Option<f64>,
}

impl<'a> SetSummary<'a> {
    /// Measures the tests with these indices against the whole suite.
    pub fn new(suite: &'a SuiteCoverage, tests: &'a [usize]) -> Self {
        let cost = suite.problem.cost_of(tests);
        let counts = suite.problem.cover_counts(tests);
        let (coverage_counts, mutant_counts) = counts.split_at(suite.first_mutant);
        Self {
            suite,
            tests,
            cost,
            cost_share: cost / suite.problem.total_cost(),
            coverage: share_covered(coverage_counts),
            mutants: share_covered(mutant_counts),
        }
    }

    /// The figures and the tests' names as a JSON object, to which the caller may add keys.
    pub fn to_json(&self) -> Value {
        json!({
            "tests": self.suite.names_of(self.tests),
            "cost": self.cost,
            "cost_share": self.cost_share,
            "coverage": self.coverage,
            "mutants": self.mutants,
        })
    }
}

impl fmt::Display for SetSummary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut kept = Vec::new();
        if let Some(share) = self.coverage {
            kept.push(format!("{}% of the coverage", percent_rounded_down(share)));
        }
        if let Some(share) = self.mutants {
            kept.push(format!("{}% of the killed mutants", percent_rounded_down(share)));
        }
        write!(
            f,
            "{} of {}, keeping {}",
            self.tests.len(),
            count(self.suite.tests.len(), "test"),
            kept.join(" and ")
        )?;
        if self.suite.has_durations {
            write!(f, ", in {} s, {:.1}% of the time", significant(self.cost), 100.0 * self.cost_share)?;
        }
        Ok(())
    }
}

/// The share of the counts that are above zero, or `None` if there are no counts.
fn share_covered(counts: &[u32]) -> Option<f64> {
    if counts.is_empty() {
        return None;
    }
    Some(counts.iter().filter(|count| **count > 0).count() as f64 / counts.len() as f64)
}

/// Rounds down to one decimal, so that 100% means all.
fn percent_rounded_down(share: f64) -> f64 {
    (1_000.0 * share).floor() / 10.0
}
