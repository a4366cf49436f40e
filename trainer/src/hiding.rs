//! How long the failures that the closed loop missed stayed out of sight.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;
use shortlist_cli::console::{count, span};
use shortlist_datasets::Run;
use shortlist_models::metrics::{Decision, Truth};

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Hiding {
    pub missed: usize,
    /// A later run showed the test failing.
    pub found: usize,
    /// The test passed again on that branch, or the history ended, before any run showed it.
    pub never_seen: usize,
    /// Of those that were found: the median and the longest.
    pub runs_hidden: Option<[usize; 2]>,
    pub seconds_hidden: Option<[i64; 2]>,
}

impl Hiding {
    /// Takes one list for each run.
    pub fn new(runs: &[Run], truths: &[Vec<Truth>], decisions: &[Vec<Decision>]) -> Self {
        // For each test, the steps at which it was missed.
        let mut hidden: HashMap<&str, Vec<usize>> = HashMap::new();
        let (mut missed, mut steps, mut seconds) = (0, Vec::new(), Vec::new());
        for (step, run) in runs.iter().enumerate() {
            for ((result, truth), decision) in run.executed().zip(&truths[step]).zip(&decisions[step]) {
                if truth.failed && decision.selected {
                    for since in hidden.remove(&*result.test).unwrap_or_default() {
                        steps.push(step - since);
                        seconds.push(run.time.as_second() - runs[since].time.as_second());
                    }
                } else if truth.new_failure {
                    missed += 1;
                    hidden.entry(&result.test).or_default().push(step);
                } else if let Some(misses) = hidden.get_mut(&*result.test).filter(|_| !truth.failed) {
                    misses.retain(|since| runs[*since].branch != run.branch);
                }
            }
        }
        let found = steps.len();
        Self {
            missed,
            found,
            never_seen: missed - found,
            runs_hidden: median_and_longest(steps),
            seconds_hidden: median_and_longest(seconds),
        }
    }
}

fn median_and_longest<T: Ord + Copy>(mut values: Vec<T>) -> Option<[T; 2]> {
    values.sort();
    Some([*values.get(values.len() / 2)?, *values.last()?])
}

impl fmt::Display for Hiding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "missed {}: {} never seen, {} found later",
            count(self.missed, "new failure"),
            self.never_seen,
            self.found
        )?;
        let Some((runs, seconds)) = self.runs_hidden.zip(self.seconds_hidden) else { return Ok(()) };
        let [median, longest] =
            [0, 1].map(|which| format!("{} and {}", count(runs[which], "run"), span(seconds[which] as f64)));
        write!(f, ", hidden for a median of {median}, and at most {longest}")
    }
}
