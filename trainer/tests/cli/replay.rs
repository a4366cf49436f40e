//! The replay sees no future, and scores as `select` does.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use shortlist_core::{Change, FileChange, Outcome, Record};
use shortlist_datasets::RecordFolder;
use shortlist_models::REQUIRED_SCORE;

use crate::support::Sandbox;
use crate::{simulated, write_tables};

const RUNS: usize = 300;
const RECALL: &str = "--recall 0.8";

type TestDecisions = BTreeMap<(usize, String), (f64, bool)>;

/// `words` is a variable or a flag.
fn decisions(records: &[Record], words: &str) -> TestDecisions {
    decisions_with("", records, words)
}

fn decisions_with(configuration: &str, records: &[Record], words: &str) -> TestDecisions {
    let project = Sandbox::new();
    project.write("shortlist.toml", configuration);
    write_tables(&project, "history", records);
    let (variables, flags) = if words.contains('=') { (words, "") } else { ("", words) };
    project
        .run(&format!(
            "{variables} shortlist-trainer evaluate --history history --decisions out.csv {RECALL} {flags}"
        ))
        .ok();
    let decision = |line: &str| {
        let cells: Vec<&str> = line.split(',').collect();
        (
            (cells[0]["run-".len()..].parse().unwrap(), cells[1].to_owned()),
            (cells[2].parse().unwrap(), cells[3] == "true"),
        )
    };
    project.read("out.csv").lines().skip(1).map(decision).collect()
}

/// With distances from run 100 on, so that the graph's arrival is covered too.
fn history() -> Vec<Record> {
    let mut records = simulated(RUNS);
    for record in &mut records[100..] {
        record.has_user_distances = true;
        for (index, result) in record.results.iter_mut().enumerate() {
            result.distance = (result.failed() || index % 3 == 0).then_some(1 + index as u32 % 2);
        }
    }
    records
}

#[test]
fn nothing_leaks_from_a_runs_results_or_from_later_runs() {
    let original = history();
    let before = decisions(&original, "");
    // Before the graph, the last run of a tenth, the first of one, and one in between.
    for pivot in [95, 209, 240, 255] {
        let mut random = ChaCha8Rng::seed_from_u64(pivot as u64);
        let mut altered = original.clone();
        for (step, record) in altered.iter_mut().enumerate().skip(pivot) {
            record.results.shuffle(&mut random);
            record.results.truncate(record.results.len() / 2);
            for result in &mut record.results {
                result.outcome =
                    [Outcome::Passed, Outcome::Failed, Outcome::Flaky][random.random_range(0..3)];
                result.seconds = Some(random.random_range(0.0..100.0));
                if step > pivot {
                    result.distance = None;
                    result.test = format!("{}{}", result.test, ["", "x"][random.random_range(0..2)]).into();
                }
            }
            if step > pivot {
                record.change = Change::new(vec![FileChange::modified(format!("shop/cart/{step}.py"))]);
            }
        }
        let after = decisions(&altered, "");
        let (past, future): (Vec<_>, Vec<_>) = after.iter().partition(|((step, _), _)| *step <= pivot);
        assert!(past.iter().any(|((step, _), _)| *step == pivot));
        assert!(pivot < 100 || past.iter().any(|((step, _), (_, selected))| *step == pivot && !selected));
        for (row, decision) in past {
            assert_eq!(before.get(row), Some(decision), "{row:?} with run {pivot} altered");
        }
        assert!(
            future.iter().any(|(row, decision)| before.get(*row).is_some_and(|earlier| earlier != *decision))
        );
    }
}

#[test]
fn the_number_of_threads_changes_no_decision() {
    assert!(decisions(&history(), "RAYON_NUM_THREADS=1") == decisions(&history(), "RAYON_NUM_THREADS=4"));
}

#[test]
fn select_gives_the_replays_scores() {
    let records = history();
    let replayed = decisions(&records, "");
    for tenth in [RUNS * 5 / 10, RUNS * 8 / 10] {
        let project = Sandbox::new();
        write_tables(&project, "history", &records[..tenth]);
        project.run("shortlist-trainer train --history history").ok();
        // The first run is scored by the model as trained, and the others after it has ingested their records.
        for (step, record) in records.iter().enumerate().skip(tenth).take(12) {
            let cell = |number: Option<u32>| number.map(|number| number.to_string()).unwrap_or_default();
            let files = record
                .change
                .files()
                .iter()
                .map(|file| format!("{}\t{}\t{}\n", file.path, cell(file.added), cell(file.deleted)));
            project.write("changed", format!("path\tadded\tdeleted\n{}", files.collect::<String>()));
            let tests =
                record.results.iter().map(|result| format!("{}\t{}\n", result.test, cell(result.distance)));
            project.write("tests", format!("test\tdistance\n{}", tests.collect::<String>()));
            let (branch, time) = (record.branch.as_ref().unwrap(), record.time);
            let plan = project.run(&format!("shortlist select --changed changed --tests tests --branch {branch} --at {time} --strategy model --format json")).ok().json();
            let planned: Vec<_> =
                ["selected", "skipped"].iter().flat_map(|list| plan[list].as_array().unwrap()).collect();
            assert_eq!(planned.len(), record.results.len());
            for test in planned {
                let (score, _) = replayed[&(step, test["test"].as_str().unwrap().to_owned())];
                // The replay gives a changed file's own test the highest score, since no cutoff skips it.
                let is_own = score == REQUIRED_SCORE && plan["selected"].as_array().unwrap().contains(test);
                assert!(is_own || test["score"].as_f64() == Some(score), "{test} in run {step}");
            }
            write_tables(&project, "next", std::slice::from_ref(record));
            for next in shortlist_trainer::history::History::read(&project.path("next")).unwrap().records {
                RecordFolder::new(&project.path(".shortlist")).add(&next).unwrap();
            }
        }
    }
}

#[test]
fn the_model_beats_recent_failures_where_changes_are_the_cause() {
    let project = Sandbox::new();
    write_tables(&project, "history", &simulated(600));
    let output = project.run(&format!(
        "shortlist-trainer evaluate --history history --strategy model,tree,recent --format json {RECALL}"
    ));
    let figure = |strategy: &str, name: &str| {
        let figure = output.json()["strategies"][strategy][name].take();
        figure.as_f64().or(figure["value"].as_f64()).unwrap()
    };
    assert!(
        figure("model", "cost") < 0.5 * figure("recent", "cost")
            && figure("tree", "cost@90") < figure("recent", "cost@90"),
        "{}",
        output.stdout
    );
    assert!(figure("model", "recall") > 0.7 && figure("model", "rule_breaks") == 0.0, "{}", output.stdout);
}

#[test]
fn every_baseline_goes_through_the_same_replay() {
    let project = Sandbox::new();
    write_tables(&project, "history", &history());
    let evaluate = |flags: &str| {
        project
            .run(&format!("shortlist-trainer evaluate --history history --format json {RECALL} {flags}"))
            .ok()
            .json()
    };
    let together = evaluate("--baselines")["strategies"].take();
    assert_eq!(together.as_object().unwrap().len(), 13);
    assert!(together.as_object().unwrap().values().all(|figures| figures["rule_breaks"] == 0));
    assert_eq!(together["path"], evaluate("--strategy path")["strategies"]["path"]);
    let cost = |strategy: &str| together[strategy]["cost@90"].as_f64().unwrap();
    assert_eq!(together["all"]["cost"], 1.0);
    // Own tests run under every strategy, which leaves `path` nothing to add on this project.
    for informed in ["first-day", "paper", "distance", "affected"] {
        assert!(cost(informed) < cost("random"), "{informed}: {together}");
    }
}

#[test]
fn the_closed_loop_learns_nothing_from_what_it_skipped() {
    let closed = |records: &[Record]| decisions(records, "--closed-loop");
    let mut records = history();
    let before = closed(&records);
    assert!(before.iter().all(|((step, _), (_, selected))| *selected || step % 10 != 0));
    // A fault that lasts two runs, in a test that the first skips.
    let ((step, test), _) =
        before.iter().find(|((step, _), (_, selected))| *step > 200 && step % 10 == 9 && !selected).unwrap();
    let fail = |records: &mut [Record], step: usize| {
        records[step].results.iter_mut().find(|result| *result.test == **test).unwrap().outcome =
            Outcome::Failed;
    };
    let hiding = |records: &[Record]| {
        let project = Sandbox::new();
        write_tables(&project, "history", records);
        let output = project.run(&format!(
            "shortlist-trainer evaluate --history history --closed-loop --format json {RECALL}"
        ));
        let hiding = output.ok().json()["strategies"]["model"]["hiding"].take();
        ["missed", "found"].map(|key| hiding[key].as_u64().unwrap())
    };
    let [missed, found] = hiding(&records[..]);
    fail(&mut records, *step);
    assert!(closed(&records) == before);
    assert_eq!(hiding(&records), [missed + 1, found]);
    fail(&mut records, step + 1);
    assert!(hiding(&records)[1] > found);
}

#[test]
fn no_outcome_or_duration_of_a_skipped_test_moves_a_decision_of_the_closed_loop() {
    let mut records = history();
    let before = decisions(&records, "--closed-loop");
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut altered = 0;
    for (step, record) in records.iter_mut().enumerate() {
        for result in record.results.iter_mut().filter(|result| !before[&(step, result.test.to_string())].1) {
            result.outcome = [Outcome::Passed, Outcome::Failed, Outcome::Flaky][random.random_range(0..3)];
            result.seconds = Some(random.random_range(0.0..100.0));
            altered += 1;
        }
    }
    assert!(altered > before.len() / 4);
    assert!(decisions(&records, "--closed-loop") == before);
    assert!(decisions(&records, "") != decisions(&history(), ""), "the open loop does see them");
}

#[test]
fn as_configured_goes_through_the_rules_and_settings_of_select() {
    let mut records = simulated(RUNS);
    let [on_main, all, ignored, plain] = [250, 251, 252, 253];
    records[on_main].branch = Some("main".to_owned());
    records[all].change = Change::new(vec![FileChange::modified("schema.sql")]);
    records[ignored].change = Change::new(vec![FileChange::modified("notes/a.txt")]);
    let configuration = r#"
        full_run_every = "1000d"
        full_run_every_runs = 1000
        full_run_share = 0.0
        run_all = ["*.sql"]
        ignore = ["notes/"]
        must_run = ["tests/cart/test_api.py"]
        run_together = [["tests/cart/test_api.py", "tests/search/test_jobs.py"]]
    "#;
    let decided = decisions_with(configuration, &records, "--closed-loop --as-configured");
    let selected = |run: usize| -> Vec<&str> {
        let of_run = decided.iter().filter(|((step, _), (_, selected))| *step == run && *selected);
        of_run.map(|((_, test), _)| test.as_str()).collect()
    };
    let tests = records[plain].results.len();
    assert_eq!([selected(on_main).len(), selected(all).len()], [tests; 2]);
    assert!(selected(plain).len() < tests / 2);
    let mut expected = vec!["tests/cart/test_api.py", "tests/search/test_jobs.py"];
    expected.extend(records[all].results.iter().filter(|result| result.failed()).map(|result| &*result.test));
    expected.sort_unstable();
    expected.dedup();
    assert_eq!(selected(ignored), expected);
}
