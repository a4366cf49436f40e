//! The Overall Efficiency Index of Lukavenko and Delembovskyi, for four ways of testing.

use std::collections::HashMap;
use std::str::FromStr;

use anyhow::{Result, ensure};
use serde::Serialize;
use shortlist_core::wording::some_of;
use shortlist_core::{Run, TestResult};
use shortlist_models::cut::{Cut, Reason, Scored};
use shortlist_models::metrics::TestDecision;
use shortlist_models::{RULE_SCORE, cut};

use super::replay::TestDecisions;
use super::{EvaluationData, advice, test_records};
use crate::minimize::{CoverageMatrix, SetCoverProblem, greedy};

/// Of a run's cost, for prioritised testing.
const BUDGET: f64 = 0.2;
/// Coverage is averaged over at most this many runs, evenly spread.
const COVERAGE_RUNS: usize = 200;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct IndexWeights([f64; 4]);

impl FromStr for IndexWeights {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        advice::amounts(text).map(Self)
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Measures {
    /// The share of a run's covered elements that the chosen tests cover.
    pub coverage: f64,
    /// The recall.
    pub defects: f64,
    /// Seconds a run, or tests where no durations are known.
    pub time: f64,
    /// The share of the tests that ran.
    pub resources: f64,
}

impl Measures {
    /// None where nothing ran, since it divides by that.
    pub fn index(self, IndexWeights([coverage, defects, time, resources]): IndexWeights) -> Option<f64> {
        let index =
            coverage * self.coverage + defects * self.defects + time / self.time + resources / self.resources;
        index.is_finite().then_some(index)
    }
}

#[derive(Serialize)]
pub struct Approach {
    pub name: &'static str,
    #[serde(flatten)]
    pub measures: Measures,
    pub index: Option<f64>,
}

pub fn check_names(data: &EvaluationData, matrix: &CoverageMatrix) -> Result<()> {
    let last = data.runs.iter().rfind(|run| run.full).or(data.runs.last());
    let names: Vec<&str> = last.into_iter().flat_map(Run::executed).map(|result| &*result.test).collect();
    ensure!(
        2 * names.iter().filter(|name| matrix.tests.contains(**name)).count() > names.len(),
        "it names under half of the history's tests: it has {}, and the history has {}",
        some_of(&Vec::from_iter(&matrix.tests)),
        some_of(&names),
    );
    Ok(())
}

/// `selection` is the model's, at the recall asked. Empty where nothing failed.
pub fn compare(
    data: &EvaluationData,
    selection: &TestDecisions,
    matrix: &CoverageMatrix,
    weights: IndexWeights,
) -> Vec<Approach> {
    let records = test_records::of(&data.runs);
    let seconds: HashMap<&str, f32> =
        records.iter().filter_map(|own| Some((&*own.test, own.seconds?))).collect();
    let cost = |test: &str| cut::cost(seconds.get(test).copied());
    let mut in_cover = vec![false; matrix.tests.len()];
    let problem = matrix.problem(matrix.tests.iter().map(|test| cost(test)).collect()).merged();
    greedy::cover(&problem).into_iter().for_each(|test| in_cover[test] = true);

    let choose = |choice: &dyn Fn(&Run, &[TestDecision]) -> Vec<bool>| -> TestDecisions {
        let decided = |selected| TestDecision { score: 0.0, selected };
        data.runs
            .iter()
            .zip(selection)
            .map(|(run, own)| choice(run, own).into_iter().map(decided).collect())
            .collect()
    };
    let prioritised = choose(&|run, decisions| {
        let scored = |(result, decision): (&TestResult, &TestDecision)| Scored {
            rule: (decision.score >= RULE_SCORE).then_some(Reason::MustRun),
            score: decision.score,
            cost: cost(&result.test),
        };
        let tests: Vec<Scored> = run.executed().zip(decisions).map(scored).collect();
        let cut = Cut::Budget { cost: BUDGET * tests.iter().map(|test| test.cost).sum::<f64>(), workers: 1 };
        cut::select(&tests, cut, 0).into_iter().map(Reason::runs).collect()
    });
    // A test whose coverage is unknown stays.
    let is_kept = |test: &str| matrix.tests.get_index_of(test).is_none_or(|test| in_cover[test]);
    let minimised = choose(&|run, _| run.executed().map(|result| is_kept(&result.test)).collect());
    let full = choose(&|_, decisions| vec![true; decisions.len()]);
    let ways = [
        ("full", &full),
        ("incremental", selection),
        ("prioritised", &prioritised),
        ("minimised", &minimised),
    ];
    let way = |(name, decisions)| {
        let measures = measure(data, decisions, matrix, &problem)?;
        Some(Approach { name, measures, index: measures.index(weights) })
    };
    ways.into_iter().filter_map(way).collect()
}

fn measure(
    data: &EvaluationData,
    decisions: &TestDecisions,
    matrix: &CoverageMatrix,
    problem: &SetCoverProblem,
) -> Option<Measures> {
    let steps: Vec<usize> =
        (data.first..data.runs.len()).filter(|step| !data.labels[*step].is_empty()).collect();
    let defects = data.figures(decisions).recall?.value;
    let rows = || steps.iter().flat_map(|step| data.labels[*step].iter().zip(&decisions[*step]));
    let chosen = || rows().filter(|(_, decision)| decision.selected);
    let (mut covered, mut coverable) = (0.0, 0.0);
    for step in steps.iter().step_by(steps.len().div_ceil(COVERAGE_RUNS)) {
        let tests = || {
            let named = data.runs[*step].executed().zip(&decisions[*step]);
            named.filter_map(|(result, decision)| {
                Some((matrix.tests.get_index_of(&*result.test)?, decision.selected))
            })
        };
        covered += problem
            .value_of(&Vec::from_iter(tests().filter(|(_, selected)| *selected).map(|(test, _)| test)));
        coverable += problem.value_of(&Vec::from_iter(tests().map(|(test, _)| test)));
    }
    Some(Measures {
        coverage: covered / f64::max(coverable, 1.0),
        defects,
        time: chosen().map(|(label, _)| label.cost).sum::<f64>() / steps.len() as f64,
        resources: chosen().count() as f64 / rows().count() as f64,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_papers_worked_example() {
        let weights = "0.3,0.4,0.2,0.1".parse().unwrap();
        for ([coverage, defects, time, resources], expected) in [
            ([1.0, 0.95, 1000.0, 1.0], 0.7802),
            ([0.75, 0.85, 400.0, 0.6], 0.7321),
            ([0.6, 0.7, 200.0, 0.4], 0.711),
            ([0.85, 0.9, 300.0, 0.7], 0.7585),
        ] {
            let index = Measures { coverage, defects, time, resources }.index(weights).unwrap();
            // The paper cuts its figures off after four places.
            assert!((-1e-9..1e-4).contains(&(index - expected)), "{index} is not {expected}");
        }
    }
}
