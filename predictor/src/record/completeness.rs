//! Whether a job finished, and whether its results cover the suite.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;
use shortlist_core::wording::{count, some_of};
use shortlist_core::{Incompleteness, Name, Outcome, Record, Rule, Shard, TestList};
use shortlist_datasets::reports::parsed::ParsedReports;
use shortlist_project::model::LoadedModel;
use shortlist_project::{Matcher, Project};
use shortlist_selection::{Plan, PlannedTest};

/// Without an inventory, one test in this many may have been deleted or live on another branch.
const TOLERANCE: usize = 20;

pub struct CompletenessCheck<'a> {
    pub exit_code: Option<i32>,
    pub shard: Option<Shard>,
    pub listed_cases: Option<u32>,
    pub project: &'a Project,
    pub now: Timestamp,
    pub parsed: &'a ParsedReports,
    pub model: &'a LoadedModel,
    pub matcher: &'a Matcher<'a>,
}

impl CompletenessCheck<'_> {
    pub fn incompleteness(&self, test_list: Option<&TestList>, plan: Option<&Plan>) -> Incompleteness {
        let (reported, executed) =
            (self.tests_where(|_| true), self.tests_where(|outcome| outcome != Outcome::Skipped));
        let expected: BTreeSet<String> = match test_list {
            Some(test_list) => {
                test_list.tests.iter().flat_map(|test| self.matcher.tests_of(&test.name)).collect()
            }
            None => self.surviving_tests(),
        };
        let mut tolerated = if test_list.is_some() { 0 } else { expected.len() / TOLERANCE };
        let is_filtered = 2 * expected.len() < self.model.active_tests().count();
        let mut missing: BTreeSet<String> =
            expected.into_iter().filter(|test| !reported.contains(test.as_str())).collect();

        // Under a filter or a fail-fast option, some runners report the rest as skipped.
        let usual: Vec<(&str, _)> = match plan {
            Some(_) => self.model.active_tests().collect(),
            None => self.model.recent_tests(self.now).collect(),
        };
        let dropped = usual
            .into_iter()
            .map(|(name, _)| name)
            .filter(|name| reported.contains(name) && !executed.contains(name));
        let dropped: Vec<String> = dropped.map(str::to_owned).collect();
        if dropped.len() > (reported.len() / TOLERANCE).max(1) {
            missing.extend(dropped);
        }
        let deselected =
            plan.iter().flat_map(|plan| &plan.skipped).flat_map(|test| self.matcher.tests_of(&test.test));
        for test in deselected.filter(|test| !executed.contains(test.as_str())) {
            missing.insert(test);
            tolerated = 0;
        }

        let hidden_failure = self.hidden_failure(plan);
        let blind = self.model.gap.is_some() && self.model.suite.state.runs() == 0;
        let cut_short = match self.exit_code {
            // 124 is `timeout`'s, and from 128 up a signal ended it.
            Some(code @ (..0 | 124 | 128..)) => {
                Some(format!("the runner was stopped, with exit status {code}"))
            }
            _ if executed.is_empty() && self.shard.is_none() => Some("no test ran".to_owned()),
            _ if test_list.is_some() && is_filtered => {
                Some("the inventory has under half of the tests that ran lately".to_owned())
            }
            _ if test_list.is_none() && blind => {
                Some("the history cannot be read, so the tests to expect are unknown".to_owned())
            }
            _ => self.unusual_filter(),
        };
        Incompleteness {
            hidden_failure: hidden_failure.is_some(),
            unfinished: hidden_failure.or(cut_short),
            missing: missing.into_iter().map(Name::from).collect(),
            tolerated,
        }
    }

    /// A filter that the team always uses is a part of its suite, and any other makes a run partial.
    fn unusual_filter(&self) -> Option<String> {
        let (listed, usual) = self.listed_cases.zip(self.model.usual_listing())?;
        (usual.saturating_sub(listed) > (usual / 10).max(1)).then(|| {
            format!(
                "the command lists {}, and usually {usual}; tests that run apart need a suite of their own",
                count(listed as usize, "case")
            )
        })
    }

    /// A filter that matches nothing passes. A red run may have stopped early, and a shard may run a part of its plan.
    pub fn selected_but_absent(&self, plan: &Plan) -> Vec<String> {
        if self.parsed.has_failed_test()
            || !self.parsed.non_test_failures.is_empty()
            || self.exit_code.is_some_and(|code| code != 0)
            || self.shard.is_some() && plan.shard.is_none()
        {
            return Vec::new();
        }
        let absent_from = |tests: HashSet<&str>| -> Vec<String> {
            let is_absent = |test: &&PlannedTest| {
                !self.matcher.tests_of(&test.test).iter().any(|test| tests.contains(test.as_str()))
            };
            plan.selected.iter().filter(is_absent).map(|test| test.test.clone()).collect()
        };
        // A test may skip itself, but not every one that was selected.
        let not_executed = absent_from(self.tests_where(|outcome| outcome != Outcome::Skipped));
        let may_all_skip = plan.rule == Rule::Ignored
            || plan.shard.is_some()
            || self.listed_cases.is_some() && plan.skipped.is_empty();
        if not_executed.len() == plan.selected.len() && !may_all_skip {
            not_executed
        } else {
            absent_from(self.tests_where(|_| true))
        }
    }

    fn tests_where(&self, wanted: impl Fn(Outcome) -> bool) -> HashSet<&str> {
        let results = &self.parsed.results;
        // The tables that a growing set leaves behind would count toward the peak of memory.
        let mut tests = HashSet::with_capacity(results.len());
        tests.extend(results.iter().filter(|result| wanted(result.outcome)).map(|result| &*result.test));
        tests
    }

    /// Recently seen tests, less those whose files are gone.
    fn surviving_tests(&self) -> BTreeSet<String> {
        let exists = |file: &str| self.project.repo_root().join(file).exists();
        // Away from the checkout no file exists, which says nothing about deletions.
        let in_checkout = self.parsed.results.iter().filter_map(|result| result.file.as_deref()).any(exists);
        let recent =
            self.model.recent_tests(self.now).filter(|(_, file)| !in_checkout || file.is_none_or(exists));
        recent.map(|(name, _)| name.to_owned()).collect()
    }

    fn hidden_failure(&self, plan: Option<&Plan>) -> Option<String> {
        let ParsedReports { usable, unreadable, non_test_failures, .. } = self.parsed;
        match self.exit_code {
            // A cancelled job has not failed, and the next one selects for the same change.
            Some(130 | 143) => None,
            _ if *usable == 0 => Some("there is no usable report".to_owned()),
            _ if *unreadable > 0 => Some(format!("{} could not be read", count(*unreadable, "report"))),
            _ if !non_test_failures.is_empty() => Some(some_of(non_test_failures)),
            Some(code) if code != 0 && !self.parsed.has_failed_test() => {
                Some(format!("the runner exited with {code}, yet no test failed"))
            }
            _ if plan.is_some_and(|plan| !self.selected_but_absent(plan).is_empty()) => {
                Some("tests that the plan selected did not run".to_owned())
            }
            _ => None,
        }
    }
}

pub fn why_partial(record: &Record) -> Option<String> {
    let Incompleteness { unfinished, missing, .. } = &record.incompleteness;
    (!record.full).then(|| match (unfinished, record.key.shard.filter(|shard| shard.count > 1)) {
        (Some(cause), _) => cause.clone(),
        (None, Some(shard)) => format!("one of {} shards, which together may make a full run", shard.count),
        (None, None) => format!("no result for {}: {}", count(missing.len(), "test"), some_of(missing)),
    })
}
