//! All that is known of one suite, and how each new run adds to it.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use shortlist_codec::packed;
use shortlist_core::{ComputedSignals, Run, TestResult};
use shortlist_features::{Candidate, ChangeContext, FeatureExtractor, Renumbering, State, TestId};

use crate::calibration::{BrokenRun, Failure};
use crate::change_risk::ChangeRisk;
use crate::feature_matrix::{FeatureMatrix, nearness};
use crate::ranking::ranker::Ranker;
use crate::ranking::strategy::Strategy;
use crate::run_log::green_commits::GreenCommits;
use crate::run_log::jobs::JobLog;
use crate::run_log::runner_stats::RunnerStats;
use crate::run_log::{RunClassification, RunLog};
use crate::score::RULE_SCORE;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SuiteModel {
    pub state: State,
    #[serde(with = "packed")]
    pub run_log: RunLog,
    /// The first is the default.
    #[serde(with = "packed")]
    pub rankers: Vec<Ranker>,
    pub job_log: JobLog,
    /// By variant.
    pub runner_stats: BTreeMap<Option<String>, RunnerStats>,
    /// Those that its trees were trained with. It needs them, and is blind to any other.
    pub signals: ComputedSignals,
    pub change_risk: Option<ChangeRisk>,
    #[serde(with = "packed")]
    pub green_commits: GreenCommits,
}

/// What a run has to teach.
pub(crate) struct LabeledRun {
    /// Of the run's new failures, then of the passes that were asked for.
    pub matrix: FeatureMatrix,
    pub new_failures: usize,
    /// For each assessed test, the runs that selection had kept it out of.
    pub runs_sat_out: Vec<u32>,
    /// The run is a fair sample of what selection is up against.
    pub calibrates: bool,
    pub retraction: Option<Retraction>,
}

/// Earlier failures that were not their change's fault after all.
pub(crate) struct Retraction {
    outage_began: Vec<u32>,
    earlier_attempts: Vec<u32>,
    passed_now: HashSet<TestId>,
}

impl Retraction {
    pub fn may_cover(&self, step: u32) -> bool {
        self.outage_began.contains(&step) || self.earlier_attempts.contains(&step)
    }

    pub fn covers(&self, step: u32, test: TestId) -> bool {
        self.outage_began.contains(&step)
            || self.earlier_attempts.contains(&step) && self.passed_now.contains(&test)
    }
}

impl SuiteModel {
    pub fn ranker(&self, strategy: Option<Strategy>) -> Option<&Ranker> {
        self.rankers.iter().find(|ranker| strategy.is_none_or(|wanted| wanted == ranker.strategy))
    }

    pub fn feature_matrix(
        &self,
        change_context: ChangeContext<'_>,
        candidates: &[Candidate<'_>],
    ) -> FeatureMatrix {
        let seen = ChangeContext { signals: change_context.signals.and(self.signals), ..change_context };
        FeatureMatrix {
            nearness: nearness(change_context, candidates),
            ..FeatureMatrix::new(&self.state, seen, candidates)
        }
    }

    /// The chance that the change breaks any test. None while too few runs are known.
    pub fn risk_of(&self, change_context: ChangeContext<'_>) -> Option<f64> {
        Some(self.change_risk.as_ref()?.of(&FeatureExtractor::change_row(&self.state, change_context)))
    }

    /// Moves the features and the calibration past a run. The trees stay as they are.
    pub fn update(&mut self, run: &Run) {
        let Some(start) = self.run_log.rejoin(run) else {
            return drop(self.score_then_update(run, |_| false));
        };
        // A slow leg, or a job that GitLab retried. As a run of its own it would clear what the others, or newer code, broke.
        self.green_commits.withdraw_for(run);
        let mut rest = Run { time: run.time.min(start), full: false, ..run.clone() };
        for leg in &mut rest.variant_runs {
            leg.full &= !self.job_log.has(&run.name, run.attempt, Some(&leg.variant), None);
        }
        self.score_then_update(&rest, |_| false);
    }

    /// See [`State::prune`].
    pub fn prune(&mut self) -> Option<Renumbering> {
        let ids = self.state.prune()?;
        self.rankers.iter_mut().for_each(|ranker| ranker.calibration.renumber(&ids));
        Some(ids)
    }

    /// Scores the run's new failures as they stood before it, and only then folds it in.
    pub(crate) fn score_then_update(&mut self, run: &Run, wants_pass: impl Fn(TestId) -> bool) -> LabeledRun {
        let step = self.state.runs();
        let is_new =
            |result: &&TestResult| result.failed() && !self.state.is_failing(&result.test, &run.branch);
        let class = self.run_log.enter(run, step, run.executed().filter(is_new).count());
        let labelled = || run.executed().filter(|_| !class.outage);
        let mut find = self.state.finder();
        let is_wanted =
            move |result: &&TestResult| find(&result.test).is_some_and(&wants_pass) && !result.failed();
        let mut candidates: Vec<Candidate<'_>> = labelled().filter(is_new).map(Candidate::from).collect();
        let new_failures = candidates.len();
        candidates.extend(labelled().filter(is_wanted).map(Candidate::from));
        let matrix = self.feature_matrix(run.into(), &candidates);
        let runs_sat_out = candidates
            .iter()
            .map(|test| self.state.id(test.name).map_or(0, |id| self.state.runs_sat_out(id)))
            .collect();

        self.fold_state(run, class.outage);
        self.job_log.add(run);
        self.green_commits.add(run);
        for (variant, timing) in &run.timings {
            self.runner_stats.entry(variant.clone()).or_default().add_timing(*timing);
        }
        for (variant, cases) in &run.listed_cases {
            self.runner_stats.entry(variant.clone()).or_default().add_listing(*cases);
        }
        if class.calibrates && new_failures > 0 {
            let failed: Vec<TestId> =
                candidates[..new_failures].iter().filter_map(|test| self.state.id(test.name)).collect();
            for ranker in self.rankers.iter_mut().filter(|ranker| ranker.is_fitted()) {
                let untimed = |score: &f64| matrix.expected_seconds[0].is_none() && *score < RULE_SCORE;
                let failure =
                    |(&test, score)| Failure { test, score, untimed_score: Some(score).filter(untimed) };
                let failures = failed.iter().zip(ranker.scores(&matrix)).map(failure).collect();
                ranker.calibration.add(BrokenRun { step, time: run.time.as_second(), failures });
            }
        }
        let has_untimed = self.rankers.iter().any(|ranker| ranker.calibration.has_untimed());
        if let Some(seconds) = has_untimed.then(|| self.state.expected_seconds()).flatten() {
            for Ranker { strategy, calibration, .. } in &mut self.rankers {
                calibration.retime(|test| strategy.cost_of(seconds(Some(test))));
            }
        }
        LabeledRun {
            matrix,
            new_failures,
            runs_sat_out,
            calibrates: class.calibrates,
            retraction: self.retract(run, class),
        }
    }

    fn fold_state(&mut self, run: &Run, is_outage: bool) {
        if is_outage {
            return self.state.fold_outage(run);
        }
        let (step, suspects) = (self.state.runs(), self.run_log.suspects());
        if suspects.first().is_none_or(|first| *first == step) {
            self.state.drop_checkpoint();
        }
        if suspects.last() == Some(&step) {
            self.state.checkpoint(run);
        }
        self.state.update(run);
    }

    fn retract(
        &mut self,
        run: &Run,
        RunClassification { outage_began, earlier_attempts, .. }: RunClassification,
    ) -> Option<Retraction> {
        if outage_began.is_empty() && earlier_attempts.is_empty() {
            return None;
        }
        let passed_now =
            run.executed().filter(|result| !result.failed()).filter_map(|result| self.state.id(&result.test));
        let retraction = Retraction { outage_began, earlier_attempts, passed_now: passed_now.collect() };
        for ranker in &mut self.rankers {
            ranker.calibration.retract(|step, test| retraction.covers(step, test));
        }
        Some(retraction)
    }
}
