//! How long the failures that the closed loop missed stayed out of sight.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;
use shortlist_core::Run;
use shortlist_core::wording::{count, span};
use shortlist_models::metrics::{Label, TestDecision};

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct DetectionDelay {
    pub missed: usize,
    /// A later run showed the test failing.
    pub found: usize,
    /// The test passed again on that branch, or the history ended, before any run showed it.
    pub never_found: usize,
    /// Of those that were found: the median and the longest.
    pub runs_hidden: Option<[usize; 2]>,
    pub seconds_hidden: Option<[i64; 2]>,
}

impl DetectionDelay {
    /// Takes one list for each run.
    pub fn new(runs: &[Run], labels: &[Vec<Label>], decisions: &[Vec<TestDecision>]) -> Self {
        // For each test, the steps at which it was missed, and whether it has passed anywhere since.
        let mut hidden: HashMap<&str, Vec<(usize, bool)>> = HashMap::new();
        let (mut missed, mut steps, mut seconds) = (0, Vec::new(), Vec::new());
        for (step, run) in runs.iter().enumerate() {
            for ((result, label), decision) in run.executed().zip(&labels[step]).zip(&decisions[step]) {
                let misses = hidden.entry(&result.test).or_default();
                let is_here = |since: usize| runs[since].branch == run.branch;
                if !label.failed {
                    misses.retain_mut(|(since, passed)| {
                        *passed = true;
                        !is_here(*since)
                    });
                } else if decision.selected {
                    // After a pass, a failure on another branch is another fault.
                    for (since, _) in misses.extract_if(.., |(since, passed)| !*passed || is_here(*since)) {
                        steps.push(step - since);
                        seconds.push(run.time.as_second() - runs[since].time.as_second());
                    }
                } else if label.new_failure {
                    missed += 1;
                    misses.push((step, false));
                }
            }
        }
        let found = steps.len();
        Self {
            missed,
            found,
            never_found: missed - found,
            runs_hidden: median_and_longest(steps),
            seconds_hidden: median_and_longest(seconds),
        }
    }
}

fn median_and_longest<T: Ord + Copy>(mut values: Vec<T>) -> Option<[T; 2]> {
    values.sort();
    Some([*values.get(values.len() / 2)?, *values.last()?])
}

impl fmt::Display for DetectionDelay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "missed {}: {} never found, {} found later",
            count(self.missed, "new failure"),
            self.never_found,
            self.found
        )?;
        let Some((runs, seconds)) = self.runs_hidden.zip(self.seconds_hidden) else { return Ok(()) };
        let [median, longest] =
            [0, 1].map(|which| format!("{} and {}", count(runs[which], "run"), span(seconds[which] as f64)));
        write!(f, ", hidden for a median of {median}, and at most {longest}")
    }
}
