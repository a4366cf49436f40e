//! The signs of flakes in a history.
#![allow(clippy::unwrap_used)]

use shortlist_core::Outcome::{self, Failed, Passed};
use shortlist_core::{Change, FileChange, Lineage, Run, TestResult};
use shortlist_models::{FlakeSign, Flakes};

const TEST: &str = "tests/test_cart.py";

/// A run of merged code.
fn run(name: usize, path: &str, outcome: Outcome) -> Run {
    Run {
        name: name.to_string(),
        commit: Some(name.to_string()),
        change: Change::new(vec![FileChange::modified(path)]),
        results: vec![TestResult::new(TEST, outcome)],
        after_review: true,
        ..Run::default()
    }
}

fn signs(runs: &[Run]) -> Vec<FlakeSign> {
    let flakes = Flakes::find(runs);
    (0..runs.len()).filter_map(|run| flakes.sign(run, TEST)).collect()
}

#[test]
fn a_pass_on_the_same_tree_counts_if_it_repeats_all_that_failed() {
    let on_tree = |name, tree: Option<&str>, outcome| Run {
        lineage: Some(Lineage { tree: tree.map(str::to_owned), ..Lineage::default() }),
        ..run(name, "a.py", outcome)
    };
    let mut failure = on_tree(1, Some("t"), Failed);
    let mut pass = on_tree(2, Some("t"), Passed);
    assert_eq!(signs(&[failure.clone(), pass.clone()]), [FlakeSign::PassedOnSameCode]);
    assert_eq!(signs(&[pass.clone(), failure.clone()]), [FlakeSign::PassedOnSameCode]);
    assert_eq!(signs(&[failure.clone(), on_tree(2, Some("u"), Passed)]), []);
    assert_eq!(signs(&[on_tree(1, None, Failed), on_tree(1, None, Passed)]), []);
    assert_eq!(signs(&[pass.clone(), failure.clone(), on_tree(3, Some("t"), Failed)]), []);
    let with_change = |path: &str| Run { change: run(0, path, Passed).change, ..pass.clone() };
    assert_eq!(signs(&[failure.clone(), with_change("b.py")]), []);
    assert_eq!(signs(&[failure.clone(), pass.clone(), with_change("b.py"), with_change("c.py")]), []);
    let on_windows = Run { jobs: [(None, Some("windows".to_owned()))].into(), ..failure.clone() };
    assert_eq!(signs(&[on_windows, pass.clone()]), []);
    failure.results[0].cases = Some(3);
    pass.results[0].cases = Some(2);
    assert_eq!(signs(&[failure, pass]), []);
}

#[test]
fn failures_that_come_and_go_on_four_unrelated_changes_are_flakes() {
    let history = |changes: &[(&str, &str)]| -> Vec<Run> {
        let runs = changes.iter().flat_map(|(failed, passed)| [(failed, Failed), (passed, Passed)]);
        runs.enumerate().map(|(name, (path, outcome))| run(name, path, outcome)).collect()
    };
    let with = |last| history(&[("a.py", "z.py"), ("b.py", "z.py"), ("c.py", "z.py"), last]);
    assert_eq!(signs(&with(("d.py", "z.py"))), [FlakeSign::CameAndWent; 4]);
    for explained in [("a.py", "z.py"), ("d.py", "d.py"), ("d.py", TEST), (TEST, "z.py")] {
        assert_eq!(signs(&with(explained)), [], "{explained:?}");
    }
    // One that has not gone is no flake, even of a flaky test.
    let still_failing = [with(("d.py", "z.py")), vec![run(9, "e.py", Failed)]].concat();
    assert_eq!(signs(&still_failing).len(), 4);
}
