//! From the runner's list to the plan that this job follows.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use shortlist_core::{ListedTest, Reach, TestList};
use shortlist_datasets::tables::lists::read_test_list;
use shortlist_models::RULE_SCORE;
use shortlist_models::cut::{Cut, Reason};
use shortlist_project::config::Budget;
use shortlist_project::{Matcher, Project};
use shortlist_runners::Listing;
use shortlist_selection::select::{Selector, Split, Stopwatch};
use shortlist_selection::{Plan, PlannedTest};

use super::RunCommand;

const OBSERVED_SHARES: [f64; 3] = [0.1, 0.25, 0.5];

pub struct Planned {
    pub plan: Plan,
    /// In the runner's own order. None if it could not list its tests.
    pub test_list: Option<TestList>,
    pub listed_cases: Option<u32>,
    /// Another job's plan selected tests, so there must be some.
    pub was_given_tests: bool,
    /// Under `--observe`: why everything would have run anyway, and the selections to try on the results.
    pub full_anyway: Option<String>,
    pub trials: Vec<Plan>,
}

impl RunCommand<'_> {
    pub fn plan(
        &self,
        given: Option<Plan>,
        listing: Result<Listing, String>,
        stopwatch: Stopwatch,
    ) -> Result<Planned> {
        let args = &self.args.select;
        let listed_cases =
            listing.as_ref().ok().map(|listing| listing.cases as u32).filter(|cases| *cases > 0);
        let was_given_tests = given.as_ref().is_some_and(|plan| !plan.selected.is_empty());
        let listed = listing.and_then(|Listing { test_list, .. }| match test_list.tests.is_empty() {
            true => Err("the runner lists no tests".to_owned()),
            false => Ok(test_list),
        });
        let (mut test_list, problem) = (listed.as_ref().ok().cloned(), listed.err());
        ensure!(!args.strict || problem.is_none(), "{} (--strict)", problem.unwrap_or_default());
        if let Some((test_list, path)) = test_list.as_mut().zip(args.tests.as_ref()) {
            add_distances(test_list, &read_test_list(path)?, self.setting.project);
        }
        let (mut full_anyway, mut trials) = (None, Vec::new());
        let (mut plan, split) = match given {
            Some(mut plan) => {
                test_list
                    .iter()
                    .for_each(|test_list| rename_as_listed(&mut plan, test_list, self.setting.project));
                let (mut plan, split) = self.setting.follow(plan)?;
                test_list.iter().for_each(|test_list| add_unplanned(&mut plan, test_list));
                trials.extend(self.args.observe.then(|| plan.clone()));
                (plan, split)
            }
            None => {
                let selector = Selector::new(self.setting, test_list.clone())?;
                let decision = selector.decision(Some(stopwatch))?;
                if self.args.observe && test_list.is_some() {
                    full_anyway = (decision.cut == Cut::Everything).then(|| decision.reason.clone());
                    let cuts = match selector.cut(Some(stopwatch)) {
                        cut if cut.cut != Cut::Everything => vec![cut],
                        _ => OBSERVED_SHARES
                            .map(|share| selector.within_budget(Budget::Share(share), None))
                            .into(),
                    };
                    trials.extend(cuts.into_iter().map(|cut| selector.plan(cut)));
                }
                (selector.plan(decision), args.shard.map(Split::by_name))
            }
        };
        if let Some(problem) = problem {
            plan.has_test_list = false;
            plan.run_everything("no_inventory", &problem);
        } else {
            if self.args.observe {
                plan.observe(
                    "observe",
                    "--observe runs everything, and then says what selection would have done",
                );
            }
            split.inspect(|split| split.narrow(&mut plan));
        }
        Ok(Planned { plan, test_list, listed_cases, was_given_tests, full_anyway, trials })
    }
}

fn matcher<'a>(test_list: &'a TestList, project: &'a Project) -> Matcher<'a> {
    Matcher::among(project, test_list.tests.iter().map(|test| (test.name.as_str(), test.file.as_deref())))
}

/// The runner says which tests exist, and `--tests` only how far each is from the change.
fn add_distances(test_list: &mut TestList, table: &TestList, project: &Project) {
    let matcher = matcher(test_list, project);
    let mut distances: HashMap<String, u32> = HashMap::new();
    for (row, distance) in table.tests.iter().filter_map(|row| Some((row, row.distance?))) {
        for test in matcher.tests_of(&row.name) {
            distances.entry(test).and_modify(|nearest| *nearest = distance.min(*nearest)).or_insert(distance);
        }
    }
    test_list.tests.iter_mut().for_each(|test| test.distance = distances.get(&test.name).copied());
    test_list.has_user_distances = table.has_user_distances;
}

/// A plan from `select` has the names of its own list, such as one for each of a file's cases.
fn rename_as_listed(plan: &mut Plan, test_list: &TestList, project: &Project) {
    if plan.exact_names || !test_list.exact_names {
        return;
    }
    let matcher = matcher(test_list, project);
    let mut tests: indexmap::IndexMap<String, PlannedTest> = indexmap::IndexMap::new();
    // The selected come first, so a test runs if any of its entries does.
    for entry in plan.take_tests() {
        for test in matcher.tests_of(&entry.test) {
            let join = |kept: &mut PlannedTest| {
                kept.expected_seconds = kept.expected_seconds.zip(entry.expected_seconds).map(|(a, b)| a + b);
                kept.reach = kept.reach.max(entry.reach);
                kept.would_skip &= entry.would_skip;
            };
            tests.entry(test.clone()).and_modify(join).or_insert(PlannedTest { test, ..entry.clone() });
        }
    }
    plan.exact_names = true;
    plan.set_tests(tests.into_values().collect());
}

/// A test that the plan's job did not see still runs, in one shard.
fn add_unplanned(plan: &mut Plan, test_list: &TestList) {
    let planned = plan.take_tests();
    let names: std::collections::HashSet<&str> = planned.iter().map(|test| test.test.as_str()).collect();
    let as_new = |test: &ListedTest| PlannedTest {
        test: test.name.clone(),
        score: RULE_SCORE,
        reason: Reason::New,
        expected_seconds: None,
        file: test.file.clone(),
        distance: test.distance,
        reach: Some(Reach::Unknown),
        group: None,
        would_skip: false,
    };
    let unplanned: Vec<PlannedTest> =
        test_list.tests.iter().filter(|test| !names.contains(test.name.as_str())).map(as_new).collect();
    plan.has_test_list = true;
    plan.set_tests([unplanned, planned].concat());
}
