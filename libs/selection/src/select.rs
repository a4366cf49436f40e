//! `shortlist select`: from a change and an inventory to a plan.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use shortlist_console::output;
use shortlist_core::{SelectionFormat, Shard, TestList};
use shortlist_datasets::files::write_atomically;
use shortlist_datasets::tables::lists::read_test_list;
use shortlist_models::Strategy;
use shortlist_project::ci::{Environment, github_output};
use shortlist_project::config::Budget;
use shortlist_project::model::LoadedModel;
use shortlist_project::{ChangeArgs, HistoryArgs, JobContext, Mode, Project, RecallArgs};
use shortlist_runners::formats::write_names;

pub use crate::cut::Stopwatch;
pub use crate::from_plan::context_of_plan;
use crate::plan::{Plan, names};
pub use crate::selector::{SelectionContext, Selector};
pub use crate::shards::Split;
pub use crate::summary::describe;

#[derive(Clone, Debug, clap::Parser)]
#[group(id = "select")]
pub struct Args {
    #[command(flatten)]
    pub change: ChangeArgs,
    /// The tests that exist: one a line, or a table with a `test` column
    #[arg(long, value_name = "FILE")]
    pub tests: Option<PathBuf>,
    #[command(flatten)]
    pub recall_target: RecallArgs,
    /// Run the riskiest tests that fit a time or a share, such as 10m or 20%. Promises no recall
    #[arg(long, conflicts_with_all = ["recall", "change_recall"])]
    pub budget: Option<Budget>,
    /// Run everything
    #[arg(long)]
    pub all: bool,
    /// Rank by a baseline instead of the model. `affected` and `affected-recent` run what the change can reach
    #[arg(long, value_name = "NAME")]
    pub strategy: Option<Strategy>,
    /// A build graph, beside the configured ones: a .d file, or the output of `bazel query --output=graph` or `cargo metadata`
    #[arg(long, value_name = "FILE")]
    pub graph: Vec<PathBuf>,
    /// Until there is a model, rank by this prior from `pretrain` [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    pub prior: Option<PathBuf>,
    /// Also write the plan here, for `record --plan` or --from-plan
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Follow this plan instead of making one
    #[arg(long, value_name = "FILE", conflicts_with_all = ["recall", "change_recall", "budget", "strategy", "prior"])]
    pub from_plan: Option<PathBuf>,
    /// Take one part of the tests, such as 2/4. With --from-plan, the parts are of equal duration
    #[arg(long, value_name = "N/M")]
    pub shard: Option<Shard>,
    #[arg(long, value_parser = shortlist_console::output::one_of::<SelectionFormat>(), default_value = "text")]
    pub format: SelectionFormat,
    /// Fail, instead of running everything, when something that selection needs is missing or damaged
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub history: HistoryArgs,
}

impl Args {
    /// What asks for everything to run, whatever a plan says.
    pub fn request(&self, environment: &Environment) -> Result<Option<&'static str>> {
        let is_switched_off = environment.is_switched_off()?;
        Ok(match () {
            () if self.all => Some("--all asks for it"),
            () if self.strategy == Some(Strategy::All) => Some("--strategy all asks for it"),
            () if is_switched_off => Some("SHORTLIST=off asks for it"),
            () => None,
        })
    }

    /// The project with its suite, the situation, and the plan that `--from-plan` names.
    pub fn open(
        &self,
        project: Project,
        environment: &Environment,
        purpose: Mode,
    ) -> Result<(Project, JobContext, Option<Plan>)> {
        ensure!(
            self.strategy.is_none_or(|strategy| !strategy.follows_graph())
                || self.recall_target.is_unset() && self.budget.is_none(),
            "this --strategy runs what the change can reach, so it takes no recall and no --budget"
        );
        let suite = self.change.suite.as_deref();
        let Some(path) = &self.from_plan else {
            let project = project.with_suite(suite)?;
            let context = JobContext::find(&self.change, &project, environment, purpose)?;
            return Ok((project, context, None));
        };
        let plan = Plan::read(path)?;
        ensure!(
            plan.shard.is_none(),
            "{}: is one shard's plan; write the whole one without --shard",
            path.display()
        );
        let project = project.with_suite(suite.or(Some(&plan.suite)))?;
        let context = context_of_plan(&self.change, &plan, &project, environment, purpose);
        Ok((project, context.with_context(|| path.display().to_string())?, Some(plan)))
    }

    /// Writes the plan where `--plan` says, and its summary to standard error and the job's page.
    pub fn announce(&self, plan: &mut Plan, project: &Project, environment: &Environment) -> Result<()> {
        plan.count_shards(&project.config);
        if let Some(path) = &self.plan {
            project.ensure_data_dir(path)?;
            write_atomically(path, &serde_json::to_vec_pretty(plan)?)?;
        }
        output::eprint(describe(plan));
        publish_plan(environment, plan);
        if self.from_plan.is_none() && self.shard.is_some_and(|shard| shard.count > 1) {
            output::eprint(
                "  split   by name, not by duration: for even shards, let one job write --plan, and give the others --from-plan",
            );
        }
        Ok(())
    }
}

pub fn run(args: &Args, project: Project, environment: &Environment) -> Result<()> {
    let (mut plan, project) = plan(args, project, environment)?;
    args.announce(&mut plan, &project, environment)?;
    output::print(&write_plan(args.format, &plan)?)?;
    drop_later(plan);
    Ok(())
}

/// Freeing a large suite's names takes as long as scoring them, and nothing need wait for it.
fn drop_later(value: impl Send + 'static) {
    rayon::spawn(move || drop(value));
}

/// The plan, and the project with the suite that it is for.
pub fn plan(args: &Args, project: Project, environment: &Environment) -> Result<(Plan, Project)> {
    let now = args.history.now();
    let (test_list, opened) = std::thread::scope(|scope| {
        let reader = scope.spawn(|| test_list(args));
        let opened = args.open(project, environment, Mode::Selecting).map(|(project, context, given)| {
            (LoadedModel::load(&args.history, &project, &context, now), project, context, given)
        });
        (reader.join().unwrap_or_else(|_| Err(anyhow!("the list of tests could not be read"))), opened)
    });
    let (test_list, (model, project, context, given)) = (test_list?, opened?);
    let setting = SelectionContext {
        args,
        project: &project,
        environment,
        context: &context,
        model: &model,
        now,
        runs_tests: false,
    };
    let (mut plan, split) = match given {
        Some(plan) => setting.follow(plan)?,
        None => {
            let selector = Selector::new(setting, test_list)?;
            (selector.plan(selector.decision(None)?), args.shard.map(Split::by_name))
        }
    };
    ensure!(
        plan.has_test_list || split.is_none() && !args.format.lists_tests_to_run(),
        "a shard or a list of tests to run needs the tests that exist: pass --tests FILE, or ask for --format skip"
    );
    split.inspect(|split| split.narrow(&mut plan));
    drop_later(model);
    Ok((plan, project))
}

/// A list of tests to run is only as good as the inventory, so it needs one that has tests.
pub fn test_list(args: &Args) -> Result<Option<TestList>> {
    let Some(path) = &args.tests else { return Ok(None) };
    ensure!(args.from_plan.is_none(), "the plan of --from-plan has its tests already; leave out --tests");
    let test_list = read_test_list(path)?;
    ensure!(
        !(args.format.lists_tests_to_run() && test_list.tests.is_empty()),
        "{}: lists no tests, so no list of tests to run can be right",
        path.display()
    );
    Ok(Some(test_list))
}

pub fn write_plan(format: SelectionFormat, plan: &Plan) -> Result<String> {
    match format {
        SelectionFormat::Json => Ok(serde_json::to_string_pretty(plan)? + "\n"),
        _ if format.lists_tests_to_run() => write_names(format, &names(&plan.selected), &[]),
        _ => write_names(format, &names(&plan.selected), &names(&plan.skipped)),
    }
}

fn publish_plan(environment: &Environment, plan: &Plan) {
    let verdict = serde_json::to_value(plan.verdict).unwrap_or_default();
    let matrix = serde_json::to_string(&Vec::from_iter(1..=plan.shards)).unwrap_or_default();
    let outputs =
        format!("verdict={}\nshards={}\nmatrix={matrix}\n", verdict.as_str().unwrap_or("all"), plan.shards);
    github_output::append(environment, "GITHUB_OUTPUT", &outputs);
    github_output::summarize(environment, &describe(plan));
}
