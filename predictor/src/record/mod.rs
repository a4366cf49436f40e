//! `shortlist record`: from a job's reports and its change to one immutable record.

mod fullness;
mod reading;

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde_json::json;
use shortlist_datasets::lists::{Inventory, ListedTest, read_inventory};
use shortlist_datasets::reports::SourceTree;
use shortlist_datasets::{Event, Name, PlanRecord, Record, RunKey, Shard, Store, TestResult, Verdict, paths};

use crate::console::{self, Format, count, short_commit};
use crate::knowledge::Knowledge;
use crate::matching::Matcher;
use crate::plan::{Plan, PlannedTest};
use crate::situation::{ChangeArgs, Purpose, Situation};
use crate::{Environment, HistoryArgs, Project};
use fullness::Evidence;
use reading::Reading;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "record")]
pub struct Args {
    /// JUnit XML files, folders of them, or quoted patterns such as '**/TEST-*.xml'
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    change: ChangeArgs,
    /// The plan that `select --plan` wrote for this run
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The tests that exist, which a full run must cover [default: the plan's, else those seen lately]
    #[arg(long, value_name = "FILE")]
    tests: Option<PathBuf>,
    /// The test runner's exit status, which tells a crash from a finished run
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    exit_code: Option<i32>,
    /// The part of the run that this job ran, such as 2/4
    #[arg(long, value_name = "N/M")]
    shard: Option<Shard>,
    /// The leg of a build matrix that this job ran, such as py3.12-linux
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    /// A name that all jobs of this run share [default: from CI's variables]
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    /// Which attempt at the run this is [default: from CI's variables, else 1]
    #[arg(long, value_name = "N")]
    attempt: Option<NonZeroU32>,
    /// Say what would be recorded, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    history: HistoryArgs,
}

pub fn run(args: &Args, project: &Project, environment: &Environment) -> Result<()> {
    let now = args.history.now();
    let plan = args.plan.as_deref().map(Plan::read).transpose()?;
    let situation = situation(args, plan.as_ref(), project, environment)?;
    let inventory = match &args.tests {
        Some(path) => Some(read_inventory(path)?),
        None => plan.as_ref().and_then(inventory_of),
    };
    let tracked = project.repo.as_ref().ok().and_then(|repo| repo.tracked_files().ok());
    let tree = SourceTree::new(project.top(), tracked.unwrap_or_default());
    let reading = Reading::new(&args.reports, args.plan.as_deref(), &tree, args.exit_code)?;
    // A run that crashed before it wrote a report must not be forgotten.
    let must_have_run = args.exit_code.is_some_and(|code| code != 0)
        || plan.as_ref().is_some_and(|plan| plan.verdict != Verdict::None);
    ensure!(
        reading.usable > 0 || must_have_run,
        "there is no usable JUnit XML report, so nothing was recorded"
    );
    let knowledge = Knowledge::load(&args.history, project, &situation, now);

    let reported = reading.results.iter().map(|result| (&*result.test, result.file.as_deref()));
    let matcher = Matcher::new(project, reported.chain(knowledge.tests_since(0)));
    let evidence =
        Evidence { args, project, now, reading: &reading, knowledge: &knowledge, matcher: &matcher };
    let left_out = plan.as_ref().map(|plan| evidence.selected_but_absent(plan)).unwrap_or_default();
    let mut record = Record {
        key: run_key(args, &situation, &reading)?,
        branch: situation.branch.clone(),
        protected: situation.protected,
        event: situation.ci.event,
        commit: situation.commit.clone(),
        exit_code: args.exit_code,
        shortfall: evidence.shortfall(inventory.as_ref(), plan.as_ref()),
        plan: plan.as_ref().map(|plan| plan_record(plan, &matcher)),
        has_graph: inventory.as_ref().is_some_and(|inventory| inventory.has_graph),
        results: annotated(&reading.results, inventory.as_ref(), &matcher, project),
        // Runs go by their start, since a slow run of older code may finish after a quick one of newer.
        ..Record::new("", plan.as_ref().map_or(now, |plan| plan.time))
    };
    match situation.change {
        Ok(found) => (record.change, record.base) = (found.change, found.base),
        Err(_) if matches!(record.event, Event::Tag | Event::Schedule) => {}
        Err(problem) => {
            console::note(format!("shortlist: the change is unknown, so only the outcomes count: {problem}"))
        }
    }
    let record = record.seal();
    store_and_report(args, project, &record, &reading)?;

    ensure!(reading.usable > 0, "there is no usable JUnit XML report, so the run counts as unfinished");
    ensure!(reading.unreadable == 0, "{} could not be read", count(reading.unreadable, "report"));
    if !left_out.is_empty() {
        bail!(
            "nothing failed, yet {} that the plan selected did not run: {}",
            count(left_out.len(), "test"),
            console::some_of(&left_out)
        );
    }
    Ok(())
}

/// What the flags leave open is taken from the plan, so that the record matches what was selected for.
fn situation(
    args: &Args,
    plan: Option<&Plan>,
    project: &Project,
    environment: &Environment,
) -> Result<Situation> {
    let mut change_args = args.change.clone();
    if let Some(plan) = plan {
        change_args.branch = change_args.branch.or(plan.branch.clone());
        change_args.suite = change_args.suite.or(Some(plan.suite.clone()));
    }
    let mut situation = Situation::find(&change_args, project, environment, Purpose::Recording)?;
    if let Some((plan, path)) = plan.zip(args.plan.as_ref()) {
        if let Some((planned, head)) =
            plan.commit.as_ref().zip(situation.commit.as_ref()).filter(|(a, b)| a != b)
        {
            bail!(
                "{}: is a plan for commit {}, and HEAD is {}",
                path.display(),
                short_commit(planned),
                short_commit(head)
            );
        }
        ensure!(
            plan.suite == situation.suite,
            "{}: is a plan for the suite `{}`",
            path.display(),
            plan.suite
        );
        if !args.change.names_a_change() && !plan.change.is_empty() {
            let (change, base) = (plan.change.clone(), plan.base.clone());
            situation.change = Ok(shortlist_datasets::git::GitChange { change, base, ..Default::default() });
        }
    }
    Ok(situation)
}

fn inventory_of(plan: &Plan) -> Option<Inventory> {
    let tests = plan.tests().map(|test| ListedTest {
        name: test.test.clone(),
        file: test.file.clone(),
        distance: test.distance,
    });
    plan.has_inventory.then(|| Inventory { tests: tests.collect(), has_graph: plan.has_graph })
}

fn plan_record(plan: &Plan, matcher: &Matcher<'_>) -> PlanRecord {
    let named = |planned: &PlannedTest| {
        let score = planned.score;
        matcher.tests_of(&planned.test).into_iter().map(move |test| (Name::from(test), score))
    };
    let skipped: BTreeMap<Name, f64> = plan.skipped.iter().flat_map(named).collect();
    let Plan { verdict, rule, reason, cutoff, .. } = plan;
    PlanRecord {
        verdict: *verdict,
        rule: rule.clone(),
        reason: reason.clone(),
        cutoff: *cutoff,
        skipped: skipped.into_iter().collect(),
    }
}

fn run_key(args: &Args, situation: &Situation, reading: &Reading) -> Result<RunKey> {
    let run = match args.run.clone().or(situation.ci.run.clone()) {
        Some(run) => run,
        None if args.shard.is_some() => {
            bail!("--shard needs --run, a name that all shards of this run share")
        }
        // Outside CI, the same reports of the same code are the same run.
        None => {
            let identity = json!([
                reading.digest.to_hex().as_str(),
                situation.commit,
                situation.branch,
                args.history.at
            ]);
            format!("local-{}", &blake3::hash(identity.to_string().as_bytes()).to_hex()[..12])
        }
    };
    let attempt = args.attempt.map(NonZeroU32::get).or(situation.ci.attempt).unwrap_or(1);
    Ok(RunKey {
        suite: situation.suite.clone(),
        run,
        attempt,
        job: situation.ci.job.clone(),
        job_id: situation.ci.job_id,
        variant: args.variant.clone(),
        shard: args.shard,
    })
}

/// The results, with the files and distances that the inventory knows.
fn annotated(
    results: &[TestResult],
    inventory: Option<&Inventory>,
    matcher: &Matcher<'_>,
    project: &Project,
) -> Vec<TestResult> {
    let mut by_test: HashMap<&str, TestResult> =
        results.iter().map(|result| (&*result.test, result.clone())).collect();
    for listed in inventory.iter().flat_map(|inventory| &inventory.tests) {
        for test in matcher.tests_of(&listed.name) {
            let Some(result) = by_test.get_mut(test.as_str()) else { continue };
            result.distance = result.distance.into_iter().chain(listed.distance).min();
            result.file = listed
                .file
                .as_deref()
                .map(|file| paths::normalize(file, project.top()).into())
                .or(result.file.take());
        }
    }
    by_test.into_values().collect()
}

fn store_and_report(args: &Args, project: &Project, record: &Record, reading: &Reading) -> Result<()> {
    let store = Store::new(&project.history(args.history.history.as_deref()));
    let path = store.path_of(record);
    if !args.dry_run {
        project.make_room_for(&path)?;
    }
    let written = !args.dry_run && store.add(record)?;
    let why_partial = fullness::why_partial(record);
    let green = record.shortfall.unfinished.is_none() && reading.counts.failed == 0;
    if args.format == Format::Json {
        return console::print_json(&json!({
            "cases": reading.counts, "full": record.full, "partial_because": why_partial, "green": green,
            "record": project.display(&path), "written": written, "suite": record.key.suite, "run": record.key.run,
            "attempt": record.key.attempt, "branch": record.branch, "event": record.event, "commit": record.commit,
            "base": record.base, "change": record.change, "results": record.results,
        }));
    }
    let shortlist_datasets::reports::CaseCounts { passed, failed, flaky, skipped } = reading.counts;
    let action = if args.dry_run {
        "would record"
    } else if written {
        "recorded"
    } else {
        "already recorded"
    };
    console::print(&format!(
        "{action} {}\n  cases   {passed} passed, {failed} failed, {flaky} flaky, {skipped} skipped, in {}\n  change  {} on {}\n  run     {}\n",
        project.display(&path),
        count(record.results.len(), "test"),
        count(record.change.files().len(), "file"),
        record.branch.as_deref().unwrap_or("an unknown branch"),
        why_partial.map_or("full".to_owned(), |cause| format!("partial: {cause}")),
    ))
}
