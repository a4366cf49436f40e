//! Walks through a history as if selection had been on, deciding each run before seeing its results.

use anyhow::Result;
use indicatif::ProgressBar;
use shortlist_core::{Run, TestResult};
use shortlist_features::Candidate;
use shortlist_models::cut::Cut;
use shortlist_models::metrics::TestDecision;
use shortlist_models::{
    Calibration, FeatureMatrix, Learner, Prior, RULE_SCORE, Ranker, RecallTarget, Strategy, SuiteModel, cut,
};
use shortlist_project::config::Config;

/// One list for each run, with one decision for each test that ran in it.
pub type TestDecisions = Vec<Vec<TestDecision>>;

/// For each run, whether it is a periodic full one.
pub fn every_tenth(runs: &[Run]) -> Vec<bool> {
    (0..runs.len()).map(|step| step.is_multiple_of(10)).collect()
}

/// As [`every_tenth`], by the configuration's clocks and sample.
pub fn as_configured(runs: &[Run], config: &Config) -> Vec<bool> {
    let mut last: Option<(i64, usize)> = None;
    let is_full = |(step, run): (usize, &Run)| {
        let now = run.time.as_second();
        // Unknown changes would all draw the same lot.
        let name = if run.change.is_empty() { &run.name } else { &run.branch };
        let since = last.map(|(time, full_step)| (now - time, step - full_step - 1));
        let is_full = config.full_run_due(since).is_some() || config.samples(name, &run.change);
        last = if is_full { Some((now, step)) } else { last };
        is_full
    };
    runs.iter().enumerate().map(is_full).collect()
}

pub struct Replay<'a> {
    pub runs: &'a [Run],
    pub prior: Option<&'a Prior>,
    pub recall_target: RecallTarget,
    /// Moves by one for each run.
    pub bar: ProgressBar,
}

/// A run as the first strategy has just decided it.
pub struct Step<'a> {
    pub index: usize,
    pub run: &'a Run,
    pub model: &'a SuiteModel,
    pub matrix: &'a FeatureMatrix,
    pub cut: Cut,
    pub decisions: &'a [TestDecision],
}

impl Replay<'_> {
    /// Each strategy's decisions, had it seen every outcome afterwards, and the model at the end.
    pub fn open_loop(
        &self,
        strategies: &[Strategy],
        mut watch: impl FnMut(&Step<'_>),
    ) -> Result<(Vec<TestDecisions>, SuiteModel)> {
        let mut decisions = vec![TestDecisions::new(); strategies.len()];
        let mut cutters = vec![Cutter::new(self.recall_target); strategies.len()];
        let mut learner = Learner::new(strategies, self.prior);
        learner.try_walk(self.runs, |model, index| {
            let run = &self.runs[index];
            let matrix = &feature_matrix(model, run)?;
            for ((ranker, decisions), cutter) in model.rankers.iter().zip(&mut decisions).zip(&mut cutters) {
                decisions.push(decide(ranker, matrix, cutter.cut(ranker, model)));
            }
            watch(&Step { index, run, model, matrix, cut: cutters[0].cut, decisions: &decisions[0][index] });
            self.bar.inc(1);
            anyhow::Ok(None)
        })?;
        Ok((decisions, learner.into_model()))
    }

    /// A strategy's decisions, had it seen only the outcomes of the tests that it ran.
    pub fn closed_loop(
        &self,
        strategy: Strategy,
        periodic: &[bool],
        mut watch: impl FnMut(&Step<'_>),
    ) -> Result<TestDecisions> {
        let (mut decisions, mut cutter) = (TestDecisions::new(), Cutter::new(self.recall_target));
        Learner::new(&[strategy], self.prior).try_walk(self.runs, |model, index| {
            let run = &self.runs[index];
            let (ranker, matrix) = (&model.rankers[0], &feature_matrix(model, run)?);
            let cut = if periodic[index] { Cut::Everything } else { cutter.cut(ranker, model) };
            let of_run = decide(ranker, matrix, cut);
            watch(&Step { index, run, model, matrix, cut, decisions: &of_run });
            let seen = (cut != Cut::Everything).then(|| selected_part(run, &of_run));
            decisions.push(of_run);
            self.bar.inc(1);
            anyhow::Ok(seen)
        })?;
        Ok(decisions)
    }
}

/// Most runs leave the calibration as it was, so the cut for a promise is worked out only when that moves.
#[derive(Clone)]
pub struct Cutter {
    recall_target: RecallTarget,
    basis: (Calibration, bool),
    cut: Cut,
}

impl Cutter {
    pub fn new(recall_target: RecallTarget) -> Self {
        Self { recall_target, basis: Default::default(), cut: Cut::Everything }
    }

    pub fn cut(&mut self, ranker: &Ranker, model: &SuiteModel) -> Cut {
        let is_selecting = model.run_log.is_selecting();
        if self.basis.1 != is_selecting || self.basis.0 != ranker.calibration {
            self.basis = (ranker.calibration.clone(), is_selecting);
            self.cut = ranker.cut(self.recall_target, &model.run_log);
        }
        self.cut
    }
}

pub fn feature_matrix(model: &SuiteModel, run: &Run) -> shortlist_models::Result<FeatureMatrix> {
    model.feature_matrix(run.into(), &run.executed().map(Candidate::from).collect::<Vec<_>>())
}

pub fn decide(ranker: &Ranker, matrix: &FeatureMatrix, cut: Cut) -> Vec<TestDecision> {
    let mut scores = ranker.scores(matrix);
    if !ranker.is_fitted() {
        scores.fill(RULE_SCORE);
    }
    cut_scores(matrix, &scores, cut)
}

pub fn cut_scores(matrix: &FeatureMatrix, scores: &[f64], cut: Cut) -> Vec<TestDecision> {
    // No top few: they depend on which tests the run holds, and a broken build stops early.
    let reasons = cut::select(&cut::scored(matrix, scores), cut, 0);
    scores
        .iter()
        .zip(reasons)
        .map(|(score, reason)| TestDecision { score: *score, selected: reason.runs() })
        .collect()
}

/// The run as it would have been recorded under a cutoff.
pub fn selected_part(run: &Run, decisions: &[TestDecision]) -> Run {
    let selected = run.executed().zip(decisions).filter(|(_, decision)| decision.selected);
    let selective = decisions.iter().any(|decision| !decision.selected);
    let results: Vec<TestResult> = selected.map(|(result, _)| result.clone()).collect();
    let mut variant_runs = run.variant_runs.clone();
    for leg in &mut variant_runs {
        leg.results.retain(|own| results.binary_search_by(|result| result.test.cmp(&own.test)).is_ok());
        leg.full &= !selective;
    }
    Run {
        results,
        variant_runs,
        full: run.full && !selective,
        selective,
        completed_plan: true,
        full_because_risky: !selective,
        ..run.clone()
    }
}
