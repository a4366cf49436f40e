//! Which runs calibrate, and what the cutoff delivers.
#![allow(clippy::unwrap_used)]

use jiff::Timestamp;
use shortlist_core::{Change, Extent, FileChange, Outcome, Run, TestResult};
use shortlist_models::{Ranker, Strategy, SuiteModel};

/// A full run of 20 tests, on a branch and a file of its own, in which the first `failures` fail.
fn run(step: i64, failures: usize) -> Run {
    let result = |test| {
        TestResult::new(
            format!("t{test:02}"),
            if test < failures { Outcome::Failed } else { Outcome::Passed },
        )
    };
    Run {
        name: step.to_string(),
        attempt: 1,
        time: Timestamp::from_second(1_700_000_000 + 600 * step).unwrap(),
        branch: format!("pr/{step}"),
        change: Change::new(vec![FileChange::modified(format!("src/{step}.py"))]),
        results: (0..20).map(result).collect(),
        extent: Extent::Full,
        ..Run::default()
    }
}

fn after(runs: &[Run]) -> SuiteModel {
    let mut model =
        SuiteModel { rankers: vec![Ranker::new(Strategy::Recent, None)], ..SuiteModel::default() };
    [&[run(0, 0)], runs].concat().iter().for_each(|run| model.update(run).unwrap());
    model
}

fn calibrated(runs: &[Run]) -> usize {
    after(runs).rankers[0].calibration.broken_runs()
}

#[test]
fn only_new_failures_of_unfiltered_full_runs_count() {
    assert_eq!(calibrated(&[run(1, 3)]), 1);
    assert_eq!(calibrated(&[run(1, 3), run(2, 2)]), 1);
    assert_eq!(calibrated(&[Run { extent: Extent::CutShort, ..run(1, 3) }]), 0);
    assert_eq!(calibrated(&[Run { extent: Extent::FullByScore, ..run(1, 3) }]), 0);
    let merged = Run { after_review: true, ..run(2, 1) };
    assert_eq!(calibrated(std::slice::from_ref(&merged)), 1);
    assert_eq!(calibrated(&[Run { extent: Extent::Selective, ..run(1, 0) }, merged]), 0);
}

#[test]
fn a_failure_that_passes_on_a_second_attempt_was_flaky() {
    let second = |failures| Run { attempt: 2, ..run(1, failures) };
    assert_eq!(calibrated(&[run(1, 2), second(0)]), 0);
    assert_eq!(calibrated(&[run(1, 2), second(1)]), 1);
}

#[test]
fn a_failure_that_passed_its_confirmation_stands_but_does_not_calibrate() {
    let mut flaked = run(1, 1);
    flaked.results[0].passed_too = true;
    let model = after(&[flaked]);
    assert_eq!((model.rankers[0].calibration.broken_runs(), model.state.broken_runs()), (0, 0));
    assert!(model.state.is_failing("t00", "pr/1").unwrap());
}

#[test]
fn a_failure_and_a_pass_on_one_commit_were_a_flake_in_either_order() {
    let on = |commit: &str, run| Run { commit: Some(commit.to_owned()), change: Change::default(), ..run };
    assert_eq!(calibrated(&[on("a", run(1, 1)), on("b", run(2, 0))]), 1);
    assert_eq!(calibrated(&[on("a", run(1, 1)), on("a", run(2, 0))]), 0);
    assert_eq!(calibrated(&[on("a", run(1, 0)), on("a", run(2, 1))]), 0);
    assert_eq!(calibrated(&[on("a", run(1, 2)), on("a", run(2, 1))]), 1);
    let on_windows = Run { jobs: [(None, Some("windows".to_owned()))].into(), ..run(1, 1) };
    assert_eq!(calibrated(&[on("a", on_windows), on("a", run(2, 0))]), 1);
    let without_it = Run { results: run(1, 0).results.split_off(1), extent: Extent::CutShort, ..run(1, 0) };
    assert_eq!(calibrated(&[on("a", without_it), on("a", run(2, 1))]), 1);
}

#[test]
fn known_failures_that_fill_a_subset_are_no_outage() {
    let subset =
        |step, failures| Run { results: run(step, failures).results[..10].to_vec(), ..run(step, failures) };
    assert_eq!(calibrated(&[run(1, 5), subset(2, 6), subset(3, 7)]), 3);
}

#[test]
fn an_outage_teaches_nothing_and_its_tests_run_again() {
    assert_eq!(calibrated(&[run(1, 15)]), 1);
    assert_eq!(calibrated(&[run(1, 15), Run { branch: "pr/1".into(), ..run(2, 15) }]), 1);
    assert_eq!(calibrated(&[run(1, 15), Run { branch: "pr/1".into(), ..run(2, 16) }, run(3, 17)]), 0);
    let outage = [run(1, 15), run(2, 16), run(3, 17)];
    assert_eq!(calibrated(&outage), 0);
    let model = after(&outage);
    assert!(
        model.state.is_failing("t16", "other").unwrap() && !model.state.is_failing("t17", "other").unwrap()
    );
    assert_eq!(model.run_log.last_full_run(outage[2].time).unwrap().runs_since, 3);
}
