//! Pins every feature of several tests, after a seeded history.
//!
//! Stored trees were fitted to these values, so a change to one changes what every released model selects.
//! After a change that is meant, run this test with `UPDATE_SNAPSHOTS=1` and review the difference.
#![allow(clippy::unwrap_used)]

use jiff::Timestamp;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use shortlist_codec::sections::{SectionReader, SectionWriter};
use shortlist_core::{Change, ComputedSignals, Extent, FileChange, Outcome, Reach, Run, TestResult};
use shortlist_features::{Feature, FeatureExtractor, Row, State};

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pinned/rows.txt");
/// The seeded state as a model file holds it.
const STORED_STATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pinned/state.bin");
/// Platforms differ in the last digits of logarithms and powers.
const TOLERANCE: f32 = 1e-4;

/// Each has a source file and a test.
const MODULES: [&str; 8] = [
    "cart/basket",
    "cart/discount",
    "cart/basket_total",
    "mail/sender",
    "mail/queue_timeout",
    "pay/card/charge",
    "pay/card/refund",
    "search",
];
/// The places in [`MODULES`] of the tests whose rows are pinned.
const PINNED: [usize; 5] = [0, 1, 4, 5, 7];
const BRANCHES: [&str; 3] = ["main", "topic", "fix"];
const RUNS: i64 = 150;
const SECONDS_BETWEEN_RUNS: i64 = 11 * 3_600;

fn source_file(module: usize) -> String {
    format!("src/shop/{}.py", MODULES[module])
}

fn test_file(module: usize) -> String {
    format!("tests/shop/{}_test.py", MODULES[module])
}

fn edit(path: String, added: u32, deleted: u32) -> FileChange {
    FileChange { added: Some(added), deleted: Some(deleted), ..FileChange::modified(path) }
}

/// A pass of one module's test, with what the graph and coverage say of it when `changed` changes.
fn pass(module: usize, changed: usize) -> TestResult {
    let hops = module.abs_diff(changed) as u32 + 1;
    let reach = match hops {
        ..=2 => Reach::Covers,
        3..=5 => Reach::NotCovered,
        _ => Reach::Unknown,
    };
    TestResult {
        file: Some(test_file(module).into()),
        distance: (hops <= 4).then_some(hops),
        reach: Some(reach),
        ..TestResult::new(test_file(module), Outcome::Passed)
    }
}

fn run_at(step: i64, branch: &str, files: Vec<FileChange>, mut results: Vec<TestResult>) -> Run {
    results.sort_by(|a, b| a.test.cmp(&b.test));
    Run {
        name: step.to_string(),
        time: Timestamp::from_second(1_700_000_000 + step * SECONDS_BETWEEN_RUNS).unwrap(),
        branch: branch.to_owned(),
        change: Change::new(files),
        results,
        signals: ComputedSignals { dependencies: true, coverage: true },
        extent: Extent::Full,
        ..Run::default()
    }
}

fn random_run(step: i64, random: &mut ChaCha8Rng) -> Run {
    let changed = random.random_range(0..MODULES.len());
    let mut files = vec![edit(source_file(changed), random.random_range(1..40), random.random_range(0..9))];
    if random.random_bool(0.4) {
        files.push(edit(test_file(changed), random.random_range(1..20), 0));
    }
    if random.random_bool(0.2) {
        files.push(edit("docs/guide.md".to_owned(), 2, 1));
    }
    let is_selective = step % 4 == 1;
    let mut results = Vec::new();
    for module in 0..MODULES.len() {
        let mut result = pass(module, changed);
        let is_written = module < 7 || step >= 60;
        if !is_written || is_selective && result.distance.is_none() {
            continue;
        }
        result.seconds = Some((1 + module) as f32 * random.random_range(0.5..1.5));
        if random.random_bool(if result.reach == Some(Reach::Covers) { 0.25 } else { 0.02 }) {
            result.outcome = Outcome::Failed;
        } else if random.random_bool(0.05) {
            result.outcome = Outcome::Flaky;
        }
        results.push(result);
    }
    let branch = BRANCHES[random.random_range(0..BRANCHES.len())];
    let extent = if is_selective { Extent::Selective } else { Extent::Full };
    Run { extent, ..run_at(step, branch, files, results) }
}

fn seeded_state() -> State {
    let mut random = ChaCha8Rng::seed_from_u64(14);
    let mut state = State::default();
    for step in 0..RUNS {
        state.update(&random_run(step, &mut random)).unwrap();
    }
    // It leaves a test failing, and an edit that the next change repeats.
    let failure = TestResult { outcome: Outcome::Failed, ..pass(2, 0) };
    state.update(&run_at(RUNS, "main", vec![edit(source_file(0), 5, 2)], vec![pass(0, 0), failure])).unwrap();
    state
}

fn pinned_rows(state: &State) -> [Row; PINNED.len()] {
    let files = vec![
        edit(source_file(0), 5, 2),
        edit(source_file(3), 12, 4),
        edit(test_file(3), 7, 0),
        edit("src/shop/cart/voucher.py".to_owned(), 30, 0),
        edit("docs/guide.md".to_owned(), 9, 9),
        edit("pyproject.toml".to_owned(), 1, 1),
    ];
    let next = run_at(RUNS + 1, "topic", files, Vec::new());
    let extractor = FeatureExtractor::new(state, (&next).into()).unwrap();
    PINNED.map(|module| extractor.row(state.id(&test_file(module)).unwrap(), (&pass(module, 0)).into()))
}

/// A table with a line for each feature and a column for each test.
fn table(rows: &[Row]) -> String {
    let line = |name: &str, cells: Vec<String>| {
        let cells: String = cells.iter().map(|cell| format!(" {cell:>18}")).collect();
        format!("{name:<24}{cells}\n")
    };
    let mut table = line("feature", PINNED.map(|module| MODULES[module].to_owned()).into());
    for &feature in Feature::ALL {
        table += &line(feature.name(), rows.iter().map(|row| format!("{:?}", row[feature])).collect());
    }
    table
}

fn cells_agree(found: &str, pinned: &str) -> bool {
    match (found.parse::<f32>(), pinned.parse::<f32>()) {
        (Ok(found), Ok(pinned)) if !pinned.is_nan() => (found - pinned).abs() <= TOLERANCE * pinned.abs(),
        _ => found == pinned,
    }
}

#[track_caller]
fn assert_as_pinned(rows: &[Row]) {
    let found = table(rows);
    let pinned = std::fs::read_to_string(SNAPSHOT).unwrap();
    let mut differences = String::new();
    for (found, pinned) in found.lines().zip(pinned.lines()) {
        if !found.split_whitespace().zip(pinned.split_whitespace()).all(|(a, b)| cells_agree(a, b)) {
            differences += &format!("- {pinned}\n+ {found}\n");
        }
    }
    assert!(differences.is_empty(), "features differ from {SNAPSHOT}:\n{differences}");
    assert_eq!(found.split_whitespace().count(), pinned.split_whitespace().count(), "cells in the table");
}

#[test]
fn whole_rows_are_as_pinned() {
    let state = seeded_state();
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(SNAPSHOT, table(&pinned_rows(&state))).unwrap();
        let mut sections = SectionWriter::default();
        state.write_sections(&mut sections).unwrap();
        std::fs::write(STORED_STATE, sections.finish().unwrap()).unwrap();
    }
    assert_as_pinned(&pinned_rows(&state));

    // Two stored fields of one type that changed places would still decode, and only their values would tell.
    let bytes = std::fs::read(STORED_STATE).unwrap();
    let stored = SectionReader::new(&bytes).unwrap().read_all(State::read_sections).unwrap();
    assert_as_pinned(&pinned_rows(&stored));
}

#[test]
fn every_feature_has_a_value_in_some_row() {
    let rows = pinned_rows(&seeded_state());
    let is_never_filled = |feature: &&Feature| rows.iter().all(|row| row[**feature].is_nan());
    let never_filled: Vec<&Feature> = Feature::ALL.iter().filter(is_never_filled).collect();
    assert!(never_filled.is_empty(), "nothing fills {never_filled:?}");
}
