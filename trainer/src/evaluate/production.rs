//! What selection really did, from the plans in the records.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;
use shortlist_core::{Name, Rule, Run, TestResult, Verdict};
use shortlist_datasets::git::Repo;
use shortlist_models::{Estimate, metrics};
use shortlist_selection::escapes;
use shortlist_selection::escapes::{Escape, Sighting};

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
    /// The runs that found an escape, but for those that no merged change accounts for.
    pub escaped: usize,
    /// Why nothing was skipped, the most minutes first.
    pub full_runs: Vec<FullRuns>,
    #[serde(rename = "rehearsals")]
    pub observations: Observations,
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
pub struct Observations {
    pub runs: usize,
    pub minutes_skipped: f64,
    pub recall: Option<Estimate>,
    pub change_recall: Option<Estimate>,
    /// The new failures that it would have skipped, newest first.
    pub missed: Vec<Missed>,
}

#[derive(Serialize)]
pub struct Missed {
    pub test: Name,
    #[serde(flatten)]
    pub run: Sighting,
}

impl Production {
    /// Takes all of a suite's runs, since those before `window` give durations and last passes.
    pub fn new(runs: &[Run], window: &Range<Timestamp>, repo: Option<&Repo>) -> Self {
        let mut all = Self { escapes: escapes::find(runs, repo), ..Self::default() };
        all.escapes.retain(|escape| window.contains(&escape.found.time));
        let plausible = all.escapes.iter().filter(|escape| escape.is_plausible());
        all.escaped = plausible.map(|escape| &escape.found.run).collect::<HashSet<_>>().len();
        let mut seconds: HashMap<(&str, &str), f32> = HashMap::new();
        let mut full_runs: BTreeMap<&str, FullRuns> = BTreeMap::new();
        let mut recalls = Vec::new();
        for (run, labels) in runs.iter().zip(metrics::labels(runs)) {
            for (variant, results) in by_variant(run) {
                seconds.extend(
                    results.iter().filter_map(|result| Some(((variant, &*result.test), result.seconds?))),
                );
            }
            if !window.contains(&run.time) {
                continue;
            }
            let new_failures: Vec<&TestResult> = run
                .executed()
                .zip(labels)
                .filter(|(_, label)| label.new_failure)
                .map(|(result, _)| result)
                .collect();
            let minutes = all.count(run);
            let (rule, reason) = match &run.plan {
                Some(plan) if plan.verdict != Verdict::All && !plan.skipped.is_empty() => {
                    for (variant, _) in by_variant(run) {
                        let skipped =
                            plan.skipped.iter().filter_map(|(test, _)| seconds.get(&(variant, test)));
                        all.minutes_skipped += to_minutes(skipped.copied());
                    }
                    all.tests_skipped += plan.skipped.len();
                    all.selective_runs += 1;
                    all.caught += usize::from(!new_failures.is_empty());
                    continue;
                }
                Some(plan) if matches!(plan.rule, Rule::Recall | Rule::Budget | Rule::Affected) => {
                    (plan.rule.code(), "selection took every test")
                }
                Some(plan) => (plan.rule.code(), plan.reason.as_str()),
                None => ("no_plan", "the run was recorded or imported without a plan"),
            };
            let of_rule = full_runs.entry(rule).or_default();
            let (runs, minutes) = (of_rule.runs + 1, of_rule.minutes + minutes);
            *of_rule = FullRuns { rule: rule.to_owned(), reason: reason.to_owned(), runs, minutes };

            let Some(observation) = run.plan.as_ref().and_then(|plan| plan.observation.as_ref()) else {
                continue;
            };
            all.observations.runs += 1;
            all.observations.minutes_skipped += observation.skipped_seconds / 60.0;
            let skipped: HashSet<&Name> = observation.missed.iter().collect();
            let missed: Vec<_> =
                new_failures.iter().filter(|result| skipped.contains(&result.test)).collect();
            // A run that stopped early ran its riskiest tests first, and so hides its misses.
            if run.full && !new_failures.is_empty() {
                recalls.push(1.0 - missed.len() as f64 / new_failures.len() as f64);
            }
            all.observations
                .missed
                .extend(missed.iter().map(|result| Missed { test: result.test.clone(), run: run.into() }));
        }
        all.observations.missed.reverse();
        all.observations.recall = Estimate::new(recalls.iter().sum(), recalls.len());
        all.observations.change_recall =
            Estimate::new(recalls.iter().map(|share| share.ceil()).sum(), recalls.len());
        all.full_runs = full_runs.into_values().collect();
        all.full_runs.sort_by(|a, b| b.minutes.total_cmp(&a.minutes).then(b.runs.cmp(&a.runs)));
        all
    }

    /// Gives the run's minutes.
    fn count(&mut self, run: &Run) -> f64 {
        let results = by_variant(run).flat_map(|(_, results)| results);
        let minutes = to_minutes(results.filter_map(|result| result.seconds));
        (self.from, self.to) = (self.from.or(Some(run.time)), Some(run.time));
        self.runs += 1;
        self.tests_run += run.executed().count();
        self.minutes_run += minutes;
        minutes
    }
}

fn by_variant(run: &Run) -> impl Iterator<Item = (&str, &[TestResult])> {
    let variant_runs =
        run.variant_runs.iter().map(|variant_run| (variant_run.variant.as_str(), &variant_run.results[..]));
    variant_runs.chain(run.variant_runs.is_empty().then_some(("", &run.results[..])))
}

fn to_minutes(seconds: impl Iterator<Item = f32>) -> f64 {
    seconds.fold(0.0, |sum, seconds| sum + f64::from(seconds)) / 60.0
}
