//! `shortlist run`: list, select, run and record, in front of the user's own test command.

mod attempts;
mod observe;
mod planning;
mod recording;

use std::num::NonZeroU32;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use shortlist_console::output::eprint;
use shortlist_console::{note, output};
use shortlist_core::{Event, RunnerKind, SelectionFormat};
use shortlist_project::ci::{Environment, github_output};
use shortlist_project::model::LoadedModel;
use shortlist_project::{Mode, Project};
use shortlist_runners::{LaunchSettings, Launcher, Purpose, RunnerChoice};
use shortlist_selection::select;
use shortlist_selection::select::{SelectionContext, Stopwatch};
use shortlist_store::pull::PullScope;
use shortlist_store::{StoreArgs, StoreClient};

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
    #[arg(long, value_parser = shortlist_console::output::one_of::<RunnerKind>())]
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
    #[command(flatten)]
    store: StoreArgs,
    /// In CI, neither pull before nor push after, though a store is named
    #[arg(long)]
    offline: bool,
    /// The test command, as you would run it without Shortlist
    #[arg(last = true, value_name = "RUNNER ARGS")]
    command: Vec<String>,
}

impl Args {
    fn check(&self) -> Result<()> {
        let select::Args { format, shard, plan, from_plan, .. } = &self.select;
        ensure!(
            self.dry_run || *format == SelectionFormat::default(),
            "standard output is the runner's; --format needs --dry-run"
        );
        ensure!(
            shard.is_none() || plan.is_none() || from_plan.is_some(),
            "--plan writes a plan; to run one shard of a plan that another job wrote, pass it as --from-plan"
        );
        Ok(())
    }

    /// Gives the store, if this job uses one.
    fn pull(&self, project: &Project, environment: &Environment) -> Result<Option<StoreClient>> {
        let client = self
            .store
            .client(project, environment, false)?
            .filter(|_| !environment.is_local() && !self.offline);
        if let Some(client) = &client {
            let select::Args { change, history, strict, .. } = &self.select;
            let extent = PullScope::ForSelecting { strict: *strict, keeps_model: history.model.is_some() };
            client.pull(extent, change, history, project, environment)?;
        }
        Ok(client)
    }
}

/// One `shortlist run`. Its steps are in this module's files.
struct RunCommand<'a> {
    args: &'a Args,
    setting: SelectionContext<'a>,
}

pub fn run(args: &Args, mut project: Project, mut environment: Environment) -> Result<ExitCode> {
    let started = Instant::now();
    args.check()?;
    if args.ci {
        environment.assume_ci();
    }
    let purpose = if environment.is_local() { Mode::Local } else { Mode::Selecting };
    let client = args.pull(&project, &environment)?;
    if client.is_some() {
        // The clone may be deeper now.
        project = Project::here()?;
    }
    let (project, context, given) = args.select.open(project, &environment, purpose)?;
    let (now, loading_started) = (args.select.history.now(), Instant::now());
    let model = LoadedModel::load(&args.select.history, &project, &context, now);
    let setting = SelectionContext {
        args: &args.select,
        project: &project,
        environment: &environment,
        context: &context,
        model: &model,
        now,
        runs_tests: !args.dry_run,
    };
    let running = RunCommand { args, setting };
    // In this order, so that a waiting runner is stopped before its folder goes.
    let launcher = Launcher::new(running.launch_settings())?;
    let config = &project.config;
    let choice =
        RunnerChoice { named: args.runner, configured: config.runner, commands: config.commands.as_ref() };
    let mut runner = shortlist_runners::choose(&args.command, choice, &project.runner_folder())?;

    let listing_started = Instant::now();
    let listing = runner
        .list(&launcher)
        .map_err(|cause| format!("{} could not list the tests: {cause:#}", runner.name()));
    if let Some(signal) = launcher.interruption() {
        note!("interrupted before any test ran");
        return Ok(exit_status(128 + signal));
    }
    let workers = listing.as_ref().map_or(1, |listing| listing.workers);
    let stopwatch = Stopwatch { started, listing: listing_started.elapsed(), workers };
    let mut planned = running.plan(given, listing, stopwatch)?;
    args.select.announce(&mut planned.plan, &project, &environment)?;
    if args.dry_run {
        ensure!(
            planned.plan.has_test_list
                || !args.select.format.lists_tests_to_run()
                || args.select.plan.is_some(),
            "{}",
            planned.plan.reason
        );
        output::print(&select::write_plan(args.select.format, &planned.plan)?)?;
        return Ok(ExitCode::SUCCESS);
    }

    let selecting = loading_started.elapsed() - stopwatch.listing;
    let outcome = running.attempt(runner.as_mut(), &launcher, &planned, workers)?;
    let mut ran_its_plan = running.record(&planned, &outcome, launcher.interruption(), stopwatch, selecting);
    if args.observe {
        running.tell(&observe::describe(&planned, &outcome.parsed.results, &project));
    }
    if let Some(client) = client {
        let history = project.history(args.select.history.history.as_deref());
        ran_its_plan =
            ran_its_plan.and(client.push(history, context.ci.fork, args.select.strict, &environment));
    }
    match (outcome.exit_code, launcher.interruption()) {
        (0, Some(signal)) => Ok(exit_status(128 + signal)),
        (0, None) => ran_its_plan.map(|()| ExitCode::SUCCESS),
        (code, _) => {
            ran_its_plan.unwrap_or_else(|problem| note!("{problem:#}"));
            Ok(exit_status(code))
        }
    }
}

impl RunCommand<'_> {
    fn launch_settings(&self) -> LaunchSettings {
        let project = self.setting.project;
        let purpose = if self.args.dry_run {
            Purpose::ListOnly
        } else if self.may_collect_coverage() {
            Purpose::RunWithCoverage
        } else {
            Purpose::Run
        };
        LaunchSettings {
            folder: project.runner_folder(),
            repo_root: project.repo_root().to_owned(),
            tree: project.source_tree(),
            unit: project.config.unit,
            keep_order: project.config.keep_order,
            purpose,
        }
    }

    /// Merged code is what the next changes start from. A change's own coverage will do while there is no other.
    fn may_collect_coverage(&self) -> bool {
        let SelectionContext { project, context, args, model, .. } = self.setting;
        let is_merged = context.protected || !matches!(context.ci.event, Event::Push | Event::PullRequest);
        let is_wanted = || {
            is_merged
                || args.all
                || context.is_local
                || self.setting.traces().load(&model.suite.state).is_empty()
        };
        project.config.graph.collects_coverage() && is_wanted()
    }

    fn tell(&self, summary: &str) {
        eprint(summary);
        github_output::summarize(self.setting.environment, summary);
    }
}

/// Windows has statuses past 255, and none of them may turn into 0.
fn exit_status(code: i32) -> ExitCode {
    ExitCode::from(u8::try_from(code).unwrap_or(1))
}
