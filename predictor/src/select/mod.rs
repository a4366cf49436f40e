//! `shortlist select`: from a change and an inventory to a plan.

mod candidates;
mod cut;
mod first_day;
mod rules;
mod summary;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use shortlist_datasets::files::write_atomically;
use shortlist_datasets::lists::{Inventory, read_inventory};
use shortlist_datasets::{Change, Verdict};
use shortlist_features::Occasion;
use shortlist_models::selection::{self, Cut};
use shortlist_models::{Ranker, Strategy};

use crate::knowledge::{Knowledge, read_prior};
use crate::plan::{Plan, PlannedTest};
use crate::situation::{ChangeArgs, Purpose, Situation};
use crate::{Budget, Environment, HistoryArgs, Project, PromiseArgs, console};
use candidates::Candidates;
use rules::Facts;
pub use summary::describe;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// The tests to run, one a line, riskiest first
    #[default]
    Text,
    /// The tests to skip, one a line
    Skip,
    /// The whole plan
    Json,
}

#[derive(Clone, Debug, clap::Parser)]
#[group(id = "select")]
pub struct Args {
    #[command(flatten)]
    pub change: ChangeArgs,
    /// The tests that exist: one a line, or a table with a `test` column
    #[arg(long, value_name = "FILE")]
    pub tests: Option<PathBuf>,
    #[command(flatten)]
    pub promise: PromiseArgs,
    /// Run the riskiest tests that fit a time or a share, such as 10m or 20%. Promises no recall
    #[arg(long, conflicts_with_all = ["recall", "change_recall"])]
    pub budget: Option<Budget>,
    /// Run everything
    #[arg(long)]
    pub all: bool,
    /// Rank by a baseline instead of the model
    #[arg(long, value_name = "NAME")]
    pub strategy: Option<Strategy>,
    /// Until there is a model, rank by this prior from `pretrain` [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    pub prior: Option<PathBuf>,
    /// Also write the plan here, for `record --plan`
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Fail, instead of running everything, when something that selection needs is missing or damaged
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub history: HistoryArgs,
}

pub fn run(args: &Args, project: &Project, environment: &Environment) -> Result<()> {
    let plan = plan(args, project, environment)?;
    if let Some(path) = &args.plan {
        project.make_room_for(path)?;
        write_atomically(path, &serde_json::to_vec_pretty(&plan)?)?;
    }
    console::note(describe(&plan));
    let lines = |tests: &[PlannedTest]| {
        tests.iter().flat_map(|planned| [planned.test.as_str(), "\n"]).collect::<String>()
    };
    match args.format {
        Format::Text => console::print(&lines(&plan.selected)),
        Format::Skip => console::print(&lines(&plan.skipped)),
        Format::Json => console::print_json(&plan),
    }
}

/// A list of tests to run is only as good as the inventory, so it needs one that has tests.
fn inventory(args: &Args) -> Result<Option<Inventory>> {
    let lists_tests_to_run = args.format == Format::Text;
    let Some(path) = &args.tests else {
        ensure!(
            !lists_tests_to_run,
            "a list of tests to run needs the tests that exist: pass --tests FILE, or ask for --format skip"
        );
        return Ok(None);
    };
    let inventory = read_inventory(path)?;
    ensure!(
        !(lists_tests_to_run && inventory.tests.is_empty()),
        "{}: lists no tests, so no list of tests to run can be right",
        path.display()
    );
    Ok(Some(inventory))
}

pub fn plan(args: &Args, project: &Project, environment: &Environment) -> Result<Plan> {
    let inventory = inventory(args)?;
    let now = args.history.now();
    let situation = Situation::find(&args.change, project, environment, Purpose::Selecting)?;
    let knowledge = Knowledge::load(&args.history, project, &situation, now);
    let candidates = Candidates::new(inventory, &knowledge, project, now);
    let unknown_change = Change::default();
    let change = situation.change.as_ref().map_or(&unknown_change, |found| &found.change);
    let branch = situation.branch.as_deref().unwrap_or_default();
    let occasion = Occasion { time: now, branch, change, has_graph: candidates.has_graph };

    let base = situation.change.as_ref().ok().and_then(|found| found.base.clone());
    let own_prior = args.prior.as_deref().map(|path| read_prior(Some(path))).transpose()?;
    let first_day;
    let (assessment, ranker) = if knowledge.trained_until.is_ok() {
        (knowledge.suite.assess(occasion, &candidates.tests()), knowledge.suite.ranker(args.strategy))
    } else {
        first_day = Ranker::new(Strategy::FirstDay, Some(&own_prior.map_or_else(|| read_prior(None), Ok)?));
        (
            first_day::assess(
                project,
                base.as_deref(),
                occasion,
                &candidates.tests(),
                &knowledge.suite.state,
            ),
            Some(&first_day),
        )
    };
    let ranker = ranker.with_context(|| {
        format!(
            "the model has no strategy `{}`, as its training lacked the prior or the distances for it",
            args.strategy.unwrap_or(Strategy::Model)
        )
    })?;
    let mut scored = selection::scored(&assessment, &ranker.scores(&assessment));
    candidates.apply_must_run(&mut scored, project);

    let facts = Facts {
        args,
        project,
        environment,
        now,
        situation: &situation,
        knowledge: &knowledge,
        candidates: &candidates,
    };
    let ruling = match facts.reason_to_run_everything()? {
        Some(ruling) => ruling,
        None => cut::choose(&facts, ranker, change, &scored),
    };
    ensure!(!(args.strict && ruling.is_doubt), "{} (--strict)", ruling.reason);
    let reasons = selection::select(&scored, ruling.cut, project.config.min_tests.get());
    let planned = candidates.planned(&assessment, &scored, &reasons);
    let (mut selected, skipped): (Vec<_>, Vec<_>) = planned.into_iter().partition(|test| test.reason.runs());

    // Without an inventory there may be new tests, so the verdict is never `none`.
    let verdict = match () {
        () if skipped.is_empty() => Verdict::All,
        () if selected.is_empty() && candidates.has_inventory => Verdict::None,
        () => Verdict::Subset,
    };
    if !candidates.has_inventory {
        selected.clear();
    }
    Ok(Plan {
        format: Plan::FORMAT,
        verdict,
        rule: ruling.rule.to_owned(),
        reason: ruling.reason,
        time: now,
        suite: situation.suite.clone(),
        branch: situation.branch.clone(),
        commit: situation.commit.clone(),
        base,
        strategy: ranker.strategy.to_string(),
        promises: ruling.cutoffs,
        cutoff: if let Cut::Score(cutoff) = ruling.cut { Some(cutoff) } else { None },
        has_inventory: candidates.has_inventory,
        has_graph: candidates.has_graph,
        change: change.clone(),
        selected,
        skipped,
    })
}
