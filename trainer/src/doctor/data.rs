//! Whether the records are fit to learn from.

use shortlist_core::wording::{count, some_of};
use shortlist_core::{Rule, Run};
use shortlist_project::Matcher;
use shortlist_project::config::Budget;

use super::{Finding, Status, SuiteHealth, grade};
use crate::evaluate::test_records;
use crate::evaluate::test_records::TestRecord;

const LATEST_RUNS: usize = 200;
/// Fewer runs or tests than this show no pattern.
const FEW: usize = 10;

impl SuiteHealth<'_> {
    pub fn names(&self) -> Finding {
        const SAME_NAMES: &str = "List the tests with the runner that reports them, from the same folder, or add [renamed] entries";
        if let Some(test_list) = self.test_list {
            let state = &self.suite.state;
            let known = state.tests().map(|(name, file)| (&**name, file.map(|file| &**file)));
            let matcher = Matcher::among(self.project, known);
            let mut unknown: Vec<&str> = test_list.tests.iter().map(|test| test.name.as_str()).collect();
            unknown.retain(|listed| matcher.tests_of(listed).iter().all(|test| state.id(test).is_none()));
            let (lacking, listed) = (unknown.len(), test_list.tests.len());
            if 10 * lacking > listed || listed == 0 {
                let known: Vec<&str> =
                    self.latest(1).iter().flat_map(Run::executed).map(|own| &*own.test).collect();
                let found = format!(
                    "the history does not know {lacking} of the {}, such as {}; it has {}",
                    count(listed, "listed test"),
                    some_of(&unknown),
                    some_of(&known)
                );
                return Finding::new("names", grade(true, 2 * lacking >= listed), found, SAME_NAMES);
            }
        }
        let last_plan = self
            .latest(FEW)
            .iter()
            .filter(|run| !run.after_review)
            .filter_map(|run| run.plan.as_ref())
            .next_back();
        if let Some(plan) = last_plan.filter(|plan| plan.rule == Rule::TestListMismatch) {
            return Finding::new("names", Status::Problem, &plan.reason, SAME_NAMES);
        }
        // A selective run skips most tests, so only the others show whether a name comes back.
        let runs: Vec<Run> = self.latest(LATEST_RUNS).iter().filter(|run| !run.selective).cloned().collect();
        let records = test_records::of(&runs);
        let is_fleeting =
            |record: &&TestRecord| record.runs == 1 && (1..runs.len() - 1).contains(&record.last_run);
        let fleeting: Vec<&str> = records.iter().filter(is_fleeting).map(|record| &*record.test).collect();
        if fleeting.len() >= FEW && 3 * fleeting.len() > records.len() {
            let found = format!(
                "{} of {} came only once, such as {}",
                fleeting.len(),
                count(records.len(), "name"),
                some_of(&fleeting)
            );
            let advice = "Such tests always run as new. Take what varies, such as a temporary path or a seed, out of their names";
            return Finding::new("names", Status::Warning, found, advice);
        }
        let unchecked = if self.test_list.is_some() {
            ", and match --tests"
        } else {
            "; --tests checks a list against them"
        };
        Finding::ok("names", format!("the names stay the same from run to run{unchecked}"))
    }

    pub fn diffs(&self) -> Finding {
        // A scheduled run has no change, and is among those after review.
        let mut runs: Vec<&Run> = self.latest(LATEST_RUNS).iter().collect();
        if runs.iter().any(|run| !run.after_review) {
            runs.retain(|run| !run.after_review);
        }
        let lacking = runs.iter().filter(|run| run.change.is_empty()).count();
        let found = format!("{lacking} of the last {} have no diff", count(runs.len(), "run"));
        let advice = "Without it only a test's own past counts. Fetch the merge base, as `shortlist pull` does, or pass --base";
        Finding::new("diffs", grade(5 * lacking > runs.len(), false), found, advice)
    }

    pub fn durations(&self) -> Finding {
        let results = || self.latest(LATEST_RUNS).iter().flat_map(Run::executed);
        let (lacking, all) = (results().filter(|result| result.seconds.is_none()).count(), results().count());
        let needs_them = matches!(self.config.policy.budget, Some(Budget::Time(_)));
        let found = format!("{lacking} of the last {} have no duration", count(all, "result"));
        let advice =
            "Without them a slow test counts as much as a quick one. Have the reports give each case's time";
        Finding::new("durations", grade(5 * lacking > all, needs_them && lacking == all), found, advice)
    }

    pub fn flakes(&self) -> Finding {
        let mut records = test_records::of(self.latest(5 * LATEST_RUNS));
        records.sort_by(|a, b| b.broken_runs.total_cmp(&a.broken_runs));
        let all = records.iter().fold(0.0, |sum, record| sum + record.broken_runs);
        let has_retries = records.iter().any(|record| record.flakes > 0);
        // Without retries, a flake shows only as a test that fails far more often than the others.
        let is_suspect = |record: &&TestRecord| match has_retries {
            true => record.flakes > 1 && 2 * record.flakes >= record.new_failures,
            false => record.new_failures >= FEW && record.broken_runs > 0.25 * all && records.len() >= FEW,
        };
        let suspects: Vec<&TestRecord> =
            records.iter().filter(is_suspect).filter(|own| own.new_failures > 0).collect();
        let theirs = suspects.iter().fold(0.0, |sum, record| sum + record.broken_runs);
        let names: Vec<&str> = suspects.iter().map(|record| &*record.test).collect();
        let found = match &names[..] {
            [] => {
                format!("no flaky test stands out in the last {}", count(all.round() as usize, "broken run"))
            }
            _ => {
                let kind = if has_retries { "flaky tests" } else { "tests that may be flaky" };
                format!(
                    "{kind} make up {:.0}% of the last {}: {}",
                    100.0 * theirs / all,
                    count(all.round() as usize, "broken run"),
                    some_of(&names)
                )
            }
        };
        let advice = "The recall then measures how well flakes are caught. Fix them, or raise `retries` so that they count as flaky";
        Finding::new("flakes", grade(all >= FEW as f64 && 3.0 * theirs > all, false), found, advice)
    }
}
