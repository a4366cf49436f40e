//! The nightly job.

use std::fs;

use shortlist_datasets::{Outcome, Record};

use crate::support::Sandbox;
use crate::{simulated, write_tables};

#[test]
fn tables_and_their_import_give_one_model_on_any_number_of_threads() {
    let project = Sandbox::new();
    write_tables(&project, "history", &simulated(120));
    project.run("RAYON_NUM_THREADS=1 shortlist-trainer train --history history --model in-place.bin").ok();
    project.run("shortlist-trainer import history").ok();
    assert!(
        project
            .run("RAYON_NUM_THREADS=3 shortlist-trainer train")
            .ok()
            .stdout
            .contains("120 runs (120 full)")
    );
    assert!(
        fs::read(project.path("in-place.bin")).unwrap()
            == fs::read(project.path(".shortlist/model.bin")).unwrap()
    );
    assert_eq!(fs::read_dir(project.path("history")).unwrap().count(), 3);
}

#[test]
fn a_bad_history_is_an_error_that_leaves_the_model_alone() {
    let project = Sandbox::new();
    project.run("shortlist-trainer train").fails_with(&[".shortlist", "no records"]);
    write_tables(&project, "history", &simulated(3));
    project.run("shortlist-trainer import history").ok();
    assert!(project.run("shortlist-trainer train").ok().stdout.contains("until then everything runs"));
    let model = fs::read(project.path(".shortlist/model.bin")).unwrap();
    project.write(".shortlist/records/job-2/cut.json.gz", [0x1f, 0x8b]);
    project.run("shortlist-trainer train").fails_with(&["cut.json.gz"]);
    assert_eq!(fs::read(project.path(".shortlist/model.bin")).unwrap(), model);
}

#[test]
fn suites_keep_their_own_histories_in_one_model() {
    let project = Sandbox::new();
    write_tables(&project, "long", &simulated(20));
    write_tables(&project, "short", &simulated(5));
    project.run("shortlist-trainer import long --suite api").ok();
    project.run("shortlist-trainer import short --suite web").ok();
    let summary = project.run("shortlist-trainer train").ok().stdout;
    assert!(summary.contains("suite api: 20 runs") && summary.contains("suite web: 5 runs"), "{summary}");
    project.run("shortlist-trainer evaluate").fails_with(&["--suite", "api, web"]);
    assert_eq!(project.run("shortlist-trainer evaluate --suite web --format json").ok().json()["runs"], 5);
}

#[test]
fn a_baseline_that_clearly_beats_the_model_takes_its_place() {
    let strategy_after_training = |records: &[Record]| {
        let project = Sandbox::new();
        write_tables(&project, "history", records);
        let summary = project.run("shortlist-trainer train --history history --prior none").ok().stdout;
        let strategy = project.run("shortlist select --format json").ok().json()["strategy"]
            .as_str()
            .unwrap()
            .to_owned();
        assert_eq!(
            summary.contains(&format!("`{strategy}` beat the model")),
            strategy != "model",
            "{summary}"
        );
        strategy
    };
    let mut records = simulated(400);
    assert_eq!(strategy_after_training(&records), "model");
    // The graph is exact, and every failure comes in the last tenth: too late for any trees.
    let last_tenth = records.len() * 9 / 10;
    for (step, record) in records.iter_mut().enumerate() {
        for (index, result) in record.results.iter_mut().enumerate() {
            let fails = step >= last_tenth && index == step * 7 % 47;
            result.outcome = if fails { Outcome::Failed } else { Outcome::Passed };
            result.distance = if index == 0 { Some(9) } else { fails.then_some(1) };
        }
    }
    assert_eq!(strategy_after_training(&records), "distance");
}
