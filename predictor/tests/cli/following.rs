//! What the rules and a variant's own history do to a plan that another job wrote.

use serde_json::Value;

use crate::support::{names, reason_of};
use crate::trained::{Trained, tests};

const OAK: &str = "tests/test_oak.py";

/// Has a budget of 20%, and recent full runs on `linux` and `windows`.
fn matrix(settings: &str) -> Trained {
    let project = Trained::new();
    project.configure(&format!("budget = '20%'\n{settings}"));
    project.record(&tests(), &[], "--variant windows --run 1 --at 2025-03-01T00:10:00Z").ok();
    project.record(&tests(), &[], "--variant linux --run 2 --at 2025-03-01T00:50:00Z").ok();
    project
}

fn write_plan(project: &Trained, words: &str) -> Value {
    project.plan(&format!("CI=true --plan plan.json {words}"))
}

fn follow(project: &Trained, words: &str) -> Value {
    project.command("select --from-plan plan.json --format json", &format!("CI=true {words}")).ok().json()
}

#[test]
fn a_variant_that_needs_nothing_more_runs_the_plans_tests() {
    let project = matrix("");
    let plan = write_plan(&project, "");
    assert_eq!(plan["verdict"], "subset");
    for variant in ["linux", "windows"] {
        let followed = follow(&project, &format!("--variant {variant}"));
        assert_eq!(followed["rule"], "budget");
        assert_eq!(names(&followed["selected"]), names(&plan["selected"]));
    }
}

#[test]
fn only_the_variant_whose_full_run_is_due_runs_everything() {
    let project = matrix("full_run_every = '30m'");
    assert_eq!(write_plan(&project, "")["rule"], "budget");
    assert_eq!(follow(&project, "--variant linux")["verdict"], "subset");
    let windows = follow(&project, "--variant windows");
    assert_eq!(windows["rule"], "full_run_due");
    assert_eq!(names(&windows["selected"]).len(), tests().len());
}

#[test]
fn shards_of_a_variant_whose_full_run_is_due_share_out_every_test() {
    let project = matrix("full_run_every = '30m'");
    write_plan(&project, "");
    let shards = [1, 2].map(|shard| follow(&project, &format!("--variant windows --shard {shard}/2")));
    let mut selected: Vec<&str> = shards.iter().flat_map(|shard| names(&shard["selected"])).collect();
    selected.sort_unstable();
    assert_eq!(selected, tests());
}

#[test]
fn a_failure_that_the_plan_did_not_know_runs_on_every_variant() {
    let project = matrix("");
    assert!(names(&write_plan(&project, "")["skipped"]).contains(&OAK));
    project.record(&tests(), &[OAK], "--variant windows --run 3 --at 2025-03-01T00:55:00Z").ok();
    assert_eq!(reason_of(&follow(&project, "--variant windows"), OAK), "failing");
    assert_eq!(reason_of(&follow(&project, "--variant linux"), OAK), "failing_elsewhere");
}

#[test]
fn a_test_that_never_ran_on_a_variant_runs_there_even_for_an_ignored_change() {
    let project = matrix("ignore = ['src/']");
    let without_oak: Vec<String> = tests().into_iter().filter(|test| test != OAK).collect();
    project.write("macos.txt", without_oak.join("\n"));
    project.record(&without_oak, &[], "--variant macos --run 3 --tests macos.txt").ok();
    let plan = write_plan(&project, "");
    assert_eq!([&plan["rule"], &plan["verdict"]], ["ignored", "none"]);
    assert_eq!(follow(&project, "--variant linux")["verdict"], "none");
    let macos = follow(&project, "--variant macos");
    assert_eq!(names(&macos["selected"]), [OAK]);
    assert_eq!(reason_of(&macos, OAK), "new");
}

#[test]
fn a_rule_that_ran_everything_in_the_plan_holds_on_each_variant() {
    for (settings, words, rule) in [
        ("run_all = ['src/']", "", "run_all"),
        ("protected_branches = ['topic']", "", "protected_branch"),
        ("", "--all", "requested"),
    ] {
        let project = matrix(settings);
        assert_eq!(write_plan(&project, words)["rule"], rule);
        let followed = follow(&project, "--variant linux");
        assert_eq!([&followed["rule"], &followed["verdict"]], [rule, "all"]);
    }
}

#[test]
fn a_request_to_run_everything_beats_the_plan_with_or_without_a_variant() {
    let project = matrix("");
    for planned_for in ["", "--variant linux"] {
        assert_eq!(write_plan(&project, planned_for)["verdict"], "subset");
        for request in ["--all", "SHORTLIST=off"] {
            let followed = follow(&project, &format!("--variant linux {request}"));
            assert_eq!([&followed["rule"], &followed["verdict"]], ["requested", "all"], "{request}");
        }
    }
}

#[test]
fn a_plan_without_a_test_list_gains_the_variants_failing_test() {
    let project = matrix("");
    let words = "CI=true --plan plan.json --changed changed.txt --branch topic --at 2025-03-01T01:00:00Z";
    project.write("changed.txt", "src/elm.py");
    let plan = project.command("select --format json", words).ok().json();
    assert_eq!(plan["has_inventory"], false);
    assert!(names(&plan["skipped"]).contains(&OAK));
    project.record(&tests(), &[OAK], "--variant windows --run 3 --at 2025-03-01T00:55:00Z").ok();
    assert!(!names(&follow(&project, "--variant windows")["skipped"]).contains(&OAK));
}

#[test]
fn a_model_that_the_following_job_cannot_read_runs_everything() {
    let project = matrix("");
    assert_eq!(write_plan(&project, "")["verdict"], "subset");
    project.write(".shortlist/model.bin", "damaged");
    let followed = follow(&project, "--variant linux");
    assert_eq!([&followed["rule"], &followed["verdict"]], ["no_model", "all"]);
}
