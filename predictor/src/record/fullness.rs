//! Whether a job finished, and whether its results cover the suite.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;
use shortlist_datasets::lists::Inventory;
use shortlist_datasets::{Name, Outcome, Record, Shortfall};

use super::Args;
use super::reading::Reading;
use crate::Project;
use crate::console::{count, some_of};
use crate::knowledge::Knowledge;
use crate::matching::Matcher;
use crate::plan::{Plan, PlannedTest};

/// Without an inventory, one test in this many may have been deleted or live on another branch.
const TOLERANCE: usize = 20;

pub struct Evidence<'a> {
    pub args: &'a Args,
    pub project: &'a Project,
    pub now: Timestamp,
    pub reading: &'a Reading,
    pub knowledge: &'a Knowledge,
    pub matcher: &'a Matcher<'a>,
}

impl Evidence<'_> {
    pub fn shortfall(&self, inventory: Option<&Inventory>, plan: Option<&Plan>) -> Shortfall {
        let (expected, tolerated): (BTreeSet<String>, usize) = match inventory {
            Some(inventory) => {
                (inventory.tests.iter().flat_map(|test| self.matcher.tests_of(&test.name)).collect(), 0)
            }
            None => {
                let recent = self.surviving_tests();
                let planned_to_skip = plan.is_some_and(|plan| !plan.skipped.is_empty());
                let tolerated = if planned_to_skip { 0 } else { recent.len() / TOLERANCE };
                (recent, tolerated)
            }
        };
        let reported = self.reported();
        let missing =
            expected.iter().map(String::as_str).filter(|test| !reported.contains(test)).map(Name::from);
        let hidden_failure = self.hidden_failure(plan);
        Shortfall {
            hidden_failure: hidden_failure.is_some(),
            unfinished: hidden_failure.or_else(|| self.cut_short(inventory.is_some(), plan)),
            missing: missing.collect(),
            tolerated,
        }
    }

    /// A filter that matches nothing passes. A red run may have stopped early, and a shard runs a part.
    pub fn selected_but_absent(&self, plan: &Plan) -> Vec<String> {
        if self.reading.counts.failed > 0
            || self.args.exit_code.is_some_and(|code| code != 0)
            || self.args.shard.is_some()
        {
            return Vec::new();
        }
        let reported = self.reported();
        let ran = |test: &&PlannedTest| {
            self.matcher.tests_of(&test.test).iter().any(|test| reported.contains(test.as_str()))
        };
        plan.selected.iter().filter(|test| !ran(test)).map(|test| test.test.clone()).collect()
    }

    fn reported(&self) -> HashSet<&str> {
        self.reading.results.iter().map(|result| &*result.test).collect()
    }

    /// Recently seen tests, less those whose files are gone.
    fn surviving_tests(&self) -> BTreeSet<String> {
        let exists = |file: &str| self.project.top().join(file).exists();
        // Away from the checkout no file exists, which says nothing about deletions.
        let in_checkout = self.reading.results.iter().filter_map(|result| result.file.as_deref()).any(exists);
        let recent =
            self.knowledge.recent_tests(self.now).filter(|(_, file)| !in_checkout || file.is_none_or(exists));
        recent.map(|(name, _)| name.to_owned()).collect()
    }

    fn hidden_failure(&self, plan: Option<&Plan>) -> Option<String> {
        let Reading { unreadable, stray_failures, counts, .. } = self.reading;
        match self.args.exit_code {
            _ if *unreadable > 0 => Some(format!("{} could not be read", count(*unreadable, "report"))),
            _ if !stray_failures.is_empty() => Some(some_of(stray_failures)),
            Some(code) if code != 0 && counts.failed == 0 => {
                Some(format!("the runner exited with {code}, yet no test failed"))
            }
            _ if plan.is_some_and(|plan| !self.selected_but_absent(plan).is_empty()) => {
                Some("tests that the plan selected did not run".to_owned())
            }
            _ => None,
        }
    }

    fn cut_short(&self, has_inventory: bool, plan: Option<&Plan>) -> Option<String> {
        let results = &self.reading.results;
        let skipped: HashSet<&str> = results
            .iter()
            .filter(|result| result.outcome == Outcome::Skipped)
            .map(|result| &*result.test)
            .collect();
        // Filters and fail-fast options make some runners report the rest as skipped.
        let dropped = self.knowledge.active_tests().filter(|(name, _)| skipped.contains(name)).count();
        let deselected =
            plan.iter().flat_map(|plan| &plan.skipped).flat_map(|test| self.matcher.tests_of(&test.test));
        let blind = self.knowledge.unreadable_record.is_some() && self.knowledge.suite.state.runs() == 0;
        match self.args.exit_code {
            // 124 is `timeout`'s, and from 128 up a signal ended it.
            Some(code @ (..0 | 124 | 128..)) => {
                Some(format!("the runner was stopped, with exit status {code}"))
            }
            _ if skipped.len() == results.len() && self.args.shard.is_none() => {
                Some("no test ran".to_owned())
            }
            _ if dropped > (results.len() / TOLERANCE).max(1)
                || dropped > 0 && deselected.into_iter().any(|test| skipped.contains(test.as_str())) =>
            {
                Some(format!("{} that ran lately were skipped", count(dropped, "test")))
            }
            _ if blind && !has_inventory => {
                Some("the history cannot be read, so the tests to expect are unknown".to_owned())
            }
            _ => None,
        }
    }
}

pub fn why_partial(record: &Record) -> Option<String> {
    let Shortfall { unfinished, missing, .. } = &record.shortfall;
    (!record.full).then(|| match (unfinished, record.key.shard.filter(|shard| shard.count > 1)) {
        (Some(cause), _) => cause.clone(),
        (None, Some(shard)) => format!("one of {} shards, which together may make a full run", shard.count),
        (None, None) => format!("no result for {}: {}", count(missing.len(), "test"), some_of(missing)),
    })
}
