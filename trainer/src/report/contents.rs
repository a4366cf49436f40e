//! Gathers all that the report holds.

use std::collections::VecDeque;
use std::ops::Range;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use shortlist_core::DEFAULT_SUITE;
use shortlist_models::Strategy;
use shortlist_models::metrics::Metrics;
use shortlist_models::metrics::apfd::Apfd;
use shortlist_project::Project;

use crate::evaluate::advice::{Advice, Prices};
use crate::evaluate::curve::{Curve, CurveAnalysis};
use crate::evaluate::efficiency::{Approach, IndexWeights};
use crate::evaluate::error_analysis::{Importance, Miss, RiskBand};
use crate::evaluate::production::Production;
use crate::evaluate::replay::TestDecisions;
use crate::evaluate::test_records::TestRecord;
use crate::evaluate::{EvaluationData, curve, efficiency, test_records};
use crate::minimize::CoverageMatrix;

const TESTS_LISTED: usize = 10;

pub struct ReportOptions {
    pub title: String,
    /// The flags with which `evaluate` replays the same history.
    pub flags: String,
    pub strategy: Strategy,
    pub prices: Prices,
    pub window: Range<Timestamp>,
    pub coverage: Option<CoverageMatrix>,
    pub weights: IndexWeights,
}

#[derive(Serialize)]
pub struct Report {
    title: String,
    suite: String,
    strategy: String,
    flags: String,
    /// The heading in `shortlist.toml` under which the recall goes, if it has one.
    config_table: Option<String>,
    has_budget: bool,
    pub(super) runs: usize,
    prior: bool,
    #[serde(flatten)]
    pub(super) curve: Curve,
    prices: Prices,
    pub(super) recommendation: Option<Advice>,
    /// None where no run has a plan.
    pub(super) production: Option<Production>,
    strategies: Vec<StrategyResult>,
    weights: IndexWeights,
    efficiency: Vec<Approach>,
    calibration: Vec<RiskBand>,
    importance: Vec<Importance>,
    flakiest: Vec<TestRecord>,
    slowest: Vec<TestRecord>,
    missed: usize,
    misses: VecDeque<Miss>,
}

#[derive(Serialize)]
struct StrategyResult {
    strategy: String,
    #[serde(flatten)]
    figures: Metrics,
    order: Option<Apfd>,
}

impl Report {
    pub fn new(data: &EvaluationData, request: ReportOptions, project: &Project) -> Result<Self> {
        let EvaluationData { suite, runs, labels, first, .. } = data;
        let mut strategies = Strategy::usable(runs, data.prior.is_some());
        strategies.retain(|strategy| *strategy != request.strategy);
        strategies.insert(0, request.strategy);
        let CurveAnalysis { curve, error_analysis, decisions } = curve::survey(data, &strategies, |_| {})?;
        let result = |(strategy, decisions): (&Strategy, &TestDecisions)| StrategyResult {
            strategy: strategy.to_string(),
            figures: data.figures(decisions),
            order: Apfd::mean(&labels[*first..], &decisions[*first..]),
        };
        let has_table = suite != DEFAULT_SUITE && project.suites.declared().any(|(name, _)| name == suite);
        let records = test_records::of(runs);
        let last_full_run = runs.iter().rposition(|run| run.full).unwrap_or(0);
        let compare = |matrix| efficiency::compare(data, &decisions[0], matrix, request.weights);
        Ok(Self {
            suite: suite.clone(),
            strategy: request.strategy.to_string(),
            config_table: has_table.then(|| format!("[suite.{}]", toml_key(suite))),
            has_budget: data.config.budget.is_some(),
            runs: runs.len(),
            prior: data.prior.is_some(),
            prices: request.prices,
            recommendation: Advice::new(&curve, request.prices)?,
            curve,
            production: (runs.iter().any(|run| run.plan.is_some()))
                .then(|| Production::new(runs, &request.window, project.repo())),
            strategies: strategies.iter().zip(&decisions).map(result).collect(),
            weights: request.weights,
            efficiency: request.coverage.as_ref().map(compare).unwrap_or_default(),
            calibration: error_analysis.risk_bands(),
            importance: error_analysis.importance(),
            flakiest: test_records::flakiest(&records, TESTS_LISTED),
            slowest: test_records::slowest(&records, last_full_run, TESTS_LISTED),
            missed: error_analysis.missed,
            misses: error_analysis.misses,
            title: request.title,
            flags: request.flags,
        })
    }
}

fn toml_key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_bare { name.to_owned() } else { serde_json::Value::from(name).to_string() }
}
