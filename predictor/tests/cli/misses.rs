//! `shortlist misses`, and what periodic full runs record for `doctor`.

use serde_json::Value;

use crate::support::names;
use crate::trained::{Trained, tests};

const OAK: &str = "tests/test_oak.py";

fn at(hour: u32) -> String {
    format!("--at 2025-03-01T{hour:02}:00:00Z")
}

/// Edits a module on a new branch, and runs what is selected. Gives the score of `OAK` if that is skipped.
fn propose(project: &Trained, module: &str, hour: u32) -> Option<f64> {
    project.switch("main");
    project.switch(module);
    project.commit("Edit", &[(&format!("src/{module}.py"), "edited\n")]);
    let plan = project.plan(&format!("--plan plan.json {}", at(hour)));
    let selected: Vec<String> = names(&plan["selected"]).into_iter().map(str::to_owned).collect();
    project.record(&selected, &[], &format!("--plan plan.json {}", at(hour))).ok();
    plan["skipped"].as_array().unwrap().iter().find(|test| test["test"] == OAK)?["score"].as_f64()
}

fn normalize_name(project: &Trained, module: &str) {
    project.switch("main");
    project.commit("Merge", &[(&format!("src/{module}.py"), "edited\n")]);
}

fn nightly(project: &Trained, failed: &[&str], hour: u32) {
    project.switch("main");
    let variables =
        format!("GITHUB_ACTIONS=true GITHUB_EVENT_NAME=schedule GITHUB_REF_NAME=main GITHUB_RUN_ID={hour}");
    project.record(&tests(), failed, &format!("{variables} {}", at(hour))).ok();
}

fn escapes(project: &Trained, flags: &str) -> Vec<Value> {
    project.run(&format!("shortlist misses --format json {flags}")).ok().json()["escapes"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn a_change_is_no_suspect_once_the_test_has_passed_on_code_that_holds_it() {
    let project = Trained::new();
    project.configure("min_tests = 1");
    nightly(&project, &[], 1);
    for (module, hour) in [("apple", 2), ("oak", 3), ("cedar", 4)] {
        assert_eq!(propose(&project, module, hour).is_none(), module == "oak");
        normalize_name(&project, module);
    }
    nightly(&project, &[OAK], 5);
    let [escape] = &escapes(&project, "")[..] else { unreachable!() };
    let suspects = Vec::from_iter(escape["suspects"].as_array().unwrap().iter().map(|own| &own["branch"]));
    assert_eq!(suspects, ["cedar"]);
}

#[test]
fn the_suspects_are_the_changes_that_skipped_the_test_and_came_in_since_its_last_pass() {
    let project = Trained::new();
    project.configure("min_tests = 1");
    project.run("shortlist misses").fails_with(&["no records"]);
    propose(&project, "apple", 1).unwrap();
    normalize_name(&project, "apple");
    let merged_late = propose(&project, "birch", 2).unwrap();
    nightly(&project, &[], 3);
    assert_eq!(propose(&project, "oak", 4), None);
    normalize_name(&project, "birch");
    let merged = propose(&project, "cedar", 5).unwrap();
    normalize_name(&project, "cedar");
    propose(&project, "daisy", 6).unwrap();
    normalize_name(&project, "oak");
    assert!(escapes(&project, "").is_empty());
    nightly(&project, &[OAK], 7);
    nightly(&project, &[OAK], 8);

    let [escape] = &escapes(&project, "")[..] else { unreachable!() };
    let suspects = escape["suspects"].as_array().unwrap().iter();
    let suspects: Vec<_> =
        suspects.map(|own| (own["branch"].as_str().unwrap(), own["merged"] == true)).collect();
    let [first, second] = if merged > merged_late { ["cedar", "birch"] } else { ["birch", "cedar"] };
    assert_eq!(suspects, [(first, true), (second, true), ("daisy", false)]);
    assert_eq!([&escape["test"], &escape["last_pass"]["run"], &escape["found"]["run"]], [OAK, "3", "7"]);
    project
        .run("shortlist misses")
        .ok()
        .says("test_oak.py is still failing")
        .says("src/cedar.py")
        .says("1 escape");
    assert!(escapes(&project, "fern").is_empty() && escapes(&project, "--since 2025-03-02").is_empty());
    normalize_name(&project, "elm");
    nightly(&project, &[], 9);
    assert_eq!(escapes(&project, "")[0]["still_failing"], false);
}

#[test]
fn another_branchs_failure_and_one_that_a_retry_clears_are_no_escapes() {
    let project = Trained::new();
    propose(&project, "apple", 1).unwrap();
    project.switch("topic");
    project.record(&tests(), &[OAK], &at(2)).ok();
    project.switch("main");
    project.record(&tests(), &[OAK], &format!("--run 9 {}", at(3))).ok();
    assert_eq!(escapes(&project, "").len(), 1);
    project.record(&tests(), &[], &format!("--run 9 --attempt 2 {}", at(4))).ok();
    assert!(escapes(&project, "").is_empty());
}

#[test]
fn a_periodic_or_observed_run_records_what_selection_would_have_missed() {
    for (config, flags, expected) in [
        ("full_run_every = '10m'", "", Some(vec![OAK.into()])),
        ("", "--observe", Some(vec![OAK.into()])),
        ("", "--all", None),
        ("run_all = ['src/']", "", None),
    ] {
        let project = Trained::scripted(config);
        project.write("broken", OAK);
        project.job(&format!("CI=true {flags}")).exits(3);
        let plan = project.records().remove(0).plan.unwrap();
        assert!(plan.skipped.is_empty());
        let missed = plan.observation.map(|observation| observation.missed);
        assert_eq!(missed, expected, "{config} {flags}");
    }
}
