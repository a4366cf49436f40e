//! What the latest runs on one kind of machine were like: how much they listed, and how long they took.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use shortlist_core::Timing;

const RUNS_KEPT: usize = 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunnerStats {
    timings: VecDeque<Timing>,
    listed_cases: VecDeque<u32>,
}

fn add<T>(latest: &mut VecDeque<T>, value: T) {
    if latest.len() == RUNS_KEPT {
        latest.pop_front();
    }
    latest.push_back(value);
}

impl RunnerStats {
    pub fn add_timing(&mut self, timing: Timing) {
        add(&mut self.timings, timing);
    }

    pub fn add_listing(&mut self, cases: u32) {
        add(&mut self.listed_cases, cases);
    }

    /// The median, so that neither a filter for one run nor a branch with many new tests moves it.
    pub fn usual_listing(&self) -> Option<u32> {
        let mut sizes = Vec::from(self.listed_cases.clone());
        sizes.sort_unstable();
        sizes.get(sizes.len() / 2).copied()
    }

    /// The [`Load`](crate::cut::Load) that a runner gets through in `seconds`, start-up included.
    ///
    /// Start-up took no longer than listing the tests just did, nor than any run spent outside its
    /// tests. The rest of the runs' time is taken to grow with their load.
    pub fn load_within(&self, seconds: f64, listing_seconds: f64) -> f64 {
        let outside_tests = self.timings.iter().map(|run| run.wall_seconds - run.load_seconds);
        let start_up = outside_tests.filter(|seconds| *seconds > 0.0).fold(listing_seconds, f64::min);
        let wall: f64 = self.timings.iter().map(|run| (run.wall_seconds - start_up).max(0.0)).sum();
        let load: f64 = self.timings.iter().map(|run| run.load_seconds).sum();
        (seconds - start_up) * if wall > 0.0 && load > 0.0 { load / wall } else { 1.0 }
    }
}
