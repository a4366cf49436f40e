//! Which stage of the default policy a history allows.
#![allow(clippy::unwrap_used)]

use jiff::Timestamp;
use shortlist_core::{Change, ComputedSignals, Extent, FileChange, Outcome, Reach, Run, TestResult};
use shortlist_models::cut::{self, Reason};
use shortlist_models::{FeatureMatrix, Measure, Model, Ranker, RecallTarget, Stage, Strategy, SuiteModel};

const COVERAGE: ComputedSignals = ComputedSignals { dependencies: false, coverage: true };
const CAUGHT: Option<Reach> = Some(Reach::Covers);
const MISSED: Option<Reach> = Some(Reach::NotCovered);

/// A full run on a branch of its own. With a reach, its first test fails and has that reach.
fn run(step: i64, failure: Option<Reach>) -> Run {
    let mut results =
        Vec::from_iter((0..20).map(|test| TestResult::new(format!("t{test:02}"), Outcome::Passed)));
    if failure.is_some() {
        results[0].outcome = Outcome::Failed;
        results[0].reach = failure;
    }
    Run {
        name: step.to_string(),
        attempt: 1,
        time: Timestamp::from_second(1_700_000_000 + 600 * step).unwrap(),
        branch: format!("pr/{step}"),
        commit: Some(step.to_string()),
        change: Change::new(vec![FileChange::modified(format!("src/{step}.py"))]),
        results,
        signals: COVERAGE,
        extent: Extent::Full,
        ..Run::default()
    }
}

/// The model after a green run, and then a broken one and some green ones for each failure.
fn after(failures: &[Option<Reach>]) -> SuiteModel {
    let mut suite =
        SuiteModel { rankers: vec![Ranker::new(Strategy::Random, None)], ..SuiteModel::default() };
    let outcomes = failures.iter().flat_map(|failure| [None, None, None, *failure]);
    for (step, failure) in (0..).zip([None].into_iter().chain(outcomes)) {
        suite.update(&run(step, failure)).unwrap();
    }
    suite
}

fn stage(suite: &SuiteModel, signals: ComputedSignals) -> Stage {
    Stage::of(suite, suite.ranker(None), RecallTarget::default(), signals)
}

#[test]
fn it_takes_a_full_run_to_go_by_coverage_and_a_calibration_to_cut() {
    let graph_only = ComputedSignals { dependencies: true, coverage: false };
    assert_eq!(stage(&SuiteModel::default(), COVERAGE), Stage::Everything);
    assert_eq!(stage(&after(&[]), graph_only), Stage::Everything);
    assert_eq!(stage(&after(&[CAUGHT; 3]), COVERAGE), Stage::Reach);
    let calibrated = after(&[CAUGHT; 40]);
    assert!(matches!(stage(&calibrated, COVERAGE), Stage::CutoffWithinReach(_)));
    assert!(matches!(stage(&calibrated, graph_only), Stage::Cutoff(_)));
    assert_eq!(Stage::of(&calibrated, None, RecallTarget::default(), COVERAGE), Stage::Reach);
}

#[test]
fn coverage_gives_way_when_it_clearly_misses_and_comes_back_with_the_evidence() {
    assert_eq!(stage(&after(&[MISSED]), COVERAGE), Stage::Reach);
    assert_eq!(stage(&after(&[MISSED, CAUGHT, MISSED]), COVERAGE), Stage::Everything);
    assert_eq!(stage(&after(&[&[MISSED; 2][..], &[CAUGHT; 12]].concat()), COVERAGE), Stage::Reach);
    assert!(matches!(stage(&after(&[MISSED; 40]), COVERAGE), Stage::Cutoff(_)));
}

#[test]
fn a_failure_that_passes_in_the_next_attempt_is_no_miss() {
    let mut suite = after(&[MISSED, MISSED]);
    assert_eq!(stage(&suite, COVERAGE), Stage::Everything);
    suite.update(&Run { attempt: 2, ..run(8, None) }).unwrap();
    assert_eq!(stage(&suite, COVERAGE), Stage::Reach);
}

#[test]
fn the_models_file_keeps_what_coverage_missed() {
    let mut model = Model::default();
    model.suites.insert("default".to_owned(), after(&[MISSED, CAUGHT]));
    let read = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!(read.suites["default"].reach_log.estimate(Measure::Recall).unwrap().value, 0.5);
}

#[test]
fn only_a_required_test_runs_though_it_is_ruled_out() {
    let green = run(9, None);
    let suite = after(&[]);
    let candidates = Vec::from_iter(green.results[..4].iter().map(Into::into));
    let matrix = FeatureMatrix::new(&suite.state, (&green).into(), &candidates).unwrap();
    let mut tests = cut::scored(&matrix, &[0.9, 0.9, 0.2, 0.1]);
    tests[0].required = Some(Reason::Failing);
    let reasons = Stage::CutoffWithinReach(0.5).select(&tests, &[MISSED, MISSED, CAUGHT, CAUGHT], 1);
    assert_eq!(reasons, [Reason::Failing, Reason::Unaffected, Reason::TopRanked, Reason::BelowCutoff]);
}
