//! The nightly job.

#[path = "../../../predictor/tests/stored/damage.rs"]
mod damage;

use std::fs;

use jiff::SignedDuration;
use shortlist_codec::envelope::Envelope;
use shortlist_core::{Outcome, Record, TestResult};
use shortlist_models::{Model, Strategy};

use crate::support::Sandbox;
use crate::{add_records, simulated, write_tables};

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
fn a_damaged_record_is_set_aside_and_one_of_a_later_release_stops_training() {
    let project = Sandbox::new();
    project.run("shortlist-trainer train").fails_with(&[".shortlist", "no records"]);
    add_records(&project, &simulated(3));
    project.write(".shortlist/records/job-2/cut.json.gz", [0x1f, 0x8b]);
    project.run("shortlist-trainer evaluate").ok().says("cut.json.gz");
    let output = project.run("shortlist-trainer train --format json").ok().says("job-2/cut.json.gz");
    let summary = output.json();
    assert_eq!(summary["suites"]["default"]["runs"], 3);
    assert_eq!(fs::read(project.path(summary["set_aside"][0].as_str().unwrap())).unwrap(), [0x1f, 0x8b]);
    assert_ne!(
        project.run("shortlist select --branch a --format json").ok().json()["rule"],
        "unreadable_record"
    );

    let model = fs::read(project.path(".shortlist/model.bin")).unwrap();
    add_records(&project, &[Record { format: 2, ..simulated(4).remove(3) }]);
    project.run("shortlist-trainer train").fails_with(&["record format 2 needs a newer Shortlist"]);
    assert_eq!(fs::read(project.path(".shortlist/model.bin")).unwrap(), model);
}

#[test]
fn the_model_before_is_kept_unless_it_is_damaged_and_a_later_releases_stays() {
    let (project, records) = (Sandbox::new(), simulated(9));
    let read = |name: &str| fs::read(project.path(&format!(".shortlist/{name}.bin"))).unwrap();
    add_records(&project, &records[..3]);
    project.run("shortlist-trainer train").ok();
    let first = read("model");
    add_records(&project, &records[3..6]);
    project.run("shortlist-trainer train").ok().says("model.previous.bin");
    project.run("shortlist-trainer train").ok();
    assert!(read("model.previous") == first && read("model") != first);
    project.write(".shortlist/model.bin", "damaged");
    project.run("shortlist-trainer train").ok();
    assert!(read("model.previous") == first);

    project.write(".shortlist/model.bin", "shortlist model 99\n");
    project
        .run("shortlist-trainer train")
        .fails_with(&["model format 99 needs a newer Shortlist", "--replace"]);
    project.run("shortlist-trainer train --replace").ok();
}

#[test]
fn a_model_with_a_part_that_cannot_be_decoded_is_replaced() {
    for version in [4, 5] {
        let sample = format!("{}/../predictor/tests/stored/model-{version}.bin", env!("CARGO_MANIFEST_DIR"));
        let sample = fs::read(sample).unwrap();
        let first_record = Model::from_bytes(&sample).unwrap().ingested.ids().next().unwrap().to_owned();
        // The sample's branches, files and record ids start at these names.
        for first_name in ["died", "src/apple.py", &first_record] {
            let project = Sandbox::new();
            add_records(&project, &simulated(3));
            let (_, body) = damage::with_undecodable_part(&sample, first_name);
            project.write(".shortlist/model.bin", Envelope { kind: "model", version }.wrap(&body));
            project
                .run("shortlist-trainer train")
                .ok()
                .says(&format!("the part that starts at `{first_name}`"));
            let model = Model::from_bytes(&fs::read(project.path(".shortlist/model.bin")).unwrap()).unwrap();
            assert_eq!(model.ingested.count(), 3);
            assert!(!project.path(".shortlist/model.previous.bin").exists());
        }
    }
}

#[test]
fn trees_that_are_clearly_worse_are_turned_down_and_the_rest_is_refreshed() {
    let (project, records) = (Sandbox::new(), simulated(300));
    let train = |flags: &str| {
        let summary = project.run(&format!("shortlist-trainer train --prior none --format json {flags}"));
        summary.ok().json()["suites"]["default"].take()
    };
    let trees = || {
        let model = Model::from_bytes(&fs::read(project.path(".shortlist/model.bin")).unwrap()).unwrap();
        model.suites["default"].ranker(Some(Strategy::Model)).unwrap().ensemble().unwrap().clone()
    };
    add_records(&project, &records[..240]);
    train("");
    add_records(&project, &records[240..270]);
    let (good, good_trees) = (train(""), trees());
    assert!(
        good["kept_current_trees"] == false && good["comparison"]["broken_runs"].as_u64() > Some(10),
        "{good}"
    );

    // Old builds are imported with the wrong diffs, so that far and slow tests seem to be the ones that break.
    let faulty = |(step, record): (usize, &Record)| {
        let mut record =
            Record { time: record.time - SignedDuration::from_hours(24 * 400), ..record.clone() };
        record.key.run = format!("faulty-{step}");
        record.branch = Some(record.key.run.clone());
        record.incompleteness.unfinished = Some("imported as partial".to_owned());
        let package = record.change.paths()[0].split('/').nth(1).unwrap().to_owned();
        let is_far = |result: &&mut TestResult| !result.test.contains(&package) && result.seconds > Some(5.0);
        record.results.iter_mut().for_each(|result| result.outcome = Outcome::Passed);
        let far = record.results.iter_mut().filter(is_far).count();
        record.results.iter_mut().filter(is_far).nth(step % far).unwrap().outcome = Outcome::Failed;
        record
    };
    add_records(&project, &Vec::from_iter(records.iter().cycle().take(600).enumerate().map(faulty)));
    add_records(&project, &records[270..]);
    let kept = train("");
    assert!(kept["kept_current_trees"] == true && trees() == good_trees, "{kept}");
    assert!(
        kept["newest_run"] == "2025-03-01T00:00:00Z"
            && kept["broken_runs"].as_u64() > good["broken_runs"].as_u64()
    );
    assert!(train("--replace")["kept_current_trees"] == false && trees() != good_trees);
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
