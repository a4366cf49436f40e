//! `shortlist-trainer evaluate`: the replay's figures and decisions.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;
use shortlist_console::{note, output};
use shortlist_core::wording::count;
use shortlist_core::{Run, wording};
use shortlist_models::metrics::Metrics;
use shortlist_models::{Estimate, Strategy, StrategyChoice};

use super::args::{DataArgs, Format};
use crate::evaluate::detection_delay::DetectionDelay;
use crate::evaluate::replay::TestDecisions;
use crate::evaluate::{EvaluationData, replay};
use crate::history::tables::frame;
use crate::history::tables::frame::Cells;

#[derive(Default, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub data: DataArgs,
    /// How to rank tests. Several, with commas between, are shown side by side [default: model]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub strategy: Vec<StrategyChoice>,
    /// Show the model and every baseline side by side
    #[arg(long, conflicts_with_all = ["strategy", "decisions"])]
    pub baselines: bool,
    /// Let the selector see only the tests that it ran, with a full run every tenth time
    #[arg(long)]
    pub closed_loop: bool,
    /// Have the closed loop's full runs come as shortlist.toml says, as the report does
    #[arg(long, requires = "closed_loop")]
    pub as_configured: bool,
    /// Write each result's run, test, score and selected to this .parquet or .csv file
    #[arg(long, value_name = "FILE", value_parser = frame::writable)]
    pub decisions: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Serialize)]
struct StrategyMetrics {
    #[serde(skip)]
    strategy: StrategyChoice,
    #[serde(flatten)]
    figures: Metrics,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "hiding")]
    detection_delay: Option<DetectionDelay>,
}

pub fn run(args: &Args) -> Result<()> {
    let project = &args.data.project()?;
    ensure!(args.decisions.is_none() || args.strategy.len() <= 1, "--decisions takes one --strategy");
    let data = &EvaluationData::open(&args.data.options()?, project)?;
    data.missing_records.iter().for_each(|missing_records| note!("{missing_records}"));
    let EvaluationData { runs, prior, recall_target, config, .. } = data;
    let strategies = &match &args.strategy[..] {
        _ if args.baselines => StrategyChoice::usable(runs, prior.is_some()),
        [] => vec![StrategyChoice::Rank(Strategy::Model)],
        chosen => chosen.to_vec(),
    };
    let schedule =
        || if args.as_configured { replay::as_configured(runs, config) } else { replay::every_tenth(runs) };
    let periodic = args.closed_loop.then(schedule);
    let decisions = match &periodic {
        Some(periodic) => {
            let replay = data.replay(strategies.len());
            strategies
                .iter()
                .map(|strategy| replay.closed_loop(*strategy, periodic, |_| {}))
                .collect::<Result<_>>()?
        }
        None => data.replay(1).open_loop(strategies, |_| {})?.0,
    };
    if let Some(path) = &args.decisions {
        write_decisions(path, runs, &decisions[0])?;
    }
    let score = |(strategy, decisions)| scorecard(data, strategy, decisions, periodic.as_deref());
    let cards: Vec<StrategyMetrics> = strategies.iter().copied().zip(&decisions).map(score).collect();
    let scored_runs = runs.len() - data.first;
    if args.format == Format::Json {
        let strategies: serde_json::Map<_, _> =
            cards.iter().map(|card| (card.strategy.to_string(), json!(card))).collect();
        return output::print_json(&json!({
            "runs": runs.len(), "scored_runs": scored_runs, "closed_loop": args.closed_loop, "prior": prior.is_some(),
            "asked": recall_target.goals().map(|(measure, asked)| json!({ "measure": measure, "value": asked })).collect::<Vec<_>>(),
            "strategies": strategies,
        }));
    }
    let mode = if args.closed_loop {
        ", in the closed loop, where a rule break is a repeat of an unseen failure"
    } else {
        ""
    };
    let detection_delay: String = cards
        .iter()
        .filter_map(|card| Some(format!("{} {}\n", card.strategy, card.detection_delay.as_ref()?)))
        .collect();
    output::print(&format!(
        "the last {scored_runs} of {}, with {recall_target} asked{mode}; each recall has its 95% interval\n{}{detection_delay}",
        count(runs.len(), "run"),
        table(&cards),
    ))
}

fn scorecard(
    data: &EvaluationData,
    strategy: StrategyChoice,
    decisions: &TestDecisions,
    periodic: Option<&[bool]>,
) -> StrategyMetrics {
    let Some(periodic) = periodic else {
        return StrategyMetrics { strategy, figures: data.figures(decisions), detection_delay: None };
    };
    let (first, decisions) = (data.first, &decisions[data.first..]);
    StrategyMetrics {
        strategy,
        figures: Metrics::new(&data.labels_between(periodic)[first..], decisions),
        detection_delay: Some(DetectionDelay::new(&data.runs[first..], &data.labels[first..], decisions)),
    }
}

fn table(cards: &[StrategyMetrics]) -> String {
    let share = |figure: Option<f64>| figure.map_or("-".to_owned(), |figure| format!("{figure:.3}"));
    let estimate = |estimate: Option<Estimate>| estimate.map_or("-".to_owned(), Estimate::brief);
    let heading = "strategy broken_runs cost@90 cost@95 recall cost change_recall all_failures rule_breaks";
    let mut lines = vec![heading.split(' ').map(str::to_owned).collect()];
    lines.extend(cards.iter().map(|StrategyMetrics { strategy, figures, .. }| {
        vec![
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
    wording::table(&lines)
}

fn write_decisions(path: &Path, runs: &[Run], decisions: &TestDecisions) -> Result<()> {
    let names: Vec<String> = runs.iter().map(Run::label).collect();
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
