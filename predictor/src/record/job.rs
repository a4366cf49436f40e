//! From what one job planned and saw to its record.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use shortlist_datasets::lists::Inventory;
use shortlist_datasets::{
    Link, Name, PlanRecord, Record, Rehearsal, RunKey, Shard, TestResult, Verdict, paths,
};
use shortlist_features::Candidate;

use super::fullness::Evidence;
use super::reading::Reading;
use crate::Project;
use crate::console::{count, note, some_of};
use crate::knowledge::Knowledge;
use crate::matching::Matcher;
use crate::plan::{Plan, PlannedTest};
use crate::reach::traces::Traces;
use crate::reach::{ImportCache, Inquiry};
use crate::situation::Situation;

pub struct Job<'a> {
    pub project: &'a Project,
    pub situation: &'a Situation,
    pub knowledge: &'a Knowledge,
    pub now: Timestamp,
    pub run: String,
    pub attempt: Option<u32>,
    pub shard: Option<Shard>,
    pub plan: Option<&'a Plan>,
    pub inventory: Option<&'a Inventory>,
    /// Set where the inventory is what the runner listed.
    pub listed_cases: Option<u32>,
    pub reading: &'a Reading,
    pub exit_code: Option<i32>,
    pub history: Option<&'a Path>,
}

impl Job<'_> {
    /// The record, and an error if the job passed without running what its plan selected.
    pub fn record(self) -> (Record, Result<()>) {
        let Self {
            project,
            situation,
            knowledge,
            now,
            plan,
            inventory,
            reading,
            exit_code,
            shard,
            listed_cases,
            ..
        } = self;
        let reported = reading.results.iter().map(|result| (&*result.test, result.file.as_deref()));
        let is_exact = inventory.is_some_and(|inventory| inventory.exact_names);
        let matcher = Matcher::new(project, reported.chain(knowledge.tests_since(0)), is_exact);
        let evidence =
            Evidence { exit_code, shard, listed_cases, project, now, reading, knowledge, matcher: &matcher };
        let found = situation.change.as_ref().ok();
        let mut record = Record {
            key: RunKey {
                suite: project.suite.clone(),
                run: self.run,
                attempt: self.attempt.or(situation.ci.attempt).unwrap_or(1),
                job: situation.ci.job.clone(),
                job_id: situation.ci.job_id,
                variant: situation.variant.clone(),
                shard,
            },
            branch: situation.branch.clone(),
            protected: situation.protected,
            event: situation.ci.event,
            commit: situation.commit.clone(),
            base: found.and_then(|found| found.base.clone()),
            change: found.map(|found| found.change.clone()).unwrap_or_default(),
            exit_code,
            listed_cases,
            shortfall: evidence.shortfall(inventory, plan),
            plan: plan.map(|plan| plan_record(plan, &matcher, &reading.results)),
            has_graph: inventory.is_some_and(|inventory| inventory.has_graph),
            results: annotated(&reading.results, inventory, &matcher, project),
            // Runs go by their start, since a slow run of older code may finish after a quick one of newer.
            ..Record::new("", plan.map_or(now, |plan| plan.time))
        };
        match plan
            .filter(|plan| !plan.change.is_empty() && (plan.has_inventory || plan.own_graphs.is_empty()))
        {
            Some(plan) => copy_reach(plan, &matcher, &mut record),
            None => {
                add_reach(Traces { project, situation, history: self.history, now }, knowledge, &mut record)
            }
        }
        (record.seal(), none_absent(&plan.map(|plan| evidence.selected_but_absent(plan)).unwrap_or_default()))
    }
}

/// Training must see what selection saw.
fn copy_reach(plan: &Plan, matcher: &Matcher<'_>, record: &mut Record) {
    if plan.own_graphs.is_empty() {
        return;
    }
    let mut planned: HashMap<String, &PlannedTest> = HashMap::new();
    plan.tests()
        .for_each(|test| planned.extend(matcher.tests_of(&test.test).into_iter().map(|name| (name, test))));
    record.own_graphs = plan.own_graphs;
    for result in &mut record.results {
        let test = planned.get(&*result.test);
        result.link = test.map_or(Some(Link::Unknown), |test| test.link);
        result.distance = if plan.has_graph { result.distance } else { test.and_then(|test| test.distance) };
    }
}

fn add_reach(traces: Traces<'_>, knowledge: &Knowledge, record: &mut Record) {
    let Traces { project, situation, .. } = traces;
    let Ok(change) = &situation.change else { return };
    let mut traces = traces.load(&knowledge.suite.state);
    // One of this very commit may be of this run, which selection could not have seen.
    traces.retain(|trace| trace.commit != situation.commit);
    let (config, has_distances) = (&project.config, record.has_graph);
    let inquiry = Inquiry {
        project,
        config,
        change,
        commit: None,
        build_files: &[],
        traces,
        has_distances,
        takes_any: false,
    };
    let tests: Vec<Candidate<'_>> = record.results.iter().map(Candidate::from).collect();
    match inquiry.survey(&tests, &mut ImportCache::of(project)) {
        Ok(survey) => survey.annotate(record),
        Err(cause) => note(format!("shortlist: the dependency graph is left out: {cause:#}")),
    }
}

fn none_absent(absent: &[String]) -> Result<()> {
    ensure!(
        absent.is_empty(),
        "nothing failed, yet {} that the plan selected did not run: {}",
        count(absent.len(), "test"),
        some_of(absent)
    );
    Ok(())
}

fn plan_record(plan: &Plan, matcher: &Matcher<'_>, results: &[TestResult]) -> PlanRecord {
    let named = |planned: &PlannedTest| {
        let score = planned.score;
        matcher.tests_of(&planned.test).into_iter().map(move |test| (Name::from(test), score))
    };
    let skipped: BTreeMap<Name, f64> = plan.deselected().flat_map(named).collect();
    let Plan { verdict, rule, reason, cutoff, .. } = plan;
    PlanRecord {
        // Of the whole plan, whatever this shard's part was.
        verdict: if skipped.is_empty() {
            Verdict::All
        } else if plan.shard.is_some() {
            Verdict::Subset
        } else {
            *verdict
        },
        rule: rule.clone(),
        reason: reason.clone(),
        cutoff: *cutoff,
        skipped: skipped.into_iter().collect(),
        rehearsal: plan.is_rehearsal.then(|| rehearsal(plan, matcher, results)),
    }
}

fn rehearsal(plan: &Plan, matcher: &Matcher<'_>, results: &[TestResult]) -> Rehearsal {
    let unwanted: HashSet<String> =
        plan.tests().filter(|test| test.would_skip).flat_map(|test| matcher.tests_of(&test.test)).collect();
    let skipped = || results.iter().filter(|result| unwanted.contains(&*result.test));
    Rehearsal {
        missed: skipped().filter(|result| result.failed()).map(|result| result.test.clone()).collect(),
        skipped_seconds: skipped()
            .filter_map(|result| result.seconds)
            .fold(0.0, |sum, own| sum + f64::from(own)),
    }
}

/// The results, with the files and distances that the inventory knows.
fn annotated(
    results: &[TestResult],
    inventory: Option<&Inventory>,
    matcher: &Matcher<'_>,
    project: &Project,
) -> Vec<TestResult> {
    let mut annotated = results.to_vec();
    annotated.sort_unstable_by(|a, b| a.test.cmp(&b.test));
    for listed in inventory.iter().flat_map(|inventory| &inventory.tests) {
        for test in matcher.tests_of(&listed.name) {
            let Ok(place) = annotated.binary_search_by(|result| (*result.test).cmp(&test)) else { continue };
            let result = &mut annotated[place];
            result.distance = result.distance.into_iter().chain(listed.distance).min();
            result.file = listed
                .file
                .as_deref()
                .map(|file| paths::normalize(file, project.top()).into())
                .or(result.file.take());
        }
    }
    annotated
}
