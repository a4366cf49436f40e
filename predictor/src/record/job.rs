//! From what one job planned and saw to its record.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use shortlist_console::note;
use shortlist_core::wording::{count, some_of};
use shortlist_core::{
    Name, Observation, PlanRecord, Reach, Record, RunKey, Shard, TestList, TestResult, Verdict, paths,
};
use shortlist_datasets::reports::parsed::ParsedReports;
use shortlist_features::Candidate;
use shortlist_project::model::LoadedModel;
use shortlist_project::traces::TraceFiles;
use shortlist_project::{JobContext, Matcher, Project};
use shortlist_selection::impact::{ImpactQuery, ImportCache};
use shortlist_selection::{Plan, PlannedTest};

use super::completeness::CompletenessCheck;

pub struct Job<'a> {
    pub project: &'a Project,
    pub context: &'a JobContext,
    pub model: &'a LoadedModel,
    pub now: Timestamp,
    pub run: String,
    pub attempt: Option<u32>,
    pub shard: Option<Shard>,
    pub plan: Option<&'a Plan>,
    pub test_list: Option<&'a TestList>,
    /// Set where the inventory is what the runner listed.
    pub listed_cases: Option<u32>,
    pub parsed: &'a ParsedReports,
    pub exit_code: Option<i32>,
    pub history: Option<&'a Path>,
}

impl Job<'_> {
    /// The record, and an error if the job passed without running what its plan selected.
    pub fn record(self) -> (Record, Result<()>) {
        let Self {
            project,
            context,
            model,
            now,
            plan,
            test_list,
            parsed,
            exit_code,
            shard,
            listed_cases,
            ..
        } = self;
        let reported = parsed.results.iter().map(|result| (&*result.test, result.file.as_deref()));
        let is_exact = test_list.is_some_and(|test_list| test_list.exact_names);
        let matcher = Matcher::new(project, reported.chain(model.tests_since(0)), is_exact);
        let evidence = CompletenessCheck {
            exit_code,
            shard,
            listed_cases,
            project,
            now,
            parsed,
            model,
            matcher: &matcher,
        };
        let found = context.change.as_ref().ok();
        let mut record = Record {
            key: RunKey {
                suite: project.suite.clone(),
                run: self.run,
                attempt: self.attempt.or(context.ci.attempt).unwrap_or(1),
                job: context.ci.job.clone(),
                job_id: context.ci.job_id,
                variant: context.variant.clone(),
                shard,
            },
            branch: context.branch.clone(),
            protected: context.protected,
            event: context.ci.event,
            commit: context.commit.clone(),
            base: found.and_then(|found| found.base.clone()),
            change: found.map(|found| found.change.clone()).unwrap_or_default(),
            exit_code,
            listed_cases,
            incompleteness: evidence.incompleteness(test_list, plan),
            plan: plan.map(|plan| plan_record(plan, &matcher, &parsed.results)),
            has_user_distances: test_list.is_some_and(|test_list| test_list.has_user_distances),
            results: annotated(&parsed.results, test_list, &matcher, project),
            // Runs go by their start, since a slow run of older code may finish after a quick one of newer.
            ..Record::new("", plan.map_or(now, |plan| plan.time))
        };
        match plan.filter(|plan| !plan.change.is_empty() && (plan.has_test_list || plan.signals.is_empty())) {
            Some(plan) => copy_reach(plan, &matcher, &mut record),
            None => {
                add_reach(TraceFiles { project, context, history: self.history, now }, model, &mut record)
            }
        }
        (record.seal(), none_absent(&plan.map(|plan| evidence.selected_but_absent(plan)).unwrap_or_default()))
    }
}

/// Training must see what selection saw.
fn copy_reach(plan: &Plan, matcher: &Matcher<'_>, record: &mut Record) {
    if plan.signals.is_empty() {
        return;
    }
    let mut planned: HashMap<String, &PlannedTest> = HashMap::new();
    plan.tests()
        .for_each(|test| planned.extend(matcher.tests_of(&test.test).into_iter().map(|name| (name, test))));
    record.signals = plan.signals;
    for result in &mut record.results {
        let test = planned.get(&*result.test);
        result.reach = test.map_or(Some(Reach::Unknown), |test| test.reach);
        result.distance =
            if plan.has_user_distances { result.distance } else { test.and_then(|test| test.distance) };
    }
}

fn add_reach(traces: TraceFiles<'_>, model: &LoadedModel, record: &mut Record) {
    let TraceFiles { project, context, .. } = traces;
    let Ok(change) = &context.change else { return };
    let mut traces = traces.load(&model.suite.state);
    // One of this very commit may be of this run, which selection could not have seen.
    traces.retain(|trace| trace.commit != context.commit);
    let (config, has_distances) = (&project.config, record.has_user_distances);
    let query = ImpactQuery {
        project,
        config,
        change,
        commit: None,
        build_files: &[],
        traces,
        has_distances,
        allow_sparse_graph: false,
    };
    let tests: Vec<Candidate<'_>> = record.results.iter().map(Candidate::from).collect();
    match query.run(&tests, &mut ImportCache::of(project)) {
        Ok(analysis) => analysis.annotate(record),
        Err(cause) => note!("the dependency graph is left out: {cause:#}"),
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
        observation: plan.is_observation.then(|| observation(plan, matcher, results)),
    }
}

fn observation(plan: &Plan, matcher: &Matcher<'_>, results: &[TestResult]) -> Observation {
    let unwanted: HashSet<String> =
        plan.tests().filter(|test| test.would_skip).flat_map(|test| matcher.tests_of(&test.test)).collect();
    let skipped = || results.iter().filter(|result| unwanted.contains(&*result.test));
    Observation {
        missed: skipped().filter(|result| result.failed()).map(|result| result.test.clone()).collect(),
        skipped_seconds: skipped()
            .filter_map(|result| result.seconds)
            .fold(0.0, |sum, own| sum + f64::from(own)),
    }
}

/// The results, with the files and distances that the inventory knows.
fn annotated(
    results: &[TestResult],
    test_list: Option<&TestList>,
    matcher: &Matcher<'_>,
    project: &Project,
) -> Vec<TestResult> {
    let mut annotated = results.to_vec();
    annotated.sort_unstable_by(|a, b| a.test.cmp(&b.test));
    for listed in test_list.iter().flat_map(|test_list| &test_list.tests) {
        for test in matcher.tests_of(&listed.name) {
            let Ok(place) = annotated.binary_search_by(|result| (*result.test).cmp(&test)) else { continue };
            let result = &mut annotated[place];
            result.distance = result.distance.into_iter().chain(listed.distance).min();
            result.file = listed
                .file
                .as_deref()
                .map(|file| paths::normalize(file, project.repo_root()).into())
                .or(result.file.take());
        }
    }
    annotated
}
