//! Which runs calibrate, and what the cutoff delivers.
#![allow(clippy::unwrap_used)]

use jiff::Timestamp;
use shortlist_core::{
    Change, Extent, FileChange, Lineage, Outcome, PlanRecord, Rule, Run, SkippedTest, TestResult, Verdict,
};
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

/// The same, but selection skips the last five tests.
fn selective(step: i64, failures: usize) -> Run {
    let mut run = Run { extent: Extent::Selective, all_shards: true, ..run(step, failures) };
    let skipped = run.results.drain(15..).map(|result| SkippedTest::new(result.test, 0.0)).collect();
    let (verdict, rule) = (Verdict::Subset, Rule::Recall);
    Run {
        plan: Some(PlanRecord {
            verdict,
            rule,
            reason: String::new(),
            cutoff: None,
            skipped,
            observation: None,
        }),
        ..run
    }
}

/// A run on the default branch with the change of the run at `merged_step`, in which one test fails or none.
fn merge(step: i64, merged_step: i64, failed: Option<usize>) -> Run {
    let change = run(merged_step, 0).change;
    let mut run = Run { branch: "main".into(), after_review: true, change, ..run(step, 0) };
    if let Some(failed) = failed {
        run.results[failed].outcome = Outcome::Failed;
    }
    run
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
fn only_new_failures_of_finished_runs_of_changes_count() {
    assert_eq!(calibrated(&[run(1, 3)]), 1);
    assert_eq!(calibrated(&[run(1, 3), run(2, 2)]), 1);
    assert_eq!(calibrated(&[Run { extent: Extent::CutShort, ..run(1, 3) }]), 0);
    assert_eq!(calibrated(&[Run { extent: Extent::FullByScore, ..run(1, 3) }]), 1);
    assert_eq!(calibrated(&[selective(1, 3)]), 1);
    assert_eq!(calibrated(&[Run { plan: None, ..selective(1, 3) }]), 0);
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
fn a_failure_and_a_pass_on_one_tree_were_a_flake_in_either_order() {
    let on = |tree: &str, run| {
        let lineage = Lineage { tree: Some(tree.to_owned()), ..Lineage::default() };
        Run { lineage: Some(lineage), change: Change::default(), ..run }
    };
    let of_commit = |run| Run { commit: Some("a".to_owned()), change: Change::default(), ..run };
    assert_eq!(calibrated(&[of_commit(run(1, 1)), of_commit(run(2, 0))]), 1);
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

#[test]
fn an_escape_is_a_failure_of_a_test_that_the_merged_change_skipped() {
    let escapes = |runs: &[Run]| calibrated(&[&[selective(1, 0)], runs].concat());
    assert_eq!(escapes(&[merge(5, 1, Some(17))]), 1);
    assert_eq!(escapes(&[merge(4, 9, None), merge(5, 1, Some(17))]), 1, "another change was merged first");
    assert_eq!(escapes(&[Run { change: Change::default(), ..merge(5, 1, Some(17)) }]), 1, "a nightly run");
    assert_eq!(escapes(&[merge(5, 1, Some(3))]), 0, "the test had run");
    assert_eq!(escapes(&[merge(5, 9, Some(17))]), 0, "the change is another");
    assert_eq!(escapes(&[merge(4, 1, None), merge(5, 1, Some(17))]), 0, "a queue had checked the change");
    let later_push = Run { name: "later".into(), ..run(1, 0) };
    assert_eq!(escapes(&[later_push, merge(5, 1, Some(17))]), 0, "the branch's last run was full");
    let rerun = Run { attempt: 2, ..merge(5, 1, None) };
    assert_eq!(escapes(&[merge(5, 1, Some(17)), rerun]), 0, "a re-run passed");
    let mut flake = merge(5, 1, Some(17));
    flake.results[17].passed_too = true;
    assert_eq!(escapes(&[flake]), 0, "the confirmation passed");
}
