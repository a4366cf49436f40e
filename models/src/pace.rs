//! How the tests' own seconds turn into wall time, learned from the latest runs on one kind of machine.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use shortlist_datasets::Timing;

const RUNS_KEPT: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pace(VecDeque<Timing>);

impl Pace {
    pub fn add(&mut self, timing: Timing) {
        if self.0.len() == RUNS_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(timing);
    }

    /// The [`Load`](crate::selection::Load) that a runner gets through in `seconds`, start-up included.
    ///
    /// Start-up took no longer than listing the tests just did, nor than any run spent outside its
    /// tests. The rest of the runs' time is taken to grow with their load.
    pub fn load_within(&self, seconds: f64, listing_seconds: f64) -> f64 {
        let outside_tests = self.0.iter().map(|run| run.wall_seconds - run.load_seconds);
        let start_up = outside_tests.filter(|seconds| *seconds > 0.0).fold(listing_seconds, f64::min);
        let wall: f64 = self.0.iter().map(|run| (run.wall_seconds - start_up).max(0.0)).sum();
        let load: f64 = self.0.iter().map(|run| run.load_seconds).sum();
        (seconds - start_up) * if wall > 0.0 && load > 0.0 { load / wall } else { 1.0 }
    }
}
