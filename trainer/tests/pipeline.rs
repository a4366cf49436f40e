//! A simulated team: pull requests under selection, then a merge queue and main in full.
//!
//! A recorded history cannot show this, because here what selection does changes what happens next:
//! a fault that it catches is fixed before the merge, so later runs see only its misses.
#![allow(clippy::unwrap_used)]

use jiff::{SignedDuration, Timestamp};
use shortlist_core::{Change, Outcome, Run, TestResult};
use shortlist_models::cut::Cut;
use shortlist_models::metrics::TestDecision;
use shortlist_models::{Learner, Prior, RecallTarget, Strategy};
use shortlist_trainer::evaluate::replay::{decide, feature_matrix, selected_part};
use shortlist_trainer::simulator::Simulator;

/// One pull request in this many runs in full, for the sample and the clock together.
const FULL_RUN_EVERY: usize = 15;
const RETRAIN_EVERY: usize = 250;
const OUTAGE_LENGTH: usize = 12;

/// What selection did on a pull request's first push.
struct Push {
    cost: f64,
    recall: Option<f64>,
}

struct Team<'a> {
    simulator: Simulator,
    learner: Learner<'a>,
    recall_target: RecallTarget,
    clock: Timestamp,
    in_outage: bool,
}

impl Team<'_> {
    fn start(&mut self, branch: &str, change: &Change, mut results: Vec<TestResult>) -> Run {
        self.clock += SignedDuration::from_mins(10);
        results.sort_by(|a, b| a.test.cmp(&b.test));
        for result in results.iter_mut().skip(10).filter(|_| self.in_outage) {
            result.outcome = Outcome::Failed;
        }
        let (name, branch, change) = (self.clock.to_string(), branch.to_owned(), change.clone());
        Run { name, time: self.clock, branch, change, results, full: true, ..Run::default() }
    }

    fn select(&mut self, run: &Run, in_full: bool) -> Vec<TestDecision> {
        let (model, ranker) = (self.learner.model(), &self.learner.model().rankers[0]);
        let cut = if in_full { Cut::Everything } else { ranker.cut(self.recall_target, &model.run_log) };
        let decisions = decide(ranker, &feature_matrix(model, run).unwrap(), cut);
        let seen = if cut == Cut::Everything { run.clone() } else { selected_part(run, &decisions) };
        self.learner.observe(&seen).unwrap();
        decisions
    }

    fn merge(&mut self, branch: &str, change: &Change, results: Vec<TestResult>) {
        let run = Run { after_review: true, ..self.start(branch, change, results) };
        self.learner.observe(&run).unwrap();
    }

    fn pull_request(&mut self, number: usize) -> Push {
        let (branch, in_full) = (format!("pr/{number}"), number.is_multiple_of(FULL_RUN_EVERY));
        let (change, fault) = self.simulator.propose();
        let results = self.simulator.run_tests(fault);
        let run = self.start(&branch, &change, results.clone());
        let decisions = self.select(&run, in_full);
        let rows = || run.results.iter().zip(&decisions);
        let failures: Vec<bool> =
            rows().filter(|(result, _)| result.failed()).map(|(_, decision)| decision.selected).collect();
        let seconds = |all: bool| {
            rows()
                .filter(|(_, d)| all || d.selected)
                .map(|(result, _)| f64::from(result.seconds.unwrap()))
                .sum::<f64>()
        };

        if !failures.is_empty() {
            if !failures.contains(&true) {
                self.merge(&format!("queue/{number}"), &change, results);
            }
            let fixed = self.simulator.run_tests(None);
            let second_push = self.start(&branch, &change, fixed);
            self.select(&second_push, in_full);
        }
        for branch in [format!("queue/{number}"), "main".to_owned()] {
            let results = self.simulator.run_tests(None);
            self.merge(&branch, &change, results);
        }
        let recall = failures.iter().filter(|caught| **caught).count() as f64 / failures.len() as f64;
        Push {
            cost: seconds(false) / seconds(true),
            recall: (!failures.is_empty() && !in_full).then_some(recall),
        }
    }
}

/// The outage strikes at `outage`, and the project drifts some time after.
fn simulate(recall: f64, pull_requests: usize, outage: usize) -> Vec<Push> {
    let prior = Prior::built_in().unwrap();
    let mut team = Team {
        simulator: Simulator::new(3),
        learner: Learner::new(&[Strategy::Model], Some(&prior)),
        recall_target: RecallTarget { recall: recall.try_into().ok(), change_recall: None },
        clock: "2025-01-01T00:00:00Z".parse().unwrap(),
        in_outage: false,
    };
    let mut pushes = Vec::new();
    for number in 0..pull_requests {
        if number % RETRAIN_EVERY == 0 || number == 60 {
            team.learner.refit().unwrap();
        }
        if number == outage + 300 {
            team.simulator.drift();
        }
        team.in_outage = (outage..outage + OUTAGE_LENGTH).contains(&number);
        pushes.push(team.pull_request(number));
    }
    pushes
}

fn cost(pushes: &[Push]) -> f64 {
    pushes.iter().map(|push| push.cost).sum::<f64>() / pushes.len() as f64
}

fn recall(pushes: &[Push]) -> f64 {
    pushes.iter().filter_map(|push| push.recall).sum::<f64>()
        / pushes.iter().filter(|push| push.recall.is_some()).count() as f64
}

#[track_caller]
fn check(asked: f64, pull_requests: usize, outage: usize, least_recall: f64, most_cost: f64) {
    let pushes = simulate(asked, pull_requests, outage);
    let (before, after) = (&pushes[outage - 200..outage], &pushes[outage + OUTAGE_LENGTH..]);
    println!(
        "cost {:.3} before the outage and {:.3} after, with a recall of {:.3}",
        cost(before),
        cost(after),
        recall(after)
    );
    assert!(recall(after) >= least_recall, "the selection collapsed");
    assert!(
        cost(after) <= most_cost && cost(&after[after.len() - 200..]) <= most_cost,
        "the selection widened to everything"
    );
    assert!(cost(&after[..200]) <= cost(before) + 0.1, "the outage left a mark");
}

#[test]
fn at_95_percent_the_selection_neither_collapses_nor_widens_to_everything() {
    check(0.95, 2_000, 700, 0.93, 0.7);
}

#[test]
fn nor_does_it_at_99_5_percent() {
    check(0.995, 3_000, 1_700, 0.985, 0.95);
}
