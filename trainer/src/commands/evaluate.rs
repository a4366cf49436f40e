//! `shortlist-trainer evaluate`: the replay's figures and decisions.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;
use shortlist_cli::console::{self, Format, count};
use shortlist_cli::{Project, PromiseArgs};
use shortlist_datasets::Run;
use shortlist_models::metrics::{self, Figures, Truth};
use shortlist_models::{Estimate, Strategy};

use crate::hiding::Hiding;
use crate::history::{History, ReadingArgs};
use crate::priors::{self, PriorArgs};
use crate::replay::{self, Decisions};
use crate::tables::frame::{self, Cells};

#[derive(Default, clap::Args)]
pub struct Args {
    /// A folder of records or of tables [default: .shortlist]
    #[arg(long, value_name = "DIR")]
    pub history: Option<PathBuf>,
    /// The suite to replay, where the history has several
    #[arg(long, value_name = "NAME")]
    pub suite: Option<String>,
    #[command(flatten)]
    pub promise: PromiseArgs,
    /// How to rank tests. Several, with commas between, are shown side by side [default: model]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub strategy: Vec<Strategy>,
    /// Show the model and every baseline side by side
    #[arg(long, conflicts_with_all = ["strategy", "decisions"])]
    pub baselines: bool,
    /// Let the selector see only the tests that it ran, with a full run every tenth time
    #[arg(long)]
    pub closed_loop: bool,
    /// Write each result's run, test, score and selected to this .parquet or .csv file
    #[arg(long, value_name = "FILE", value_parser = frame::writable)]
    pub decisions: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub reading: ReadingArgs,
    #[command(flatten)]
    pub prior: PriorArgs,
}

#[derive(Serialize)]
struct Scorecard {
    #[serde(skip)]
    strategy: Strategy,
    #[serde(flatten)]
    figures: Figures,
    #[serde(skip_serializing_if = "Option::is_none")]
    hiding: Option<Hiding>,
}

pub fn run(args: &Args, project: &Project) -> Result<()> {
    ensure!(args.decisions.is_none() || args.strategy.len() <= 1, "--decisions takes one --strategy");
    let prior = args.prior.load()?;
    let (suite, runs) =
        History::of_project(project, args.history.as_deref(), args.reading)?.into_suite(args.suite.as_deref())?;
    let (prior, promise) = (
        priors::unless_it_saw(prior.as_ref(), &runs),
        args.promise.or(project.suites.config(&suite).promise),
    );
    let strategies = &match &args.strategy[..] {
        _ if args.baselines => Strategy::usable(&runs, prior.is_some()),
        [] => vec![Strategy::Model],
        chosen => chosen.to_vec(),
    };
    let decisions = if args.closed_loop {
        strategies
            .iter()
            .map(|strategy| replay::closed_loop(&runs, *strategy, prior, promise))
            .collect::<Result<_>>()?
    } else {
        replay::open_loop(&runs, strategies, prior, promise)?
    };
    if let Some(path) = &args.decisions {
        write_decisions(path, &runs, &decisions[0])?;
    }
    // A selective run holds only the failures that were caught, which would flatter any recall.
    let mut truths = metrics::truths(&runs);
    truths.iter_mut().zip(&runs).filter(|(_, run)| run.selective).for_each(|(truths, _)| truths.clear());
    let selective = runs.iter().filter(|run| run.selective).count();
    if selective > 0 {
        console::note(format!(
            "shortlist-trainer: the figures leave out {} in which selection skipped tests",
            count(selective, "run")
        ));
    }
    let score = |(strategy, decisions): (&Strategy, &Decisions)| {
        scorecard(*strategy, &runs, &truths, decisions, args.closed_loop)
    };
    let cards: Vec<Scorecard> = strategies.iter().zip(&decisions).map(score).collect();
    let scored_runs = runs.len() - metrics::first_scored(runs.len());
    if args.format == Format::Json {
        let strategies: serde_json::Map<_, _> =
            cards.iter().map(|card| (card.strategy.to_string(), json!(card))).collect();
        return console::print_json(&json!({
            "runs": runs.len(), "scored_runs": scored_runs, "closed_loop": args.closed_loop, "prior": prior.is_some(),
            "asked": promise.goals().map(|(measure, asked)| json!({ "measure": measure, "value": asked })).collect::<Vec<_>>(),
            "strategies": strategies,
        }));
    }
    let mode = if args.closed_loop {
        ", in the closed loop, where a rule break is a repeat of an unseen failure"
    } else {
        ""
    };
    let hiding: String = cards
        .iter()
        .filter_map(|card| Some(format!("{} {}\n", card.strategy, card.hiding.as_ref()?)))
        .collect();
    console::print(&format!(
        "the last {scored_runs} of {}, with {promise} asked{mode}; each recall has its 95% interval\n{}{hiding}",
        count(runs.len(), "run"),
        table(&cards),
    ))
}

fn scorecard(
    strategy: Strategy,
    runs: &[Run],
    truths: &[Vec<Truth>],
    decisions: &Decisions,
    closed_loop: bool,
) -> Scorecard {
    let first = metrics::first_scored(runs.len());
    let (runs, truths, decisions) = (&runs[first..], &truths[first..], &decisions[first..]);
    if !closed_loop {
        return Scorecard { strategy, figures: Figures::new(truths, decisions), hiding: None };
    }
    // A periodic run costs its whole time, and earns no recall.
    let mut counted = truths.to_vec();
    for (_, truths) in (first..).zip(&mut counted).filter(|(step, _)| replay::is_periodic(*step)) {
        truths.iter_mut().for_each(|truth| (truth.failed, truth.new_failure) = (false, false));
    }
    Scorecard {
        strategy,
        figures: Figures::new(&counted, decisions),
        hiding: Some(Hiding::new(runs, truths, decisions)),
    }
}

fn table(cards: &[Scorecard]) -> String {
    let share = |figure: Option<f64>| figure.map_or("-".to_owned(), |figure| format!("{figure:.3}"));
    let estimate = |estimate: Option<Estimate>| {
        estimate
            .map_or("-".to_owned(), |e| format!("{:.3} ({:.2}-{:.2})", e.value, e.interval[0], e.interval[1]))
    };
    let heading = [
        "strategy",
        "broken_runs",
        "cost@90",
        "cost@95",
        "recall",
        "cost",
        "change_recall",
        "all_failures",
        "rule_breaks",
    ];
    let mut lines = vec![heading.map(str::to_owned)];
    lines.extend(cards.iter().map(|Scorecard { strategy, figures, .. }| {
        [
            strategy.to_string(),
            figures.broken_runs.to_string(),
            share(figures.cost_at_90),
            share(figures.cost_at_95),
            estimate(figures.recall),
            share(figures.cost),
            estimate(figures.change_recall),
            share(figures.all_failures),
            figures.rule_breaks.to_string(),
        ]
    }));
    let width = |column: usize| lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
    let aligned = |line: &[String; 9]| {
        let figures = (1..line.len()).map(|column| format!("  {:>1$}", line[column], width(column)));
        format!("{:<2$}{}\n", line[0], figures.collect::<String>(), width(0))
    };
    lines.iter().map(aligned).collect()
}

fn write_decisions(path: &Path, runs: &[Run], decisions: &Decisions) -> Result<()> {
    let name =
        |run: &Run| if run.attempt > 1 { format!("{}#{}", run.name, run.attempt) } else { run.name.clone() };
    let names: Vec<String> = runs.iter().map(name).collect();
    let rows = || decisions.iter().flatten();
    let columns = vec![
        (
            "run",
            Cells::Text(
                names
                    .iter()
                    .zip(decisions)
                    .flat_map(|(name, of_run)| vec![Some(name.as_str()); of_run.len()])
                    .collect(),
            ),
        ),
        (
            "test",
            Cells::Text(runs.iter().flat_map(Run::executed).map(|result| Some(&*result.test)).collect()),
        ),
        ("score", Cells::Numbers(rows().map(|decision| Some(decision.score)).collect())),
        ("selected", Cells::Flags(rows().map(|decision| decision.selected).collect())),
    ];
    frame::write(path, columns)
}
