//! Sets the cutoff for a recall target, from the scores that past failures had before they were known.
//!
//! The constants that steer the cutoff were chosen by hand. The tests below and the simulated teams in
//! `trainer/tests/pipeline.rs` check the recall that they deliver.

pub mod estimate;
mod levels;
pub mod recall_target;

use std::ops::Range;

use estimate::Estimate;
use recall_target::{Measure, ROUNDING_TOLERANCE, Recall, RecallTarget};
use serde::{Deserialize, Serialize};
use shortlist_features::{Renumbering, TestId};

use crate::score::REQUIRED_SCORE;

/// This many broken runs are kept, which is enough for the highest recall that can be asked.
const BROKEN_RUNS_KEPT: usize = 5_000;
/// The misses of this many of the latest broken runs steer the allowed miss rate.
const STEERING_RUNS: usize = 200;
/// Each miss beyond the target takes this share off the allowed rate. The miss itself has already
/// lowered the cutoff, so this is the gentler of the two.
const TIGHTENING: f64 = 0.25;
/// Each miss that the target allowed and that did not come adds this share to it.
const LOOSENING: f64 = 0.5;
/// Steering multiplies the allowed miss rate by at least this.
const MIN_STEERING: f64 = 0.2;
/// Steering multiplies the allowed miss rate by at most this.
const MAX_STEERING: f64 = 2.0;
/// The latest runs alone may miss this many times the allowed rate, and no more.
const RECENT_SLACK: f64 = 1.5;
/// The latest runs are at least this many.
const MIN_RECENT_RUNS: usize = 40;
/// They are also enough for the target to allow this many misses among them.
const MIN_RECENT_MISSES: f64 = 2.0;
/// While selection is on, the cutoff is multiplied by at least this, for most misses go unseen and cannot steer it.
///
/// It was tuned on the closed-loop replay of the benchmark histories at a recall target of 95%. There it raised
/// the pooled recall from 0.93 to 0.943, for 0.03 more of the cost.
const LOWEST_MARGIN_FACTOR: f64 = 0.85;
/// The margin is this many times the allowed miss rate, since a higher recall rests on more broken runs.
///
/// It gives [`LOWEST_MARGIN_FACTOR`] at a recall target of 95%.
const MARGIN_PER_MISS_RATE: f64 = 3.0;

/// A full run in which at least one test newly failed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BrokenRun {
    /// How many runs the model had ingested before it.
    pub step: u32,
    /// When it began, in Unix seconds.
    pub time: i64,
    /// The new failures, each with its score from trees that never saw this run.
    pub failures: Vec<Failure>,
}

/// One new failure of a broken run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Failure {
    /// The test that failed.
    pub test: TestId,
    /// The score that the test had before the run.
    pub score: f64,
    /// The score before division by a duration, if it was given while the suite had no durations.
    pub untimed_score: Option<f64>,
}

impl BrokenRun {
    /// The scores that the measure counts, each with its share of the run.
    fn shares(&self, measure: Measure) -> Vec<(f64, f64)> {
        let scores = self.failures.iter().map(|failure| failure.score);
        match measure {
            Measure::Recall => scores.map(|score| (score, 1.0 / self.failures.len() as f64)).collect(),
            Measure::ChangeRecall => vec![(scores.fold(0.0, f64::max), 1.0)],
        }
    }
}

/// The scores that one ranker gave to the failures of the latest broken runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calibration {
    /// The runs, in the order in which they were ingested.
    pub(crate) broken_runs: Vec<BrokenRun>,
}

/// How one goal of a recall target is met.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cutoff {
    /// How the goal counts what is caught.
    pub measure: Measure,
    /// The recall that the goal asks for.
    pub asked: Recall,
    /// The lowest score that must run.
    pub score: f64,
    /// What this rule caught of the latest broken runs, each time knowing only those before.
    pub delivered: Option<Estimate>,
    /// Whether recent misses have made the cutoff lower than the whole history alone would set it.
    pub widened: bool,
}

/// The cutoffs of one recall level, as they were steered through the latest broken runs.
struct Steered {
    level: Recall,
    /// The cutoff before each of those runs.
    earlier: Vec<f64>,
    /// The cutoff now.
    score: f64,
    /// The cutoff now, with the margin that it has while selection is on.
    score_with_margin: f64,
    /// What the earlier cutoffs caught.
    delivered: Option<Estimate>,
}

impl Calibration {
    /// How many broken runs it holds.
    pub fn broken_runs(&self) -> usize {
        self.broken_runs.len()
    }

    /// When each broken run began, in Unix seconds.
    pub fn times(&self) -> impl Iterator<Item = i64> {
        self.broken_runs.iter().map(|run| run.time)
    }

    /// One cutoff for each goal, or `None` while too few runs have broken.
    pub fn cutoffs(&self, recall_target: RecallTarget) -> Option<Vec<Cutoff>> {
        if self.broken_runs.len() < recall_target.broken_runs_needed() {
            return None;
        }
        let cutoff = |(measure, asked)| {
            let failures = Failures::new(&self.broken_runs, measure);
            let Steered { level, score, delivered, .. } = self.steer_to(&failures, measure, asked);
            let unsteered =
                failures.cutoff(0..self.broken_runs.len(), (1.0 - TIGHTENING) * (1.0 - level.get()));
            Cutoff { measure, asked, score, delivered, widened: score < unsteered }
        };
        Some(recall_target.goals().map(cutoff).collect())
    }

    /// The lowest score that must run to meet every goal.
    pub fn cutoff(&self, recall_target: RecallTarget) -> Option<f64> {
        self.cutoffs(recall_target)?.iter().map(|cutoff| cutoff.score).reduce(f64::min)
    }

    /// The lowest score that must run while selection is on, when each goal's cutoff has its own margin.
    pub(crate) fn cutoff_with_margin(&self, recall_target: RecallTarget) -> Option<f64> {
        if self.broken_runs.len() < recall_target.broken_runs_needed() {
            return None;
        }
        let score = |(measure, asked)| {
            self.steer_to(&Failures::new(&self.broken_runs, measure), measure, asked).score_with_margin
        };
        recall_target.goals().map(score).reduce(f64::min)
    }

    /// Steers each level from the default recall to the one that serves `asked`, each bounded by the one before.
    fn steer_to(&self, failures: &Failures, measure: Measure, asked: Recall) -> Steered {
        let mut steered = self.steer(failures, measure, Recall::DEFAULT, None);
        for level in levels::from_default_to(asked) {
            steered = self.steer(failures, measure, level, Some(&steered));
        }
        steered
    }

    /// Walks through the latest broken runs as they came. Misses beyond the target tighten the
    /// allowed rate, and fewer loosen it (adaptive conformal inference, Gibbs and Candès 2021).
    ///
    /// Each level has its own misses, so steering alone could put a stricter level's cutoff above a looser one's.
    /// No cutoff therefore passes the one that the `neighbour` had at the same time.
    fn steer(
        &self,
        failures: &Failures,
        measure: Measure,
        level: Recall,
        neighbour: Option<&Steered>,
    ) -> Steered {
        let runs = self.broken_runs.len();
        let rate = 1.0 - level.get();
        let recent = MIN_RECENT_RUNS.max((MIN_RECENT_MISSES / rate - ROUNDING_TOLERANCE).ceil() as usize);
        // The cutoff once `known` runs are known, with `surplus` more misses among them than the target allows.
        let cutoff_after = |known: usize, surplus: f64| {
            let gain = if surplus > 0.0 { TIGHTENING } else { LOOSENING };
            let steering = (1.0 - gain * surplus).clamp(MIN_STEERING, MAX_STEERING);
            let of_latest =
                failures.cutoff(known.saturating_sub(recent)..known, RECENT_SLACK * steering.min(1.0) * rate);
            // A low target must not be loosened until it allows every miss.
            let of_all = failures.cutoff(0..known, (steering * rate).min(rate.midpoint(1.0)));
            of_all.min(of_latest)
        };
        let bounded = |own: f64, bound: &dyn Fn(&Steered) -> f64| match neighbour {
            Some(looser) if looser.level.get() < level.get() => own.min(bound(looser)),
            Some(stricter) => own.max(bound(stricter)),
            None => own,
        };

        let mut earlier = Vec::new();
        let mut judged = 0;
        let mut missed = 0.0;
        for (step, known) in (runs.saturating_sub(STEERING_RUNS)..runs).enumerate() {
            let own = cutoff_after(known, missed - rate * judged as f64);
            let cutoff = bounded(own, &|other| other.earlier[step]);
            earlier.push(cutoff);
            // With fewer runs, everything would have run.
            if known >= level.broken_runs_needed() {
                let below =
                    self.broken_runs[known].shares(measure).into_iter().filter(|(score, _)| *score < cutoff);
                missed += below.map(|(_, share)| share).sum::<f64>();
                judged += 1;
            }
        }
        let score = bounded(cutoff_after(runs, missed - rate * judged as f64), &|other| other.score);
        let margin_factor = LOWEST_MARGIN_FACTOR.max(1.0 - MARGIN_PER_MISS_RATE * rate);
        Steered {
            level,
            earlier,
            score,
            score_with_margin: bounded(margin_factor * score, &|other| other.score_with_margin),
            delivered: Estimate::new(judged as f64 - missed, judged),
        }
    }

    /// Adds a run, and forgets the oldest if there are too many.
    pub(crate) fn add(&mut self, run: BrokenRun) {
        if self.broken_runs.len() == BROKEN_RUNS_KEPT {
            self.broken_runs.remove(0);
        }
        self.broken_runs.push(run);
    }

    /// Gives the tests their new ids after the state was pruned.
    pub(crate) fn renumber(&mut self, ids: &Renumbering) {
        for failure in self.broken_runs.iter_mut().flat_map(|run| &mut run.failures) {
            failure.test = ids.of(failure.test).unwrap_or(TestId::GONE);
        }
    }

    /// Whether any score was given while the suite had no durations.
    pub(crate) fn has_untimed(&self) -> bool {
        self.broken_runs.iter().flat_map(|run| &run.failures).any(|failure| failure.untimed_score.is_some())
    }

    /// Puts scores from before the first duration on the scale of those that are given now.
    pub(crate) fn retime(&mut self, cost: impl Fn(TestId) -> f64) {
        for failure in self.broken_runs.iter_mut().flat_map(|run| &mut run.failures) {
            if let Some(untimed_score) = failure.untimed_score {
                failure.score = untimed_score / cost(failure.test);
            }
        }
    }

    /// Forgets failures that turned out to be flaky or part of an outage.
    pub(crate) fn retract(&mut self, is_retracted: impl Fn(u32, TestId) -> bool) {
        for run in &mut self.broken_runs {
            run.failures.retain(|failure| !is_retracted(run.step, failure.test));
        }
        self.broken_runs.retain(|run| !run.failures.is_empty());
    }
}

/// The failures that a measure counts, lowest score first.
struct Failures(Vec<CountedFailure>);

struct CountedFailure {
    score: f64,
    /// The share of its run that is missed with it.
    share: f64,
    /// Its run's index among the broken runs.
    run: usize,
}

impl Failures {
    fn new(runs: &[BrokenRun], measure: Measure) -> Self {
        let of_run = |(index, run): (usize, &BrokenRun)| {
            run.shares(measure).into_iter().map(move |(score, share)| CountedFailure {
                score,
                share,
                run: index,
            })
        };
        let mut failures: Vec<_> = runs.iter().enumerate().flat_map(of_run).collect();
        failures.sort_by(|a, b| a.score.total_cmp(&b.score));
        Self(failures)
    }

    /// Conformal risk control: the cutoff at which these runs' misses, with one more run missed
    /// whole, come to `rate`. It lies between two scores, since rounding down would overshoot.
    fn cutoff(&self, runs: Range<usize>, rate: f64) -> f64 {
        let mut allowed = (rate * (runs.len() + 1) as f64 - 1.0).max(0.0);
        let mut failures = self.0.iter().filter(|failure| runs.contains(&failure.run)).peekable();
        while let Some(&CountedFailure { score, share, .. }) = failures.next() {
            match failures.peek() {
                Some(_) if allowed >= share => allowed -= share,
                Some(next) if next.score < REQUIRED_SCORE && score > 0.0 => {
                    return score * (next.score / score).powf(allowed / share);
                }
                _ => return score,
            }
        }
        0.0
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use shortlist_core::{Outcome, Run, TestResult};
    use shortlist_features::State;

    use super::*;

    fn recall_target(recall: f64) -> RecallTarget {
        RecallTarget { recall: recall.try_into().ok(), change_recall: None }
    }

    fn add(calibration: &mut Calibration, scores: &[f64]) {
        let mut state = State::default();
        state
            .update(&Run { results: vec![TestResult::new("test", Outcome::Failed)], ..Run::default() })
            .unwrap();
        let failures = scores
            .iter()
            .map(|&score| Failure { test: state.id("test").unwrap(), score, untimed_score: None })
            .collect();
        calibration.add(BrokenRun { step: 0, time: 0, failures });
    }

    /// For each run that had a cutoff: whether it was caught, and whether the cutoff said it had widened.
    fn follow(recall: f64, scores: impl Iterator<Item = f64>) -> Vec<(bool, bool)> {
        let mut calibration = Calibration::default();
        let outcome = |score| {
            let cutoff = calibration.cutoffs(recall_target(recall));
            add(&mut calibration, &[score]);
            cutoff.map(|cutoffs| (score >= cutoffs[0].score, cutoffs[0].widened))
        };
        scores.filter_map(outcome).collect()
    }

    fn share(outcomes: &[(bool, bool)], of: fn(&(bool, bool)) -> bool) -> f64 {
        outcomes.iter().filter(|outcome| of(outcome)).count() as f64 / outcomes.len() as f64
    }

    #[test]
    fn a_recall_needs_enough_broken_runs() {
        for (recall, needed) in [(0.5, 1), (0.9, 9), (0.95, 19), (0.99, 99), (0.995, 199)] {
            assert_eq!(follow(recall, (0..=needed).map(f64::from)).len(), 1);
            assert_eq!(Recall::supported_by(needed as usize).map(Recall::get), Some(recall));
        }
    }

    #[test]
    fn the_recall_asked_is_delivered_in_short_and_long_histories() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for (recall, runs, histories) in
            [(0.95, 40, 600), (0.95, 400, 20), (0.8, 30, 400), (0.3, 100, 100), (0.99, 300, 30)]
        {
            let outcomes: Vec<_> =
                (0..histories).flat_map(|_| follow(recall, (0..runs).map(|_| random.random()))).collect();
            let missed = share(&outcomes, |outcome| !outcome.0) / (1.0 - recall);
            assert!(
                (0.8..1.15).contains(&missed),
                "{missed} times the misses that {recall} allows, in {runs} runs"
            );
        }
    }

    #[test]
    fn drift_widens_the_selection_and_says_so() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        let outcomes =
            follow(0.95, (0..500).map(|run| random.random::<f64>() * if run < 400 { 1.0 } else { 0.01 }));
        let (steady, drifted) = outcomes.split_at(outcomes.len() - 100);
        assert!(share(drifted, |outcome| outcome.0) >= 0.88, "{}", share(drifted, |outcome| outcome.0));
        assert!(
            share(steady, |outcome| outcome.1) < 0.4 && share(&drifted[10..50], |outcome| outcome.1) > 0.9
        );
    }

    #[test]
    fn a_stricter_or_an_added_recall_target_never_raises_the_cutoff() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(3);
        for history in 0..40 {
            let mut calibration = Calibration::default();
            let runs = random.random_range(1..260);
            let drift_start = random.random_range(0..2 * runs);
            for run in 0..runs {
                let scale = if run < drift_start { 1.0 } else { 0.1 };
                // Rounding makes equal scores, on which only the margins differ.
                let scores: Vec<f64> = (0..random.random_range(1..4))
                    .map(|_| scale * (random.random::<f64>() * f64::from(5 + history * history)).ceil())
                    .collect();
                add(&mut calibration, &scores);
            }
            // Without a cutoff, every test runs.
            let cutoffs = |recall, change_recall| {
                let target = RecallTarget { recall, change_recall };
                [calibration.cutoff(target), calibration.cutoff_with_margin(target)]
                    .map(|cutoff| cutoff.unwrap_or(0.0))
            };
            let mut recalls: Vec<f64> = (0..6).map(|_| 1.0 - 0.5 * 0.01_f64.powf(random.random())).collect();
            recalls.extend([0.9, 0.95, 0.99]);
            recalls.sort_by(f64::total_cmp);
            let added = recalls[random.random_range(0..recalls.len())].try_into().ok();
            for pair in recalls.windows(2) {
                let [looser, stricter] = [pair[0], pair[1]].map(|recall| Recall::try_from(recall).ok());
                for (before, after) in [
                    (cutoffs(looser, None), cutoffs(stricter, None)),
                    (cutoffs(None, looser), cutoffs(None, stricter)),
                    (cutoffs(looser, None), cutoffs(looser, added)),
                    (cutoffs(None, looser), cutoffs(added, looser)),
                ] {
                    assert!(after[0] <= before[0] && after[1] <= before[1], "history {history}, {pair:?}");
                }
            }
        }
    }

    #[test]
    fn change_recall_needs_only_each_runs_best_failure() {
        let mut calibration = Calibration::default();
        for _ in 0..19 {
            add(&mut calibration, &[0.01, 0.5]);
        }
        let change_recall = Some(Recall::DEFAULT);
        assert_eq!(calibration.cutoff(RecallTarget { recall: None, change_recall }), Some(0.5));
        assert_eq!(calibration.cutoff(RecallTarget { change_recall, ..recall_target(0.9) }), Some(0.01));
    }
}
