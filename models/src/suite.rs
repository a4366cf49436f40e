//! All that is known of one suite, and how each new run adds to it.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use shortlist_datasets::{OwnGraphs, Run, TestResult, packed};
use shortlist_features::{Candidate, Occasion, Renumbering, State, TestId, View};

use crate::assessment::nearness;
use crate::calibration::{BrokenRun, Failure};
use crate::ledger::Ruling;
use crate::{Assessment, ChangeRisk, Habits, Ledger, Passes, RULE_SCORE, Ranker, Roll, Strategy};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SuiteModel {
    pub state: State,
    #[serde(with = "packed")]
    pub ledger: Ledger,
    /// The first is the default.
    #[serde(with = "packed")]
    pub rankers: Vec<Ranker>,
    pub roll: Roll,
    /// By variant.
    pub habits: BTreeMap<Option<String>, Habits>,
    /// Those that its trees were trained with. It needs them, and is blind to any other.
    pub own_graphs: OwnGraphs,
    pub change_risk: Option<ChangeRisk>,
    #[serde(with = "packed")]
    pub passes: Passes,
}

/// What a run has to teach.
pub(crate) struct Lesson {
    /// Of the run's new failures, then of the passes that were asked for.
    pub assessment: Assessment,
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

    pub fn assess(&self, occasion: Occasion<'_>, candidates: &[Candidate<'_>]) -> Assessment {
        let seen = Occasion { own_graphs: occasion.own_graphs.and(self.own_graphs), ..occasion };
        Assessment {
            nearness: nearness(occasion, candidates),
            ..Assessment::new(&self.state, seen, candidates)
        }
    }

    /// The chance that the change breaks any test. None while too few runs are known.
    pub fn risk_of(&self, occasion: Occasion<'_>) -> Option<f64> {
        Some(self.change_risk.as_ref()?.of(&View::change_row(&self.state, occasion)))
    }

    /// Moves the features and the calibration past a run. The trees stay as they are.
    pub fn fold(&mut self, run: &Run) {
        let Some(start) = self.ledger.rejoin(run) else { return drop(self.study(run, |_| false)) };
        // A slow leg, or a job that GitLab retried. As a run of its own it would clear what the others, or newer code, broke.
        self.passes.withdraw_for(run);
        let mut rest = Run { time: run.time.min(start), full: false, ..run.clone() };
        for leg in &mut rest.legs {
            leg.full &= !self.roll.has(&run.name, run.attempt, Some(&leg.variant), None);
        }
        self.study(&rest, |_| false);
    }

    /// See [`State::forget_what_is_gone`].
    pub fn forget_what_is_gone(&mut self) -> Option<Renumbering> {
        let ids = self.state.forget_what_is_gone()?;
        self.rankers.iter_mut().for_each(|ranker| ranker.calibration.renumber(&ids));
        Some(ids)
    }

    /// Scores the run's new failures as they stood before it, and only then folds it in.
    pub(crate) fn study(&mut self, run: &Run, wants_pass: impl Fn(TestId) -> bool) -> Lesson {
        let step = self.state.runs();
        let is_new =
            |result: &&TestResult| result.failed() && !self.state.is_failing(&result.test, &run.branch);
        let ruling = self.ledger.enter(run, step, run.executed().filter(is_new).count());
        let labelled = || run.executed().filter(|_| !ruling.outage);
        let mut find = self.state.finder();
        let is_wanted =
            move |result: &&TestResult| find(&result.test).is_some_and(&wants_pass) && !result.failed();
        let mut candidates: Vec<Candidate<'_>> = labelled().filter(is_new).map(Candidate::from).collect();
        let new_failures = candidates.len();
        candidates.extend(labelled().filter(is_wanted).map(Candidate::from));
        let assessment = self.assess(run.into(), &candidates);
        let runs_sat_out = candidates
            .iter()
            .map(|test| self.state.id(test.name).map_or(0, |id| self.state.runs_sat_out(id)))
            .collect();

        self.fold_state(run, ruling.outage);
        self.roll.add(run);
        self.passes.add(run);
        for (variant, timing) in &run.timings {
            self.habits.entry(variant.clone()).or_default().add_timing(*timing);
        }
        for (variant, cases) in &run.listed_cases {
            self.habits.entry(variant.clone()).or_default().add_listing(*cases);
        }
        if ruling.calibrates && new_failures > 0 {
            let failed: Vec<TestId> =
                candidates[..new_failures].iter().filter_map(|test| self.state.id(test.name)).collect();
            for ranker in self.rankers.iter_mut().filter(|ranker| ranker.is_fitted()) {
                let untimed = |score: &f64| assessment.expected_seconds[0].is_none() && *score < RULE_SCORE;
                let failure =
                    |(&test, score)| Failure { test, score, untimed_score: Some(score).filter(untimed) };
                let failures = failed.iter().zip(ranker.scores(&assessment)).map(failure).collect();
                ranker.calibration.add(BrokenRun { step, time: run.time.as_second(), failures });
            }
        }
        let has_untimed = self.rankers.iter().any(|ranker| ranker.calibration.has_untimed());
        if let Some(seconds) = has_untimed.then(|| self.state.expected_seconds()).flatten() {
            for Ranker { strategy, calibration, .. } in &mut self.rankers {
                calibration.retime(|test| strategy.cost_of(seconds(Some(test))));
            }
        }
        Lesson {
            assessment,
            new_failures,
            runs_sat_out,
            calibrates: ruling.calibrates,
            retraction: self.retract(run, ruling),
        }
    }

    fn fold_state(&mut self, run: &Run, is_outage: bool) {
        if is_outage {
            return self.state.fold_outage(run);
        }
        let (step, suspects) = (self.state.runs(), self.ledger.suspects());
        if suspects.first().is_none_or(|first| *first == step) {
            self.state.acquit();
        }
        if suspects.last() == Some(&step) {
            self.state.suspect(run);
        }
        self.state.fold(run);
    }

    fn retract(
        &mut self,
        run: &Run,
        Ruling { outage_began, earlier_attempts, .. }: Ruling,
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
