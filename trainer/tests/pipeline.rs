//! A simulated team: pull requests under selection, then a merge queue and main in full.
//!
//! A recorded history cannot show this, because here what selection does changes what happens next:
//! a fault that it catches is fixed before the merge, so later runs see only its misses.
#![allow(clippy::unwrap_used)]

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use shortlist_core::{Change, Extent, Outcome, Run, TestResult};
use shortlist_models::cut::Cut;
use shortlist_models::metrics::TestDecision;
use shortlist_models::{Learner, Prior, RecallTarget, Strategy, cost};
use shortlist_project::config::{Config, SinceFullRun};
use shortlist_selection::rules::{self, Caller, Facts, FullRunClock};
use shortlist_trainer::evaluate::replay::{cut_scores, feature_matrix, scores, selected_part};
use shortlist_trainer::simulator::Simulator;

const TIME_BETWEEN_RUNS: SignedDuration = SignedDuration::from_mins(10);
/// The team first trains after this many pull requests.
const FIRST_TRAINING: usize = 60;
/// It trains again each time that it has had this many.
const RETRAIN_EVERY: usize = 250;
/// The outage lasts for this many pull requests.
const OUTAGE_LENGTH: usize = 12;
/// All tests but this many fail in the outage.
const TESTS_SPARED_BY_OUTAGE: usize = 10;
/// The project drifts this many pull requests after the outage begins.
const DRIFT_DELAY: usize = 300;
/// The recall must be back this many pull requests after the drift.
const RECOVERY_TIME: usize = 100;
/// The cost at some point of a history is the mean over this many pull requests.
const COST_WINDOW: usize = 200;
/// The outage may raise the cost by this share of the suite.
const MOST_COST_OF_OUTAGE: f64 = 0.1;

/// What happened on a pull request's first push.
struct Push {
    /// The share of the suite's time that ran.
    cost: f64,
    /// The share of its failures that were missed. It is `None` if nothing failed, or if everything ran.
    missed: Option<f64>,
}

struct Team<'a> {
    simulator: Simulator,
    learner: Learner<'a>,
    config: Config,
    recall_target: RecallTarget,
    clock: Timestamp,
    in_outage: bool,
}

impl Team<'_> {
    /// The next run, with the results that it would have if every test ran.
    fn next_run(&mut self, branch: &str, change: &Change, mut results: Vec<TestResult>) -> Run {
        self.clock += TIME_BETWEEN_RUNS;
        results.sort_by(|a, b| a.test.cmp(&b.test));
        if self.in_outage {
            for result in &mut results[TESTS_SPARED_BY_OUTAGE..] {
                result.outcome = Outcome::Failed;
            }
        }
        Run {
            name: self.clock.to_string(),
            time: self.clock,
            branch: branch.to_owned(),
            change: change.clone(),
            results,
            extent: Extent::Full,
            all_shards: true,
            ..Run::default()
        }
    }

    /// Whether the product's rules make this push a full run.
    fn is_full_run_due(&self, run: &Run) -> bool {
        let last_full_run = self.learner.model().run_log.last_full_run(run.time);
        let since_last =
            last_full_run.map(|age| SinceFullRun { seconds: age.elapsed.as_secs(), runs: age.runs_since });
        let facts = Facts {
            full_run_clocks: vec![FullRunClock { variant: None, since_last }],
            ..Facts::of_push(&self.config, run.time, &run.branch, &run.change)
        };
        rules::first_that_applies(Caller::Ci, &facts).is_some()
    }

    /// Selects tests for a push, and shows the learner only the results of those.
    fn push(&mut self, run: &Run) -> (Vec<TestDecision>, Cut) {
        let model = self.learner.model();
        let ranker = &model.rankers[0];
        let cut = if self.is_full_run_due(run) { Cut::Everything } else { ranker.cut(self.recall_target) };
        let matrix = feature_matrix(model, run).unwrap();
        let decisions = cut_scores(&matrix, &scores(ranker, &matrix), cut);
        let seen = if cut == Cut::Everything { run.clone() } else { selected_part(run, &decisions) };
        self.learner.observe(&seen).unwrap();
        (decisions, cut)
    }

    fn merge(&mut self, branch: &str, change: &Change, results: Vec<TestResult>) {
        let run = Run { after_review: true, ..self.next_run(branch, change, results) };
        self.learner.observe(&run).unwrap();
    }

    fn pull_request(&mut self, number: usize) -> Push {
        let branch = format!("pr/{number}");
        let queue = format!("queue/{number}");
        let (change, fault) = self.simulator.propose();
        let results = self.simulator.run_tests(fault);
        let run = self.next_run(&branch, &change, results.clone());
        let (decisions, cut) = self.push(&run);

        let tests = || run.results.iter().zip(&decisions);
        let skipped = || tests().filter(|(_, decision)| !decision.selected);
        let failures = tests().filter(|(result, _)| result.failed()).count();
        let misses = skipped().filter(|(result, _)| result.failed()).count();
        let all_seconds: f64 = tests().map(|(result, _)| cost::measured(result.seconds)).sum();
        let saved_seconds: f64 = skipped().map(|(result, _)| cost::measured(result.seconds)).sum();

        if failures > 0 {
            if misses == failures {
                self.merge(&queue, &change, results);
            }
            let fixed = self.simulator.run_tests(None);
            let second_push = self.next_run(&branch, &change, fixed);
            self.push(&second_push);
        }
        for branch in [queue.as_str(), "main"] {
            let results = self.simulator.run_tests(None);
            self.merge(branch, &change, results);
        }
        let could_miss = failures > 0 && cut != Cut::Everything;
        Push {
            cost: 1.0 - saved_seconds / all_seconds,
            missed: could_miss.then(|| misses as f64 / failures as f64),
        }
    }
}

/// How far a count of misses may be from its mean by chance: two standard deviations of a Poisson count.
fn sampling_error(mean: f64) -> f64 {
    2.0 * mean.sqrt()
}

/// Some teams with the same recall target. Each has an outage, and its project drifts some time later.
struct Scenario {
    /// Each team has one seed.
    seeds: Range<u64>,
    recall_target: f64,
    pull_requests: usize,
    /// The number of the first pull request in the outage.
    outage: usize,
}

impl Scenario {
    fn simulate(&self, seed: u64) -> Vec<Push> {
        let prior = Prior::built_in().unwrap();
        let mut team = Team {
            simulator: Simulator::new(seed),
            learner: Learner::new(&[Strategy::Model], Some(&prior)),
            config: Config::default(),
            recall_target: RecallTarget { recall: self.recall_target.try_into().ok(), change_recall: None },
            clock: "2025-01-01T00:00:00Z".parse().unwrap(),
            in_outage: false,
        };
        let mut pushes = Vec::new();
        for number in 0..self.pull_requests {
            if number == FIRST_TRAINING || number.is_multiple_of(RETRAIN_EVERY) {
                team.learner.refit().unwrap();
            }
            if number == self.outage + DRIFT_DELAY {
                team.simulator.drift();
            }
            team.in_outage = (self.outage..self.outage + OUTAGE_LENGTH).contains(&number);
            pushes.push(team.pull_request(number));
        }
        pushes
    }

    /// Checks the pull requests after the outage, pooled over the teams.
    ///
    /// No theory gives `most_cost`. It leaves room above what these seeds cost.
    #[track_caller]
    fn check(&self, most_cost: f64) {
        let teams: Vec<Vec<Push>> = self.seeds.clone().map(|seed| self.simulate(seed)).collect();
        let pooled = |numbers: Range<usize>| -> Vec<&Push> {
            teams.iter().flat_map(|pushes| &pushes[numbers.clone()]).collect()
        };
        let mean_cost = |numbers: Range<usize>| {
            let pushes = pooled(numbers);
            pushes.iter().map(|push| push.cost).sum::<f64>() / pushes.len() as f64
        };
        let recovery = self.outage + OUTAGE_LENGTH;
        let end = self.pull_requests;

        let missed: Vec<f64> = pooled(recovery..end).iter().filter_map(|push| push.missed).collect();
        let misses: f64 = missed.iter().sum();
        let allowed = missed.len() as f64 * (1.0 - self.recall_target);
        let drift = self.outage + DRIFT_DELAY;
        let late: Vec<f64> =
            pooled(drift + RECOVERY_TIME..end).iter().filter_map(|push| push.missed).collect();
        let late_misses: f64 = late.iter().sum();
        let late_allowed = late.len() as f64 * (1.0 - self.recall_target);
        let before_outage = mean_cost(self.outage - COST_WINDOW..self.outage);
        let after_outage = mean_cost(recovery..recovery + COST_WINDOW);
        let overall = mean_cost(recovery..end);
        let at_end = mean_cost(end - COST_WINDOW..end);
        println!("{misses:.1} of {} broken pushes were missed, and {allowed:.1} may be", missed.len());
        println!(
            "after the drift, {late_misses:.1} of {} were missed, and {late_allowed:.1} may be",
            late.len()
        );
        println!("cost: {before_outage:.3} before the outage, {after_outage:.3} after it");
        println!("cost: {overall:.3} from then on, {at_end:.3} at the end");

        assert!(allowed >= 1.0, "there are too few broken pushes to measure this recall");
        assert!((misses - allowed).abs() <= sampling_error(allowed), "the recall is off its target");
        assert!(late_misses <= late_allowed + sampling_error(late_allowed), "the recall has not come back");
        assert!(overall <= most_cost && at_end <= most_cost, "selection saves too little");
        assert!(after_outage <= before_outage + MOST_COST_OF_OUTAGE, "the outage raised the cost");
    }
}

#[test]
fn a_recall_target_of_95_percent_holds_through_an_outage_and_drift() {
    let scenario = Scenario { seeds: 1..4, recall_target: 0.95, pull_requests: 1_200, outage: 400 };
    // These seeds cost about 0.3.
    scenario.check(0.45);
}

#[test]
fn a_recall_target_of_99_5_percent_holds_through_an_outage_and_drift() {
    let scenario = Scenario { seeds: 1..3, recall_target: 0.995, pull_requests: 2_250, outage: 1_400 };
    // These seeds cost about 0.55.
    scenario.check(0.75);
}
