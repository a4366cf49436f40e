//! `shortlist record`: from a job's reports and its change to one immutable record.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use shortlist_console::output::Format;
use shortlist_console::{note, output};
use shortlist_core::wording::count;
use shortlist_core::{Event, Record, Shard, TestResult, Verdict};
use shortlist_datasets::Origin;
use shortlist_datasets::reports::Reports;
use shortlist_datasets::reports::parsed::{ParsedReports, expand, modified};
use shortlist_datasets::tables::lists::read_test_list;
use shortlist_project::ci::Environment;
use shortlist_project::model::LoadedModel;
use shortlist_project::{ChangeArgs, HistoryArgs, JobContext, Mode, Project};
use shortlist_selection::Plan;
use shortlist_selection::select::context_of_plan;

pub(crate) use crate::record::completeness::why_partial;
pub(crate) use crate::record::job::Job;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "record")]
pub struct Args {
    /// JUnit XML, TRX or `go test -json` files, folders of them, or quoted patterns such as '**/TEST-*.xml'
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

pub fn run(args: &Args, project: Project, environment: &Environment) -> Result<()> {
    let now = args.history.now();
    let plan = args.plan.as_deref().map(Plan::read).transpose()?;
    let project = &project
        .with_suite(args.change.suite.as_deref().or(plan.as_ref().map(|plan| plan.suite.as_str())))?;
    let context = match plan.as_ref().zip(args.plan.as_ref()) {
        Some((plan, path)) => context_of_plan(&args.change, plan, project, environment, Mode::Recording)
            .with_context(|| path.display().to_string())?,
        None => JobContext::find(&args.change, project, environment, Mode::Recording)?,
    };
    let test_list = match &args.tests {
        Some(path) => Some(read_test_list(path)?),
        None => plan.as_ref().and_then(Plan::test_list),
    };
    let parsed = read_reports(args, project)?;
    // A run that crashed before it wrote a report must not be forgotten.
    let must_have_run = args.exit_code.is_some_and(|code| code != 0)
        || plan.as_ref().is_some_and(|plan| plan.verdict != Verdict::None);
    ensure!(parsed.usable > 0 || must_have_run, "there is no usable report, so nothing was recorded");
    if let (Err(problem), false) = (&context.change, matches!(context.ci.event, Event::Tag | Event::Schedule))
    {
        note!("the change is unknown, so only the outcomes count: {problem}");
    }
    let shard = args.shard.or(plan.as_ref().and_then(|plan| plan.shard));
    let job = Job {
        project,
        context: &context,
        model: &LoadedModel::for_recording(&args.history, project, &context, now),
        now,
        run: run_name(args, shard, &context, &parsed)?,
        attempt: args.attempt.map(NonZeroU32::get),
        shard,
        plan: plan.as_ref(),
        test_list: test_list.as_ref(),
        listed_cases: None,
        parsed: &parsed,
        exit_code: args.exit_code,
        history: args.history.history.as_deref(),
    };
    let (record, ran_its_plan) = job.record();
    store_and_report(args, project, context.origin(), &record, &parsed)?;

    ensure!(parsed.usable > 0, "there is no usable report, so the run counts as unfinished");
    ensure!(parsed.unreadable == 0, "{} could not be read", count(parsed.unreadable, "report"));
    ran_its_plan
}

/// Reports older than the plan are left over from another run.
fn read_reports(args: &Args, project: &Project) -> Result<ParsedReports> {
    let planned_at = args.plan.as_deref().and_then(modified);
    let is_stale =
        |path: &PathBuf| modified(path).zip(planned_at).is_some_and(|(written, planned)| written < planned);
    let (stale, fresh): (Vec<_>, Vec<_>) = expand(&args.reports)?.into_iter().partition(is_stale);
    for path in stale {
        note!("{}: ignored: it is older than the plan", path.display());
    }
    let tree = project.source_tree();
    let mut reports = Reports::new(&tree, args.exit_code == Some(0));
    reports.unit = project.config.unit;
    ParsedReports::new(fresh, reports)
}

fn run_name(
    args: &Args,
    shard: Option<Shard>,
    context: &JobContext,
    parsed: &ParsedReports,
) -> Result<String> {
    match args.run.clone().or(context.ci.run.clone()) {
        Some(run) => Ok(run),
        None if shard.is_some() => bail!("--shard needs --run, a name that all shards of this run share"),
        // Outside CI, the same reports of the same code are the same run.
        None => {
            let identity = json!([parsed.digest, context.commit, context.branch, args.history.at]);
            Ok(format!("local-{}", &blake3::hash(identity.to_string().as_bytes()).to_hex()[..12]))
        }
    }
}

/// The results stay out of `json!`, which would copy them at several times their size.
#[derive(serde::Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    summary: serde_json::Value,
    results: &'a [TestResult],
}

fn store_and_report(
    args: &Args,
    project: &Project,
    origin: Origin,
    record: &Record,
    parsed: &ParsedReports,
) -> Result<()> {
    let store = origin.store(&project.history(args.history.history.as_deref()));
    let path = store.path_of(record);
    if !args.dry_run {
        project.ensure_data_dir(&path)?;
    }
    let written = !args.dry_run && store.add(record)?;
    let why_partial = why_partial(record);
    let green = record.incompleteness.unfinished.is_none() && parsed.counts.failed == 0;
    if args.format == Format::Json {
        let summary = json!({
            "cases": parsed.counts, "full": record.full, "partial_because": why_partial, "green": green,
            "record": project.display(&path), "written": written, "suite": record.key.suite, "run": record.key.run,
            "attempt": record.key.attempt, "branch": record.branch, "event": record.event, "commit": record.commit,
            "base": record.base, "change": record.change,
        });
        return output::print_json(&Printed { summary, results: &record.results });
    }
    let shortlist_datasets::reports::CaseCounts { passed, failed, flaky, skipped } = parsed.counts;
    let action = if args.dry_run {
        "would record"
    } else if written {
        "recorded"
    } else {
        "already recorded"
    };
    output::print(&format!(
        "{action} {}\n  cases   {passed} passed, {failed} failed, {flaky} flaky, {skipped} skipped, in {}\n  change  {} on {}\n  run     {}\n",
        project.display(&path),
        count(record.results.len(), "test"),
        count(record.change.files().len(), "file"),
        record.branch.as_deref().unwrap_or("an unknown branch"),
        why_partial.map_or("full".to_owned(), |cause| format!("partial: {cause}")),
    ))
}
