//! `shortlist run`: list, select, run and record, in front of the user's own test command.

mod attempts;
mod observe;
mod planning;
mod recording;

use std::num::NonZeroU32;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::ci::CiJob;
use crate::console::{self, note};
use crate::knowledge::Knowledge;
use crate::runners::{self, Launcher, RunnerKind};
use crate::select::{self, Format, Stopwatch};
use crate::situation::{Purpose, Situation};
use crate::{Environment, Project};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "run-args")]
pub struct Args {
    #[command(flatten)]
    select: select::Args,
    /// Run everything, and say what selection would have skipped and missed
    #[arg(long)]
    observe: bool,
    /// Run failed tests again up to this many times. One that passes is flaky [default: the configuration's, else 0]
    #[arg(long, value_name = "N")]
    retries: Option<u8>,
    /// The runner that the command starts, where its words do not say
    #[arg(long, value_enum)]
    runner: Option<RunnerKind>,
    /// Act as in CI, though no variable says that this is CI
    #[arg(long)]
    ci: bool,
    /// List and select, print the plan in --format, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// A name that all jobs of this run share [default: from CI's variables]
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    /// Which attempt at the run this is [default: from CI's variables, else 1]
    #[arg(long, value_name = "N")]
    attempt: Option<NonZeroU32>,
    /// The test command, as you would run it without Shortlist
    #[arg(last = true, value_name = "RUNNER ARGS")]
    command: Vec<String>,
}

/// What each step of a run needs to know.
struct Setting<'a> {
    args: &'a Args,
    project: &'a Project,
    environment: &'a Environment,
    situation: &'a Situation,
    knowledge: &'a Knowledge,
    now: jiff::Timestamp,
}

pub fn run(args: &Args, project: Project, mut environment: Environment) -> Result<ExitCode> {
    let started = Instant::now();
    ensure!(
        args.dry_run || args.select.format == Format::default(),
        "standard output is the runner's; --format needs --dry-run"
    );
    ensure!(
        args.select.shard.is_none() || args.select.plan.is_none() || args.select.from_plan.is_some(),
        "--plan writes a plan; to run one shard of a plan that another job wrote, pass it as --from-plan"
    );
    if args.ci {
        environment.assume_ci();
    }
    let purpose = if CiJob::detect(&environment).in_ci { Purpose::Selecting } else { Purpose::Laptop };
    let (project, situation, given) = args.select.open(project, &environment, purpose)?;
    let now = args.select.history.now();
    let knowledge = Knowledge::load(&args.select.history, &project, &situation, now);
    let setting = Setting {
        args,
        project: &project,
        environment: &environment,
        situation: &situation,
        knowledge: &knowledge,
        now,
    };
    let mut runner = runners::choose(&args.command, args.runner, &project)?;
    let launcher = Launcher::new(&project)?;

    let listing_started = Instant::now();
    let listing = runner
        .list(&launcher)
        .map_err(|cause| format!("{} could not list the tests: {cause:#}", runner.name()));
    if let Some(signal) = launcher.interruption() {
        note("shortlist: interrupted before any test ran");
        return Ok(exit_status(128 + signal));
    }
    let workers = listing.as_ref().map_or(1, |listing| listing.workers);
    let stopwatch = Stopwatch { started, listing: listing_started.elapsed(), workers };
    let planned = setting.plan(given, listing.map(|listing| listing.inventory), stopwatch)?;
    args.select.announce(&planned.plan, &project)?;
    if args.dry_run {
        ensure!(
            planned.plan.has_inventory
                || !args.select.format.lists_tests_to_run()
                || args.select.plan.is_some(),
            "{}",
            planned.plan.reason
        );
        console::print(&args.select.format.write(&planned.plan)?)?;
        return Ok(ExitCode::SUCCESS);
    }

    let overhead = started.elapsed();
    let outcome = setting.attempt(runner.as_ref(), &launcher, &planned, workers)?;
    let ran_its_plan = setting.record(&planned, &outcome, launcher.interruption(), stopwatch, overhead);
    if args.observe {
        note(observe::describe(&planned, &outcome.reading.results, &project));
    }
    match (outcome.exit_code, launcher.interruption()) {
        (0, Some(signal)) => Ok(exit_status(128 + signal)),
        (0, None) => ran_its_plan.map(|()| ExitCode::SUCCESS),
        (code, _) => {
            ran_its_plan.unwrap_or_else(|problem| note(format!("shortlist: {problem:#}")));
            Ok(exit_status(code))
        }
    }
}

/// Windows has statuses past 255, and none of them may turn into 0.
fn exit_status(code: i32) -> ExitCode {
    ExitCode::from(u8::try_from(code).unwrap_or(1))
}
