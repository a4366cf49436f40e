//! From the runner's list to the plan that this job follows.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use shortlist_datasets::Link;
use shortlist_datasets::lists::{Inventory, ListedTest, read_inventory};
use shortlist_models::RULE_SCORE;
use shortlist_models::selection::{Cut, Reason};

use super::Running;
use crate::matching::Matcher;
use crate::plan::{Plan, PlannedTest};
use crate::runners::Listing;
use crate::select::{Selector, Split, Stopwatch};
use crate::{Budget, Project};

const OBSERVED_SHARES: [f64; 3] = [0.1, 0.25, 0.5];

pub struct Planned {
    pub plan: Plan,
    /// In the runner's own order. None if it could not list its tests.
    pub inventory: Option<Inventory>,
    pub listed_cases: Option<u32>,
    /// Another job's plan selected tests, so there must be some.
    pub was_given_tests: bool,
    /// Under `--observe`: why everything would have run anyway, and the selections to try on the results.
    pub full_anyway: Option<String>,
    pub trials: Vec<Plan>,
}

impl Running<'_> {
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
        let listed = listing.and_then(|Listing { inventory, .. }| match inventory.tests.is_empty() {
            true => Err("the runner lists no tests".to_owned()),
            false => Ok(inventory),
        });
        let (mut inventory, problem) = (listed.as_ref().ok().cloned(), listed.err());
        ensure!(!args.strict || problem.is_none(), "{} (--strict)", problem.unwrap_or_default());
        if let Some((inventory, path)) = inventory.as_mut().zip(args.tests.as_ref()) {
            add_distances(inventory, &read_inventory(path)?, self.setting.project);
        }
        let (mut full_anyway, mut trials) = (None, Vec::new());
        let (mut plan, split) = match given {
            Some(mut plan) => {
                inventory
                    .iter()
                    .for_each(|inventory| rename_as_listed(&mut plan, inventory, self.setting.project));
                let (mut plan, split) = self.setting.follow(plan)?;
                inventory.iter().for_each(|inventory| add_unplanned(&mut plan, inventory));
                trials.extend(self.args.observe.then(|| plan.clone()));
                (plan, split)
            }
            None => {
                let selector = Selector::new(self.setting, inventory.clone())?;
                let ruling = selector.ruling(Some(stopwatch))?;
                if self.args.observe && inventory.is_some() {
                    full_anyway = (ruling.cut == Cut::Everything).then(|| ruling.reason.clone());
                    let cuts = match selector.cut(Some(stopwatch)) {
                        cut if cut.cut != Cut::Everything => vec![cut],
                        _ => OBSERVED_SHARES
                            .map(|share| selector.within_budget(Budget::Share(share), None))
                            .into(),
                    };
                    trials.extend(cuts.into_iter().map(|cut| selector.plan(cut)));
                }
                (selector.plan(ruling), args.shard.map(Split::by_name))
            }
        };
        if let Some(problem) = problem {
            plan.has_inventory = false;
            plan.run_everything("no_inventory", &problem);
        } else {
            if self.args.observe {
                plan.rehearse(
                    "observe",
                    "--observe runs everything, and then says what selection would have done",
                );
            }
            split.inspect(|split| split.narrow(&mut plan));
        }
        Ok(Planned { plan, inventory, listed_cases, was_given_tests, full_anyway, trials })
    }
}

fn matcher<'a>(inventory: &'a Inventory, project: &'a Project) -> Matcher<'a> {
    Matcher::new(
        project,
        inventory.tests.iter().map(|test| (test.name.as_str(), test.file.as_deref())),
        false,
    )
}

/// The runner says which tests exist, and `--tests` only how far each is from the change.
fn add_distances(inventory: &mut Inventory, table: &Inventory, project: &Project) {
    let matcher = matcher(inventory, project);
    let mut distances: HashMap<String, u32> = HashMap::new();
    for (row, distance) in table.tests.iter().filter_map(|row| Some((row, row.distance?))) {
        for test in matcher.tests_of(&row.name) {
            distances.entry(test).and_modify(|nearest| *nearest = distance.min(*nearest)).or_insert(distance);
        }
    }
    inventory.tests.iter_mut().for_each(|test| test.distance = distances.get(&test.name).copied());
    inventory.has_graph = table.has_graph;
}

/// A plan from `select` has the names of its own list, such as one for each of a file's cases.
fn rename_as_listed(plan: &mut Plan, inventory: &Inventory, project: &Project) {
    if plan.exact_names || !inventory.exact_names {
        return;
    }
    let matcher = matcher(inventory, project);
    let mut tests: indexmap::IndexMap<String, PlannedTest> = indexmap::IndexMap::new();
    // The selected come first, so a test runs if any of its entries does.
    for entry in plan.take_tests() {
        for test in matcher.tests_of(&entry.test) {
            let join = |kept: &mut PlannedTest| {
                kept.expected_seconds = kept.expected_seconds.zip(entry.expected_seconds).map(|(a, b)| a + b);
                kept.link = kept.link.max(entry.link);
                kept.would_skip &= entry.would_skip;
            };
            tests.entry(test.clone()).and_modify(join).or_insert(PlannedTest { test, ..entry.clone() });
        }
    }
    plan.exact_names = true;
    plan.set_tests(tests.into_values().collect());
}

/// A test that the plan's job did not see still runs, in one shard.
fn add_unplanned(plan: &mut Plan, inventory: &Inventory) {
    let planned = plan.take_tests();
    let names: std::collections::HashSet<&str> = planned.iter().map(|test| test.test.as_str()).collect();
    let as_new = |test: &ListedTest| PlannedTest {
        test: test.name.clone(),
        score: RULE_SCORE,
        reason: Reason::New,
        expected_seconds: None,
        file: test.file.clone(),
        distance: test.distance,
        link: Some(Link::Unknown),
        group: None,
        would_skip: false,
    };
    let unplanned: Vec<PlannedTest> =
        inventory.tests.iter().filter(|test| !names.contains(test.name.as_str())).map(as_new).collect();
    plan.has_inventory = true;
    plan.set_tests([unplanned, planned].concat());
}
