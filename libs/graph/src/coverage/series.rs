//! Keeps a job's traces in step with one another, so that together they have each test once.
//!
//! Traces that have one function of a test file must have them all, since an unchanged file whose functions are
//! all ruled out is not even collected. So a test whose coverage is given up stays, as an unmeasured one.

use std::collections::{BTreeSet, HashSet};

use super::markers::SHARED;
use super::stored::CoverageTrace;

impl CoverageTrace {
    /// Whether the trace has the coverage of the test at this index, and not only its name.
    pub fn is_measured(&self, test: usize) -> bool {
        !self.unmeasured.contains(&(test as u32))
    }

    /// Returns the names of the tests whose coverage the trace has.
    pub fn measured_tests(&self) -> impl Iterator<Item = &str> {
        let measured = self.tests.iter().enumerate().filter(|(test, _)| self.is_measured(*test));
        measured.map(|(_, name)| name.as_str())
    }

    /// Returns the names of the tests whose coverage is incomplete.
    pub fn unsure_tests(&self) -> impl Iterator<Item = &str> {
        self.unsure.iter().filter_map(|test| self.tests.get_index(*test as usize)).map(String::as_str)
    }

    /// Gives up all the coverage, and keeps the tests' names.
    pub fn forget_coverage(&mut self) {
        self.unmeasured = (0..self.tests.len() as u32).collect();
        self.unsure.clear();
        self.conditional.clear();
        self.test_sets.clear();
        self.files.clear();
        self.listings.clear();
    }

    /// Prepares the trace for a run that skips and filters out the cases that the measured run did.
    /// A test that the command filters out altogether does not exist for that run.
    pub fn assume_same_cases(&mut self) {
        let filtered_out = &self.conditional & &self.unmeasured;
        self.retain_tests(|test, _| !filtered_out.contains(&test));
    }

    /// Prepares the trace for a run that may run cases which the measured run skipped or filtered out.
    pub fn assume_other_cases(&mut self) {
        self.unmeasured.extend(&self.conditional);
    }

    /// Prepares the trace for a plan that does not know the test command. A test of which a case was skipped or
    /// filtered out then runs for any change of code.
    pub fn assume_unknown_cases(&mut self) {
        self.unmeasured.retain(|test| !self.conditional.contains(test));
        self.unsure.extend(&self.conditional);
    }

    /// Removes the tests that `keep` turns down, given their indices and names. The others get new indices.
    fn retain_tests(&mut self, keep: impl Fn(u32, &str) -> bool) {
        let is_kept: Vec<bool> = (0..).zip(&self.tests).map(|(test, name)| keep(test, name)).collect();
        if is_kept.iter().all(|is_kept| *is_kept) {
            return;
        }
        let mut new_indices = Vec::new();
        for (name, is_kept) in std::mem::take(&mut self.tests).into_iter().zip(is_kept) {
            if is_kept {
                new_indices.push(Some(self.tests.len() as u32));
                self.tests.insert(name);
            } else {
                new_indices.push(None);
            }
        }
        let translate = |test: &u32| new_indices.get(*test as usize).copied().unwrap_or(Some(SHARED));
        for tests in [&mut self.unsure, &mut self.unmeasured, &mut self.conditional] {
            *tests = tests.iter().filter_map(translate).collect::<BTreeSet<u32>>();
        }
        let of_listings = self.listings.values_mut().map(|listing| &mut listing.tests);
        for tests in self.test_sets.iter_mut().chain(of_listings) {
            *tests = tests.iter().filter_map(translate).collect();
        }
    }
}

/// Leaves each test in the first trace that has measured it, or else in the first that names it.
/// A trace that no test is left in is removed.
pub fn keep_each_test_once(traces: &mut Vec<CoverageTrace>) {
    if traces.len() < 2 {
        return;
    }
    let measured: HashSet<String> =
        traces.iter().flat_map(CoverageTrace::measured_tests).map(str::to_owned).collect();
    let mut taken: HashSet<String> = HashSet::new();
    for trace in traces.iter_mut() {
        let unmeasured = trace.unmeasured.clone();
        trace.retain_tests(|test, name| {
            let is_measured_elsewhere = unmeasured.contains(&test) && measured.contains(name);
            !taken.contains(name) && !is_measured_elsewhere
        });
        taken.extend(trace.tests.iter().cloned());
    }
    traces.retain(|trace| !trace.tests.is_empty());
}

/// Puts a new trace in front of a job's earlier ones, and returns at most `limit` traces, newest first.
///
/// Tests for which `is_gone` holds leave the earlier traces. Beyond the limit, the coverage of the earlier trace
/// with the fewest measured tests is given up.
pub fn add_trace(
    new: CoverageTrace,
    mut earlier: Vec<CoverageTrace>,
    is_gone: impl Fn(&str) -> bool,
    limit: usize,
) -> Vec<CoverageTrace> {
    for trace in &mut earlier {
        trace.retain_tests(|_, name| !is_gone(name));
        trace.test_list = None;
    }
    let mut traces = Vec::from_iter(std::iter::once(new).chain(earlier));
    keep_each_test_once(&mut traces);
    while let Some((size, index)) = smallest_earlier(&traces)
        && (traces.len() > limit || traces[index].files.is_empty() && size == 0)
    {
        let removed = traces.remove(index);
        let newest = &mut traces[0];
        for name in removed.tests {
            let (test, _) = newest.tests.insert_full(name);
            newest.unmeasured.insert(test as u32);
        }
    }
    traces
}

/// Returns the number of measured tests, and the index, of the trace after the first that has the fewest.
pub fn smallest_earlier(traces: &[CoverageTrace]) -> Option<(usize, usize)> {
    traces.iter().enumerate().skip(1).map(|(index, trace)| (trace.measured_tests().count(), index)).min()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::coverage::{OPENED, PerTestCoverage};

    /// Each test opens a file of its own name. One that ends with `?` is unmeasured.
    fn trace(tests: &str) -> CoverageTrace {
        let mut coverage = PerTestCoverage::default();
        for word in tests.split(' ') {
            let test = coverage.test(word.trim_end_matches('?'));
            if word.ends_with('?') {
                coverage.unmeasured.insert(test);
            } else {
                coverage.files.insert(word.to_owned(), [(OPENED, vec![test, SHARED])].into());
            }
        }
        CoverageTrace::new(coverage, |_| Some(Vec::new())).unwrap()
    }

    fn described(traces: &[CoverageTrace]) -> Vec<String> {
        let describe = |trace: &CoverageTrace| {
            let word = |(test, name): (usize, &String)| {
                if !trace.is_measured(test) {
                    return format!("{name}?");
                }
                assert_eq!(trace.users_of(name), [test as u32, SHARED].into());
                name.clone()
            };
            Vec::from_iter(trace.tests.iter().enumerate().map(word)).join(" ")
        };
        traces.iter().map(describe).collect()
    }

    #[test]
    fn each_test_stays_in_the_newest_trace_that_measured_it() {
        let earlier = vec![trace("a"), trace("a b gone c d?")];
        let traces = add_trace(trace("a b? d? e?"), earlier, |name| name == "gone", 9);
        assert_eq!(described(&traces), ["a d? e?", "b c"]);
    }

    #[test]
    fn a_test_whose_coverage_is_given_up_keeps_its_name() {
        let mut expired = trace("x");
        expired.forget_coverage();
        let traces = add_trace(trace("a"), vec![trace("b"), trace("c d"), expired], |_| false, 2);
        assert_eq!(described(&traces), ["a x? b?", "c d"]);
    }
}
