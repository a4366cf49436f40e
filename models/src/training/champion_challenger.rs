//! Compares new trees with the current ones, on the latest full runs.
//!
//! The new trees have seen all of these runs and the current ones only the older, which favours the new.
//! So trees that lose here are at fault, and trees that are kept soon have to win on runs that they never saw.

use std::collections::VecDeque;

use serde::Serialize;
use shortlist_features::{Renumbering, TestId, TestStatus};

use crate::cost;
use crate::feature_matrix::FeatureMatrix;
use crate::labeled_run::{LabeledRun, Retraction};
use crate::ranking::ranker::Ranker;

/// The comparison uses this many of the latest broken runs.
const BROKEN_RUNS: usize = 40;
/// With fewer broken runs than this, there is no comparison.
const MIN_BROKEN_RUNS: usize = 10;
/// New trees are clearly worse only if they cost this much more of the suite.
/// From one night to the next, real histories lose at most a fifth of that.
const CLEAR_LOSS: f64 = 0.015;
/// The loss must also exceed this many of its standard errors.
const STANDARD_ERRORS: f64 = 2.0;

/// The new failures and a sample of the passes, back to the oldest of the latest broken runs.
#[derive(Default)]
pub struct LatestRuns(VecDeque<Sample>);

/// The rows of one run: first its new failures, then passes that each stand for `pass_weight` passes.
struct Sample {
    matrix: FeatureMatrix,
    new_failures: usize,
    pass_weight: f64,
}

/// How the current trees and the new ones did on the same runs.
///
/// Each cost is the share of the suite that scores as high as a new failure, averaged over broken runs.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ChampionChallenger {
    /// How many broken runs they were compared on.
    pub broken_runs: usize,
    /// The cost with the trees that are in use.
    pub current_cost: f64,
    /// The cost with the trees that were just fitted.
    pub new_cost: f64,
    /// Whether the new trees lose by enough to matter, and by more than chance explains.
    pub new_is_clearly_worse: bool,
}

impl LatestRuns {
    /// Adds a run, and drops those that are now too old.
    pub(crate) fn add(&mut self, LabeledRun { matrix, new_failures, .. }: LabeledRun, pass_weight: f64) {
        self.0.push_back(Sample { matrix, new_failures, pass_weight });
        if new_failures > 0 && self.broken().count() > BROKEN_RUNS {
            let oldest = self.0.iter().position(|run| run.new_failures > 0);
            self.0.drain(..=oldest.unwrap_or(0));
        }
    }

    /// Forgets the runs that turned out to have broken by a flake or an outage.
    pub(crate) fn retract(&mut self, retraction: &Retraction) {
        self.0.retain(|Sample { matrix, new_failures, .. }| {
            let is_retracted = |status: &TestStatus| match status {
                TestStatus::Scorable(test) | TestStatus::OwnTest(test) => {
                    retraction.covers(matrix.step, *test)
                }
                _ => false,
            };
            !matrix.statuses[..*new_failures].iter().any(is_retracted)
        });
    }

    /// Gives the tests their new ids after the state was pruned.
    pub(crate) fn renumber(&mut self, ids: &Renumbering) {
        for status in self.0.iter_mut().flat_map(|run| &mut run.matrix.statuses) {
            if let TestStatus::Scorable(test) | TestStatus::OwnTest(test) = status {
                *test = ids.of(*test).unwrap_or(TestId::GONE);
            }
        }
    }

    /// Drops the runs before `step`.
    pub fn start_at(&mut self, step: usize) {
        self.0.retain(|run| run.matrix.step as usize >= step);
    }

    /// Compares two rankers. Gives `None` if either is not fitted, or too few runs have broken to tell.
    pub fn comparison(&self, current: &Ranker, new: &Ranker) -> Option<ChampionChallenger> {
        let broken_runs = self.broken().count();
        if broken_runs < MIN_BROKEN_RUNS || !current.is_fitted() || !new.is_fitted() {
            return None;
        }
        let current = self.costs(current);
        let new = self.costs(new);
        let mean = |values: &[f64]| values.iter().sum::<f64>() / broken_runs as f64;
        let losses: Vec<f64> = new.iter().zip(&current).map(|(new, current)| new - current).collect();
        let loss = mean(&losses);
        let squares: Vec<f64> = losses.iter().map(|own| (own - loss).powi(2)).collect();
        let standard_error = (mean(&squares) / (broken_runs - 1) as f64).sqrt();
        Some(ChampionChallenger {
            broken_runs,
            current_cost: mean(&current),
            new_cost: mean(&new),
            new_is_clearly_worse: loss > CLEAR_LOSS.max(STANDARD_ERRORS * standard_error),
        })
    }

    fn broken(&self) -> impl Iterator<Item = &Sample> {
        self.0.iter().filter(|run| run.new_failures > 0)
    }

    /// For each broken run, the mean share of the suite that must run to catch one of its new failures.
    fn costs(&self, ranker: &Ranker) -> Vec<f64> {
        let mut failures = Vec::new();
        let mut passes = Vec::new();
        for Sample { matrix, new_failures, pass_weight } in &self.0 {
            let scores = ranker.scores(matrix);
            let costs = matrix.expected_seconds.iter().map(|seconds| pass_weight * cost::planned(*seconds));
            passes.extend(scores.iter().copied().zip(costs).skip(*new_failures));
            if *new_failures > 0 {
                failures.push(scores[..*new_failures].to_vec());
            }
        }
        passes.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut total = 0.0;
        let mut cost_of_first = vec![total];
        for (_, cost) in &passes {
            total += cost;
            cost_of_first.push(total);
        }
        let total = f64::max(total, f64::MIN_POSITIVE);
        let share = |score: &f64| cost_of_first[passes.partition_point(|(other, _)| other >= score)] / total;
        failures.iter().map(|scores| scores.iter().map(share).sum::<f64>() / scores.len() as f64).collect()
    }
}
