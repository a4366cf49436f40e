//! What the latest runs tested and what failed in them, so that a model can tell when the same code ends otherwise.

use std::collections::VecDeque;

use shortlist_core::{Name, Run, TestResult};
use shortlist_features::State;

use super::same_code::{TestedCode, are_one_code};

/// The log forgets its oldest run once it has more than this many. The same code is mostly tested again soon.
const RUNS_KEPT: usize = 1_000;
/// A run with more failures than this is left out, to keep the log small.
const MAX_FAILURES: usize = 50;

/// The latest runs whose code is known.
#[derive(Clone, Debug, Default)]
pub struct CodeLog {
    /// The runs, in the order in which they were ingested.
    pub(crate) runs: VecDeque<LoggedRun>,
}

/// One attempt of one run.
#[derive(Clone, Debug)]
pub(crate) struct LoggedRun {
    /// CI's name for the run.
    pub name: String,
    /// How many runs the model had ingested before it.
    pub step: u32,
    /// What it tested.
    pub code: TestedCode,
    /// Whether it ran every test.
    pub full: bool,
    /// The tests that failed in it.
    pub failed: Vec<Name>,
}

impl CodeLog {
    /// Logs a run, which has this many before it.
    pub(crate) fn add(&mut self, run: &Run, step: u32) {
        let Some(code) = TestedCode::of(run) else { return };
        let failures = run.executed().filter(|result| result.failed());
        let failed: Vec<Name> = failures.map(|result| result.test.clone()).collect();
        if failed.len() > MAX_FAILURES {
            return;
        }
        self.runs.push_back(LoggedRun { name: run.name.clone(), step, code, full: run.is_full(), failed });
        if self.runs.len() > RUNS_KEPT {
            self.runs.pop_front();
        }
    }

    /// The steps of the other runs of the same code that failed a test which this run passes.
    pub(crate) fn steps_contradicted_by(&self, run: &Run) -> Vec<u32> {
        let Some(code) = TestedCode::of(run) else { return Vec::new() };
        let passes = |test: &Name| run.result_of(test).is_some_and(|result| !result.failed());
        let of_same_code = self.others(run, &code).filter(|earlier| code.repeats(&earlier.code));
        of_same_code.filter(|earlier| earlier.failed.iter().any(passes)).map(|earlier| earlier.step).collect()
    }

    /// If some of the run's failures have passed on the same code before, gives the run with those marked.
    pub(crate) fn with_flakes_marked(&self, run: &Run, state: &State) -> Option<Run> {
        let code = TestedCode::of(run)?;
        let of_same_code: Vec<&LoggedRun> =
            self.others(run, &code).filter(|earlier| earlier.code.repeats(&code)).collect();
        let has_passed = |result: &TestResult| {
            let steps = if result.is_real_failure() { state.steps_seen(&result.test) } else { None };
            steps.is_some_and(|steps| {
                of_same_code.iter().any(|earlier| {
                    let has_run = if earlier.full {
                        steps.contains(&earlier.step)
                    } else {
                        *steps.end() == earlier.step
                    };
                    has_run && !earlier.failed.contains(&result.test)
                })
            })
        };
        if of_same_code.is_empty() || !run.results.iter().any(has_passed) {
            return None;
        }
        let mut marked = run.clone();
        for result in &mut marked.results {
            result.passed_too |= has_passed(result);
        }
        Some(marked)
    }

    /// The other runs of a run's code. Those of the same name are left out, since they may be other jobs of it.
    fn others(&self, run: &Run, code: &TestedCode) -> impl Iterator<Item = &LoggedRun> {
        let mut others: Vec<&LoggedRun> = self
            .runs
            .iter()
            .filter(|earlier| earlier.code.id == code.id && earlier.name != run.name)
            .collect();
        if !are_one_code(others.iter().map(|earlier| &earlier.code).chain([code])) {
            others.clear();
        }
        others.into_iter()
    }
}
