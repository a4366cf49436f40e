//! Measures how soon an order of tests finds known faults.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use shortlist_console::note;
use shortlist_core::wording::some_of;
use shortlist_models::metrics::apfd::{Apfd, OrderedTest};

use super::matrix::{CoverageMatrix, no_test_matches};
use super::suite_coverage::SuiteCoverage;

/// Measures `order` against the table at `path`, whose columns `test` and `fault` say which test finds which.
pub fn measure(suite: &SuiteCoverage, order: &[usize], path: &Path) -> Result<Apfd> {
    let faults = CoverageMatrix::read_table(path, "fault")?;
    let mut found: HashSet<u32> = HashSet::new();
    let mut tests = Vec::new();
    for &test in order {
        let found_before = found.len();
        if let Some(index) = faults.tests.get_index_of(&suite.tests[test]) {
            found.extend(&faults.covers[index]);
        }
        tests.push(OrderedTest { cost: suite.problem.costs[test], new_faults: found.len() - found_before });
    }
    let apfd = Apfd::of_order(&tests).ok_or_else(|| no_test_matches(path, &faults.tests, &suite.tests))?;

    let unknown: Vec<&String> = faults.tests.iter().filter(|test| !suite.tests.contains(*test)).collect();
    if !unknown.is_empty() {
        note!("{} names tests that have no coverage, and so no place: {}", path.display(), some_of(&unknown));
    }
    Ok(apfd)
}
