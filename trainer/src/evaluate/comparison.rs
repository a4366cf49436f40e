//! Replays several strategies and sets their metrics side by side, as `evaluate` prints them.

use std::iter::repeat_n;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use shortlist_core::wording::count;
use shortlist_core::{Run, wording};
use shortlist_models::metrics::Metrics;
use shortlist_models::{Estimate, StrategyChoice};
use shortlist_selection::RunRules;

use super::EvaluationData;
use super::detection_delay::DetectionDelay;
use super::replay::TestDecisions;
use crate::history::tables::frame::{self, Cells};

/// The decisions and the metrics of each strategy on one history.
pub struct Comparison<'a> {
    data: &'a EvaluationData,
    is_closed_loop: bool,
    decisions: Vec<TestDecisions>,
    metrics: Vec<StrategyMetrics>,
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

impl<'a> Comparison<'a> {
    /// Replays one or more strategies. With `rules`, which has one item for each run, the loop is closed.
    pub fn new(
        data: &'a EvaluationData,
        strategies: &[StrategyChoice],
        rules: Option<&[RunRules]>,
    ) -> Result<Self> {
        let decisions: Vec<TestDecisions> = match rules {
            Some(rules) => {
                let replay = data.replay(strategies.len());
                strategies
                    .iter()
                    .map(|strategy| replay.closed_loop(*strategy, rules, |_| {}))
                    .collect::<Result<_>>()?
            }
            None => data.replay(1).open_loop(strategies, |_| {})?.0,
        };
        let metrics = strategies
            .iter()
            .zip(&decisions)
            .map(|(strategy, decisions)| measure(data, *strategy, decisions, rules))
            .collect();
        Ok(Self { data, is_closed_loop: rules.is_some(), decisions, metrics })
    }

    /// What `--format json` prints.
    pub fn to_json(&self) -> serde_json::Value {
        let EvaluationData { runs, first, prior, recall_target, .. } = self.data;
        let strategies: serde_json::Map<_, _> =
            self.metrics.iter().map(|metrics| (metrics.strategy.to_string(), json!(metrics))).collect();
        let asked: Vec<_> = recall_target
            .goals()
            .map(|(measure, asked)| json!({ "measure": measure, "value": asked }))
            .collect();
        json!({
            "runs": runs.len(),
            "scored_runs": runs.len() - first,
            "closed_loop": self.is_closed_loop,
            "prior": prior.is_some(),
            "asked": asked,
            "strategies": strategies,
        })
    }

    /// A table with a row for each strategy, and then the detection delays of a closed loop.
    pub fn to_text(&self) -> String {
        let EvaluationData { runs, first, recall_target, .. } = self.data;
        let mode = if self.is_closed_loop {
            ", in the closed loop, where a rule break is a repeat of an unseen failure"
        } else {
            ""
        };
        let delays: String = self
            .metrics
            .iter()
            .filter_map(|metrics| {
                Some(format!("{} {}\n", metrics.strategy, metrics.detection_delay.as_ref()?))
            })
            .collect();
        format!(
            "the last {} of {}, with {recall_target} asked{mode}; each recall has its 95% interval\n{}{delays}",
            runs.len() - first,
            count(runs.len(), "run"),
            table(&self.metrics),
        )
    }

    /// Writes the first strategy's decisions as a table, with a row for each result.
    pub fn write_decisions(&self, path: &Path) -> Result<()> {
        let decisions = &self.decisions[0];
        let labels: Vec<String> = self.data.runs.iter().map(Run::label).collect();
        let runs = labels
            .iter()
            .zip(decisions)
            .flat_map(|(label, of_run)| repeat_n(Some(label.as_str()), of_run.len()));
        let tests = self.data.runs.iter().flat_map(Run::executed).map(|result| Some(&*result.test));
        let rows = || decisions.iter().flatten();
        let columns = vec![
            ("run", Cells::Text(runs.collect())),
            ("test", Cells::Text(tests.collect())),
            ("score", Cells::Numbers(rows().map(|decision| Some(decision.score)).collect())),
            ("selected", Cells::Flags(rows().map(|decision| decision.selected).collect())),
        ];
        frame::write(path, columns)
    }
}

fn measure(
    data: &EvaluationData,
    strategy: StrategyChoice,
    decisions: &TestDecisions,
    rules: Option<&[RunRules]>,
) -> StrategyMetrics {
    let Some(rules) = rules else {
        return StrategyMetrics { strategy, figures: data.figures(decisions), detection_delay: None };
    };
    let first = data.first;
    let decisions = &decisions[first..];
    StrategyMetrics {
        strategy,
        figures: Metrics::new(&data.labels_between(rules)[first..], decisions),
        detection_delay: Some(DetectionDelay::new(&data.runs[first..], &data.labels[first..], decisions)),
    }
}

fn table(metrics: &[StrategyMetrics]) -> String {
    let share = |figure: Option<f64>| figure.map_or("-".to_owned(), |figure| format!("{figure:.3}"));
    let estimate = |estimate: Option<Estimate>| estimate.map_or("-".to_owned(), Estimate::brief);
    let heading = "strategy broken_runs cost@90 cost@95 recall cost change_recall all_failures rule_breaks";
    let mut lines = vec![heading.split(' ').map(str::to_owned).collect()];
    lines.extend(metrics.iter().map(|StrategyMetrics { strategy, figures, .. }| {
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
