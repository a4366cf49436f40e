//! Walks through a history as if selection had been on, deciding each run before seeing its results.

use anyhow::Result;
use indicatif::ProgressBar;
use shortlist_core::{Extent, PlanRecord, Rule, Run, SkippedTest, TestResult, Verdict};
use shortlist_features::Candidate;
use shortlist_models::cut::{self, Cut};
use shortlist_models::metrics::TestDecision;
use shortlist_models::{
    Affected, FeatureMatrix, Learner, Prior, REQUIRED_SCORE, Ranker, RecallTarget, Strategy,
    StrategyChoice, SuiteModel,
};
use shortlist_project::config::{Config, SinceFullRun};
use shortlist_selection::rules::{self, Caller, Facts, FullRunClock};

/// One list for each run, with one decision for each test that ran in it.
pub type TestDecisions = Vec<Vec<TestDecision>>;

/// For each run, whether it is a periodic full one, when every tenth is.
pub fn every_tenth(runs: &[Run]) -> Vec<bool> {
    (0..runs.len()).map(|step| step.is_multiple_of(10)).collect()
}

/// For each run, whether the rules make it a periodic full one under this configuration.
pub fn as_configured(runs: &[Run], config: &Config) -> Vec<bool> {
    let mut is_full = Vec::with_capacity(runs.len());
    let mut last_full: Option<usize> = None;
    for (step, run) in runs.iter().enumerate() {
        let since_last = last_full.map(|last| SinceFullRun {
            seconds: run.time.as_second() - runs[last].time.as_second(),
            runs: step - last - 1,
        });
        // Unknown changes on one branch would all be sampled alike, so each run's name stands in for the branch.
        let branch = if run.change.is_empty() { &run.name } else { &run.branch };
        let facts = Facts {
            full_run_clocks: vec![FullRunClock { variant: None, since_last }],
            ..Facts::of_push(config, run.time, branch, &run.change)
        };
        is_full.push(rules::first_that_applies(Caller::Replay, &facts).is_some());
        if is_full[step] {
            last_full = Some(step);
        }
    }
    is_full
}

/// A history to walk through, and what to select for.
pub struct Replay<'a> {
    /// Oldest first.
    pub runs: &'a [Run],
    /// It must not have been trained on these runs.
    pub prior: Option<&'a Prior>,
    /// Where the rankings are cut.
    pub recall_target: RecallTarget,
    /// Moves by one for each run.
    pub bar: ProgressBar,
}

/// A run as the first strategy has just decided it.
pub struct Step<'a> {
    /// The run's place in the history.
    pub index: usize,
    /// The run, with all its results.
    pub run: &'a Run,
    /// The model as it stood before the run.
    pub model: &'a SuiteModel,
    /// The features of the tests that ran.
    pub matrix: &'a FeatureMatrix,
    /// The lowest score that ran, unless everything did.
    pub cutoff: Option<f64>,
    /// One for each test that ran.
    pub decisions: &'a [TestDecision],
}

impl Replay<'_> {
    /// Each choice's decisions, had it seen every outcome afterwards, and the model at the end.
    pub fn open_loop(
        &self,
        choices: &[StrategyChoice],
        mut watch: impl FnMut(&Step<'_>),
    ) -> Result<(Vec<TestDecisions>, SuiteModel)> {
        let mut decisions = vec![TestDecisions::new(); choices.len()];
        let mut deciders =
            Vec::from_iter(choices.iter().map(|choice| Decider::new(*choice, self.recall_target)));
        let mut learner = self.learner(choices);
        learner.walk(self.runs, |model, index| {
            let run = &self.runs[index];
            let matrix = &feature_matrix(model, run)?;
            for (place, decider) in deciders.iter_mut().enumerate() {
                let (of_run, cutoff) = decider.decide(model, run, matrix);
                if place == 0 {
                    watch(&Step { index, run, model, matrix, cutoff, decisions: &of_run });
                }
                decisions[place].push(of_run);
            }
            self.bar.inc(1);
            anyhow::Ok(None)
        })?;
        Ok((decisions, learner.into_model()))
    }

    /// A choice's decisions, had it seen only the outcomes of the tests that it ran.
    ///
    /// `periodic` says for each run whether it is a periodic full one.
    pub fn closed_loop(
        &self,
        choice: StrategyChoice,
        periodic: &[bool],
        mut watch: impl FnMut(&Step<'_>),
    ) -> Result<TestDecisions> {
        let mut decisions = TestDecisions::new();
        let mut decider = Decider::new(choice, self.recall_target);
        self.learner(&[choice]).walk(self.runs, |model, index| {
            let run = &self.runs[index];
            let matrix = &feature_matrix(model, run)?;
            let (mut of_run, mut cutoff) = decider.decide(model, run, matrix);
            if periodic[index] {
                cutoff = None;
                for decision in &mut of_run {
                    decision.selected = true;
                }
            }
            watch(&Step { index, run, model, matrix, cutoff, decisions: &of_run });
            let seen = if cutoff.is_some() { Some(selected_part(run, &of_run)) } else { None };
            decisions.push(of_run);
            self.bar.inc(1);
            anyhow::Ok(seen)
        })?;
        Ok(decisions)
    }

    fn learner(&self, choices: &[StrategyChoice]) -> Learner<'_> {
        let strategies: Vec<Strategy> = choices.iter().filter_map(|choice| choice.strategy()).collect();
        Learner::new(&strategies, self.prior)
    }
}

/// Decides one run after another by one policy.
enum Decider {
    Recall(Strategy, RecallTarget),
    Affected(Affected),
}

impl Decider {
    fn new(choice: StrategyChoice, recall_target: RecallTarget) -> Self {
        match choice {
            StrategyChoice::Rank(strategy) => Self::Recall(strategy, recall_target),
            StrategyChoice::Affected(affected) => Self::Affected(affected),
        }
    }

    /// One decision for each test that ran, and the cutoff, unless everything runs.
    fn decide(
        &mut self,
        model: &SuiteModel,
        run: &Run,
        matrix: &FeatureMatrix,
    ) -> (Vec<TestDecision>, Option<f64>) {
        match self {
            Self::Recall(strategy, recall_target) => {
                let Some(ranker) = model.ranker(Some(*strategy)) else { return (Vec::new(), None) };
                let cut = ranker.cut(*recall_target);
                (decide(ranker, matrix, cut), cut.cutoff())
            }
            Self::Affected(affected) => {
                let scored = cut::scored(matrix, &affected.scores(matrix));
                // A replay selects from the first broken run on, as it does under a recall target at the earliest.
                let has_started = model.state.broken_runs() > 0;
                let decision = |(index, result): (usize, &TestResult)| {
                    let reason = scored[index]
                        .required
                        .unwrap_or_else(|| affected.reason(matrix, index, &result.into()));
                    TestDecision { score: scored[index].score, selected: reason.runs() || !has_started }
                };
                (run.executed().enumerate().map(decision).collect(), has_started.then_some(Affected::CUTOFF))
            }
        }
    }
}



/// The features of the tests that ran in a run, as they stood before it.
pub fn feature_matrix(model: &SuiteModel, run: &Run) -> shortlist_models::Result<FeatureMatrix> {
    model.feature_matrix(run.into(), &run.executed().map(Candidate::from).collect::<Vec<_>>())
}

/// Scores the tests and cuts the ranking. Until the ranker has trees, every test counts as one that must run.
pub fn decide(ranker: &Ranker, matrix: &FeatureMatrix, cut: Cut) -> Vec<TestDecision> {
    let mut scores = ranker.scores(matrix);
    if !ranker.is_fitted() {
        scores.fill(REQUIRED_SCORE);
    }
    cut_scores(matrix, &scores, cut)
}

/// Cuts a ranking, with no `min_tests`.
///
/// Which tests are the top few depends on which tests the run holds. A broken build stops early, so that would
/// leak its outcome.
pub fn cut_scores(matrix: &FeatureMatrix, scores: &[f64], cut: Cut) -> Vec<TestDecision> {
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
    let mut skipped = run.skipped_tests().to_vec();
    for (result, decision) in run.executed().zip(decisions).filter(|(_, decision)| !decision.selected) {
        let TestResult { distance, reach, .. } = *result;
        skipped.push(SkippedTest { test: result.test.clone(), score: decision.score, distance, reach });
    }
    skipped.sort_by(|a, b| a.test.cmp(&b.test));
    let selective = !skipped.is_empty();
    let results: Vec<TestResult> = selected.map(|(result, _)| result.clone()).collect();
    let mut variant_runs = run.variant_runs.clone();
    for variant_run in &mut variant_runs {
        variant_run
            .results
            .retain(|own| results.binary_search_by(|result| result.test.cmp(&own.test)).is_ok());
        variant_run.full &= !selective;
    }
    let extent = if selective {
        Extent::Selective
    } else if run.is_full() {
        Extent::FullByScore
    } else {
        Extent::CutShort
    };
    let verdict = if selective { Verdict::Subset } else { Verdict::All };
    let plan =
        PlanRecord { verdict, rule: Rule::Recall, reason: String::new(), cutoff: None, skipped, observation: None };
    Run { results, variant_runs, extent, plan: Some(plan), completed_plan: true, after_review: false, ..run.clone() }
}
