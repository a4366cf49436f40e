//! The variants of a build matrix.

use shortlist_core::assemble;

use crate::support::reason_of;
use crate::trained::{Trained, tests};

const OAK: &str = "tests/test_oak.py";

#[test]
fn only_a_pass_on_the_same_variant_clears_a_failure() {
    let project = Trained::new();
    let record = |minute: u8, variant: &str, failed: &[&str]| {
        project
            .record(&tests(), failed, &format!("--variant {variant} --at 2025-03-01T00:{minute}:00Z"))
            .ok();
    };
    let reason = |variant: &str| reason_of(&project.plan(&format!("--variant {variant}")), OAK).to_owned();
    record(10, "windows", &[OAK]);
    record(20, "linux", &[]);
    assert_eq!([reason("windows"), reason("linux")], ["failing", "failing_elsewhere"]);
    record(30, "windows", &[]);
    assert!(!reason("windows").starts_with("failing") && !reason("linux").starts_with("failing"));
}

#[test]
fn a_variant_has_its_own_durations_tests_and_clock() {
    let project = Trained::new();
    project.record(&tests(), &[], "--variant linux --run one").ok();
    project.report("report.xml", tests().iter().filter(|test| *test != OAK), &[]);
    project.write("report.xml", project.read("report.xml").replace("1.5", "6"));
    project.command("record report.xml", "--variant windows --run one").ok();
    let plan = |variant: &str| project.plan(&format!("--budget 30s --variant {variant}"));
    assert_eq!(
        (&plan("linux")["verdict"], plan("windows")["selected"].as_array().unwrap().len()),
        (&"all".into(), 5)
    );
    assert_eq!(reason_of(&plan("windows"), OAK), "new");
    assert_eq!(plan("macos")["reason"], "a full run is due on macos: none is recorded");
}

#[test]
fn one_fault_on_six_variants_is_one_broken_run() {
    let project = Trained::scripted("");
    let broken_runs = || project.plan("")["promises"][0]["delivered"]["broken_runs"].as_u64().unwrap();
    let before = broken_runs();
    project.write("broken", OAK);
    for variant in 0..6 {
        project.job(&format!("CI=true --all --variant v{variant}")).exits(3);
    }
    assert_eq!(broken_runs(), before + 1);
}

#[test]
fn one_variant_does_not_stand_in_for_anothers_shard_or_subset() {
    for variant_runs in [["--all --shard 1/2", "--all --shard 2/2"], ["--all", "--budget 20%"]] {
        let project = Trained::scripted("");
        project.job("CI=true --all --variant b --run earlier").ok();
        project.job(&format!("CI=true --run one --variant a {}", variant_runs[0])).ok();
        project.job(&format!("CI=true --run one --variant b {}", variant_runs[1])).ok();
        assert!(!assemble(project.records()).iter().find(|run| run.name == "one").unwrap().is_full());
    }
}
