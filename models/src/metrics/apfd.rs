//! How soon an order of tests finds the faults. `docs/report.md` defines each figure.

use serde::Serialize;

use super::{Label, TestDecision};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Apfd {
    /// Rothermel, Untch, Chu and Harrold 2001.
    pub apfd: f64,
    /// Elbaum, Malishevsky and Rothermel 2001, with faults of equal severity.
    pub apfdc: f64,
    /// The cost of the tests up to the first that finds a fault, with that one.
    pub to_first_failure: f64,
    /// How many tests those are.
    pub tests_to_first_failure: f64,
}

impl Apfd {
    /// Each new failure is one fault. Tests with equal scores come in any order, and this is the mean
    /// over those orders. None if nothing newly failed.
    pub fn of_run(labels: &[Label], decisions: &[TestDecision]) -> Option<Self> {
        labels.iter().find(|label| label.new_failure)?;
        let mut ranked: Vec<(f64, &Label)> =
            decisions.iter().map(|decision| decision.score).zip(labels).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut tests, mut cost) = (0.0, 0.0);
        let (mut faults, mut places, mut times, mut first) = (0.0, 0.0, 0.0, None);
        for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
            let sum = |failed: bool| {
                let those = tied.iter().filter(|(_, label)| label.new_failure == failed);
                those.fold((0.0, 0.0), |(count, cost), (_, label)| (count + 1.0, cost + label.cost))
            };
            let ((failed, failed_cost), (others, others_cost)) = (sum(true), sum(false));
            if failed > 0.0 {
                // Any other test comes before all the failing ones once in `failed + 1` orders.
                first.get_or_insert((
                    cost + others_cost / (failed + 1.0) + failed_cost / failed,
                    tests + others / (failed + 1.0) + 1.0,
                ));
            }
            faults += failed;
            places += failed * (tests + (failed + others) / 2.0);
            times += failed * (cost + (failed_cost + others_cost) / 2.0);
            tests += failed + others;
            cost += failed_cost + others_cost;
        }
        let (to_first_failure, tests_to_first_failure) = first?;
        let apfd = 1.0 - places / faults / tests;
        let apfdc = if cost > 0.0 { 1.0 - times / faults / cost } else { apfd };
        Some(Self { apfd, apfdc, to_first_failure, tests_to_first_failure })
    }

    /// Over the broken runs. Takes one list for each run.
    pub fn mean(labels: &[Vec<Label>], decisions: &[Vec<TestDecision>]) -> Option<Self> {
        let runs: Vec<Self> = labels
            .iter()
            .zip(decisions)
            .filter_map(|(labels, decisions)| Self::of_run(labels, decisions))
            .collect();
        let mean = |figure: fn(&Self) -> f64| runs.iter().map(figure).sum::<f64>() / runs.len() as f64;
        (!runs.is_empty()).then(|| Self {
            apfd: mean(|run| run.apfd),
            apfdc: mean(|run| run.apfdc),
            to_first_failure: mean(|run| run.to_first_failure),
            tests_to_first_failure: mean(|run| run.tests_to_first_failure),
        })
    }
}
