//! What selection really did, from the plans in the records.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;
use shortlist_cli::misses::escapes::{self, Escape};
use shortlist_datasets::git::Repo;
use shortlist_datasets::{Run, TestResult, Verdict};
use shortlist_models::{Estimate, metrics};

#[derive(Default, Serialize)]
pub struct Production {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    pub runs: usize,
    pub selective_runs: usize,
    pub tests_run: usize,
    pub tests_skipped: usize,
    pub minutes_run: f64,
    /// Each skipped test at its latest duration before that run.
    pub minutes_skipped: f64,
    /// The broken runs among the selective ones.
    pub caught: usize,
    /// Why nothing was skipped, the most minutes first.
    pub full_runs: Vec<FullRuns>,
    pub rehearsals: Rehearsals,
    pub escapes: Vec<Escape>,
}

#[derive(Default, Serialize)]
pub struct FullRuns {
    pub rule: String,
    /// The latest of them gave this.
    pub reason: String,
    pub runs: usize,
    pub minutes: f64,
}

/// The periodic and observed full runs, whose plans said what selection would have skipped.
#[derive(Default, Serialize)]
pub struct Rehearsals {
    pub runs: usize,
    pub minutes_skipped: f64,
    pub recall: Option<Estimate>,
    pub change_recall: Option<Estimate>,
}

impl Production {
    /// Takes all of a suite's runs, since those before `window` give durations and last passes.
    pub fn new(runs: &[Run], window: &Range<Timestamp>, repo: Option<&Repo>) -> Self {
        let mut all = Self { escapes: escapes::find(runs, repo), ..Self::default() };
        all.escapes.retain(|escape| window.contains(&escape.found.time));
        let mut seconds: HashMap<&str, f32> = HashMap::new();
        let mut full_runs: BTreeMap<&str, FullRuns> = BTreeMap::new();
        let mut recalls = Vec::new();
        for (run, truths) in runs.iter().zip(metrics::truths(runs)) {
            seconds.extend(run.executed().filter_map(|result| Some((&*result.test, result.seconds?))));
            if !window.contains(&run.time) {
                continue;
            }
            let new_failures: Vec<&TestResult> = run
                .executed()
                .zip(truths)
                .filter(|(_, truth)| truth.new_failure)
                .map(|(result, _)| result)
                .collect();
            let minutes = all.count(run);
            let (rule, reason) = match &run.plan {
                Some(plan) if plan.verdict != Verdict::All && !plan.skipped.is_empty() => {
                    let skipped = plan.skipped.iter().filter_map(|(test, _)| seconds.get(&**test).copied());
                    all.minutes_skipped += to_minutes(skipped) * run.legs.len().max(1) as f64;
                    all.tests_skipped += plan.skipped.len();
                    all.selective_runs += 1;
                    all.caught += usize::from(!new_failures.is_empty());
                    continue;
                }
                Some(plan) if matches!(plan.rule.as_str(), "recall" | "budget") => {
                    (plan.rule.as_str(), "selection took every test")
                }
                Some(plan) => (plan.rule.as_str(), plan.reason.as_str()),
                None => ("no_plan", "the run was recorded or imported without a plan"),
            };
            let of_rule = full_runs.entry(rule).or_default();
            let (runs, minutes) = (of_rule.runs + 1, of_rule.minutes + minutes);
            *of_rule = FullRuns { rule: rule.to_owned(), reason: reason.to_owned(), runs, minutes };

            let Some(rehearsal) = run.plan.as_ref().and_then(|plan| plan.rehearsal.as_ref()) else {
                continue;
            };
            all.rehearsals.runs += 1;
            all.rehearsals.minutes_skipped += rehearsal.skipped_seconds / 60.0;
            // A run that stopped early ran its riskiest tests first, and so hides its misses.
            if run.full && !new_failures.is_empty() {
                let missed: HashSet<_> = rehearsal.missed.iter().collect();
                let caught = new_failures.iter().filter(|result| !missed.contains(&result.test)).count();
                recalls.push(caught as f64 / new_failures.len() as f64);
            }
        }
        all.rehearsals.recall = Estimate::new(recalls.iter().sum(), recalls.len());
        all.rehearsals.change_recall =
            Estimate::new(recalls.iter().map(|share| share.ceil()).sum(), recalls.len());
        all.full_runs = full_runs.into_values().collect();
        all.full_runs.sort_by(|a, b| b.minutes.total_cmp(&a.minutes).then(b.runs.cmp(&a.runs)));
        all
    }

    /// Gives the run's minutes.
    fn count(&mut self, run: &Run) -> f64 {
        let of_legs = run.legs.iter().flat_map(|leg| &leg.results);
        let results = of_legs.chain(run.results.iter().filter(|_| run.legs.is_empty()));
        let minutes = to_minutes(results.filter_map(|result| result.seconds));
        (self.from, self.to) = (self.from.or(Some(run.time)), Some(run.time));
        self.runs += 1;
        self.tests_run += run.executed().count();
        self.minutes_run += minutes;
        minutes
    }
}

fn to_minutes(seconds: impl Iterator<Item = f32>) -> f64 {
    seconds.fold(0.0, |sum, seconds| sum + f64::from(seconds)) / 60.0
}
