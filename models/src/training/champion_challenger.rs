//! Sets new trees against the current ones, on the latest full runs.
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

const BROKEN_RUNS: usize = 40;
const MIN_BROKEN_RUNS: usize = 10;
/// To be clearly worse is to lose by this share of the cost, and by this many standard errors.
/// From one night to the next, real histories lose at most a fifth of that.
const CLEAR_LOSS: f64 = 0.015;
const STANDARD_ERRORS: f64 = 2.0;

/// The new failures and a sample of the passes, back to the oldest of the latest broken runs.
#[derive(Default)]
pub struct LatestRuns(VecDeque<Sample>);

struct Sample {
    matrix: FeatureMatrix,
    new_failures: usize,
    pass_weight: f64,
}

/// Each cost is the share of the suite that scores as high as a new failure, averaged over broken runs.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ChampionChallenger {
    pub broken_runs: usize,
    pub current_cost: f64,
    pub new_cost: f64,
    pub new_is_clearly_worse: bool,
}

impl LatestRuns {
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
            let is_excused = |status: &TestStatus| matches!(status, TestStatus::Scorable(test) if retraction.covers(matrix.step, *test));
            !matrix.statuses[..*new_failures].iter().any(is_excused)
        });
    }

    pub(crate) fn renumber(&mut self, ids: &Renumbering) {
        for status in self.0.iter_mut().flat_map(|run| &mut run.matrix.statuses) {
            if let TestStatus::Scorable(test) = status {
                *test = ids.of(*test).unwrap_or(TestId::GONE);
            }
        }
    }

    pub fn start_at(&mut self, step: usize) {
        self.0.retain(|run| run.matrix.step as usize >= step);
    }

    /// None while too few runs have broken to tell.
    pub fn comparison(&self, current: &Ranker, new: &Ranker) -> Option<ChampionChallenger> {
        let broken_runs = self.broken().count();
        if broken_runs < MIN_BROKEN_RUNS || !current.is_fitted() || !new.is_fitted() {
            return None;
        }
        let [current, new] = [current, new].map(|ranker| self.costs(ranker));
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

    /// One for each broken run.
    fn costs(&self, ranker: &Ranker) -> Vec<f64> {
        let (mut failures, mut passes) = (Vec::new(), Vec::new());
        for Sample { matrix, new_failures, pass_weight } in &self.0 {
            let scores = ranker.scores(matrix);
            let costs = matrix.expected_seconds.iter().map(|seconds| pass_weight * cost::planned(*seconds));
            passes.extend(scores.iter().copied().zip(costs).skip(*new_failures));
            failures.extend((*new_failures > 0).then(|| scores[..*new_failures].to_vec()));
        }
        passes.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut spent = vec![0.0];
        passes.iter().for_each(|(_, cost)| spent.push(spent[spent.len() - 1] + cost));
        let total = spent[passes.len()].max(f64::MIN_POSITIVE);
        let share = |score: &f64| spent[passes.partition_point(|(other, _)| other >= score)] / total;
        failures.iter().map(|scores| scores.iter().map(share).sum::<f64>() / scores.len() as f64).collect()
    }
}
