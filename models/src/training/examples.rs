//! The rows to learn from: the new failures, and a bounded sample of the passes.
//!
//! Each pass has a fixed random key and the lowest keys are kept, so the sample of a history's first part
//! is the same whether or not more follows.

use linfa::{Dataset, DatasetBase};
use ndarray::{Array1, Array2};
use shortlist_features::{FEATURE_COUNT, Feature, Renumbering, TestId};

use crate::labeled_run::LabeledRun;
use crate::ranking::random::{Stream, uniform};

/// Feature rows, each with a weight and with whether its test newly failed.
pub type TrainingSet = DatasetBase<Array2<f32>, Array1<bool>>;

/// More failures of one run than this add size and no knowledge.
const MAX_FAILURES_PER_RUN: usize = 50;
/// Past this many failures, the oldest runs are dropped.
const MAX_FAILURES: usize = 100_000;
/// One in this many of them is dropped at a time, so that dropping is rare.
const DROPPED_ONE_IN: usize = 10;
/// A result stands for at most this many runs that skipped its test.
const MAX_RUNS_SAT_OUT: u32 = 50;
/// Each of a run's `n` new failures weighs `n` to the minus this. At 1 every broken run would count
/// once, but a wide break is often the environment's fault, and says less about any one test.
const WIDTH_DISCOUNT: f32 = 1.5;

/// One test in one run.
#[derive(Clone)]
pub struct Example {
    /// How many runs came before this one.
    pub step: u32,
    /// The test's id in the state.
    pub test: TestId,
    /// The features as they stood before the run.
    pub row: [f32; FEATURE_COUNT],
    /// Whether the test newly failed. If not, it passed.
    pub failed: bool,
    weight: f32,
    random_key: f64,
}

/// The rows that were kept of a history, oldest first.
#[derive(Clone)]
pub struct Examples {
    max_passes: usize,
    max_failures: usize,
    failures: Vec<Example>,
    passes: Vec<Example>,
    /// Passes with a random key under this are kept.
    key_limit: f64,
}

impl Examples {
    /// An empty sample that keeps at least `max_passes` passes, once it has seen so many.
    pub fn new(max_passes: usize) -> Self {
        Self {
            max_passes,
            max_failures: MAX_FAILURES,
            failures: Vec::new(),
            passes: Vec::new(),
            key_limit: 1.0,
        }
    }

    /// An empty sample that keeps `pass_share` of the passes, however many. The caller must [take](Self::take) them.
    pub fn unbounded(pass_share: f64) -> Self {
        Self { max_failures: usize::MAX, key_limit: pass_share, ..Self::new(usize::MAX / 2) }
    }

    /// Removes all passes, and the failures from before `step`, and gives each with its weight.
    pub fn take(&mut self, step: u32) -> impl Iterator<Item = (Example, f32)> {
        let settled = self.failures.partition_point(|example| example.step < step);
        let limit = self.key_limit as f32;
        self.failures.drain(..settled).chain(self.passes.drain(..)).map(move |example| {
            let weight = if example.failed { example.weight } else { example.weight / limit };
            (example, weight)
        })
    }

    /// Whether a pass of this test in the run at `step` belongs in the sample.
    pub fn wants_pass(&self, step: u32, test: TestId) -> bool {
        uniform(Stream::Sampling, step, test) < self.key_limit
    }

    /// The sum of the failures' weights.
    pub fn failure_weight(&self) -> f32 {
        self.failures.iter().map(|example| example.weight).sum()
    }

    /// How many passes each one that is wanted now stands for.
    pub fn pass_weight(&self) -> f64 {
        1.0 / self.key_limit
    }

    /// Adds a run's rows, and removes the earlier failures that it retracts.
    pub fn add(&mut self, LabeledRun { matrix, new_failures, runs_sat_out, retraction, .. }: &LabeledRun) {
        if let Some(retraction) = retraction {
            self.failures.retain(|example| !retraction.covers(example.step, example.test));
        }
        let mut failures = Vec::new();
        for (index, (status, row)) in matrix.statuses.iter().zip(matrix.rows.rows()).enumerate() {
            // Tests that run by rule are never scored, so there is nothing to learn about them.
            let Some(test) = status.scored_id() else { continue };
            let step = matrix.step;
            let failed = index < *new_failures;
            let row = std::array::from_fn(|feature| row[feature]);
            let example = Example {
                step,
                test,
                row,
                failed,
                weight: weight_after(runs_sat_out[index], failed),
                random_key: uniform(Stream::Sampling, step, test),
            };
            if failed {
                failures.push(example);
            } else {
                self.passes.push(example);
            }
        }
        let run_weight = failures.len() as f32 * (*new_failures as f32).powf(-WIDTH_DISCOUNT);
        failures.sort_by(|a, b| a.random_key.total_cmp(&b.random_key));
        failures.truncate(MAX_FAILURES_PER_RUN);
        let weight = run_weight / failures.len() as f32;
        self.failures.extend(
            failures.into_iter().map(|example| Example { weight: weight * example.weight, ..example }),
        );
        // The passes may grow to twice their limit, so that downsampling is rare.
        if self.passes.len() > 2 * self.max_passes {
            self.downsample_passes();
        }
        if self.failures.len() > self.max_failures {
            self.keep_from(self.failures[self.max_failures / DROPPED_ONE_IN].step);
        }
    }

    /// Drops the runs before `step`. Their passes go too, or those runs would seem never to have broken.
    fn keep_from(&mut self, step: u32) {
        self.failures.retain(|example| example.step >= step);
        self.passes.retain(|example| example.step >= step);
    }

    /// Gives the tests their new ids after the state was pruned.
    pub fn renumber(&mut self, ids: &Renumbering) {
        for example in self.failures.iter_mut().chain(&mut self.passes) {
            example.test = ids.of(example.test).unwrap_or(TestId::GONE);
        }
    }

    fn downsample_passes(&mut self) {
        self.key_limit = self.key_limit_for(self.max_passes);
        self.passes.retain(|example| example.random_key < self.key_limit);
    }

    /// The key limit that keeps at most this many passes.
    fn key_limit_for(&self, passes: usize) -> f64 {
        if self.passes.len() <= passes {
            return self.key_limit;
        }
        let mut keys: Vec<f64> = self.passes.iter().map(|example| example.random_key).collect();
        *keys.select_nth_unstable_by(passes, f64::total_cmp).1
    }

    /// The failures and at most `passes` passes, each with the weight of the rows that it stands for.
    pub fn weighted(&self, passes: usize) -> impl Iterator<Item = (&Example, f32)> {
        let limit = self.key_limit_for(passes);
        let failures = self.failures.iter().map(|example| (example, example.weight));
        let passes = self.passes.iter().filter(move |example| example.random_key < limit);
        failures.chain(passes.map(move |example| (example, example.weight / limit as f32)))
    }
}

/// A test that selection seldom runs is seldom seen, so each result stands for the runs that it sat
/// out. A failure stands for fewer, as it may have come in any of them and lasted until now.
fn weight_after(runs_sat_out: u32, failed: bool) -> f32 {
    let runs = 1.0 + runs_sat_out.min(MAX_RUNS_SAT_OUT) as f32;
    if failed { runs.sqrt() } else { runs }
}

/// Builds a table in which only the features that `uses` accepts are known. It needs both failures and passes.
pub fn training_set<'a>(
    examples: impl Iterator<Item = (&'a Example, f32)>,
    uses: impl Fn(Feature) -> bool,
) -> Option<TrainingSet> {
    let (examples, weights): (Vec<&Example>, Vec<f32>) = examples.unzip();
    let labels: Array1<bool> = examples.iter().map(|example| example.failed).collect();
    if labels.iter().all(|failed| *failed) || labels.iter().all(|failed| !failed) {
        return None;
    }
    let mut rows = Array2::from(examples.iter().map(|example| example.row).collect::<Vec<_>>());
    for feature in Feature::ALL.iter().filter(|feature| !uses(**feature)) {
        rows.column_mut(*feature as usize).fill(f32::NAN);
    }
    Some(Dataset::new(rows, labels).with_weights(weights.into()))
}
