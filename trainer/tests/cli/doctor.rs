//! `doctor` finds each fault, and none in a sound set-up.

use std::sync::LazyLock;

use jiff::SignedDuration;
use shortlist_core::{Change, Observation, Outcome, PlanRecord, Record, TestResult, Verdict};

use crate::support::Sandbox;
use crate::{add_records, simulated};

const SOON: &str = "--at 2025-03-01T01:00:00Z";
static RECORDS: LazyLock<Vec<Record>> = LazyLock::new(|| simulated(120));

/// The exit status, and each check that is not ok.
fn examine(project: &Sandbox, flags: &str) -> (i32, Vec<String>) {
    let output = project.run(&format!("shortlist-trainer doctor --format json {flags}"));
    let checks = output.json()["checks"].as_array().unwrap().clone();
    let mut findings = Vec::new();
    for check in checks.iter().filter(|check| check["status"] != "ok") {
        assert!(check["advice"].is_string());
        findings.push(format!("{} {}", check["status"], check["check"]).replace('"', ""));
    }
    (output.code, findings)
}

#[track_caller]
fn finds(project: &Sandbox, flags: &str, status: i32, expected: &[&str]) {
    assert_eq!(examine(project, flags), (status, expected.iter().map(|own| (*own).to_owned()).collect()));
}

fn trained(edit: impl Fn(usize, &mut Record)) -> Sandbox {
    let project = Sandbox::new();
    let mut records = RECORDS.clone();
    for (step, record) in records.iter_mut().enumerate() {
        edit(step, record);
    }
    add_records(&project, &records);
    project.write("shortlist.toml", "recall = 0.5");
    project.run("shortlist-trainer train").ok();
    project
}

fn plan(rule: &str, observation: Option<Observation>) -> Option<PlanRecord> {
    let rule = rule.parse().unwrap();
    let reason = "a reason".to_owned();
    Some(PlanRecord { verdict: Verdict::All, rule, reason, cutoff: None, skipped: Vec::new(), observation })
}

#[test]
fn the_set_up() {
    finds(&Sandbox::new(), "", 3, &["problem history"]);
    let project = trained(|_, _| {});
    finds(&project, &format!("{SOON} --strict"), 0, &[]);
    finds(&project, &format!("{SOON} --recall 0.99"), 3, &["problem broken_runs"]);
    finds(&project, "--at 2025-03-02T12:00:00Z", 0, &["warning full_runs"]);
    finds(&project, "--at 2025-03-02T12:00:00Z --strict", 3, &["warning full_runs"]);
    finds(&project, "--at 2025-04-01", 3, &["problem model_age", "problem full_runs"]);
    finds(&project, &format!("{SOON} --model absent.bin"), 3, &["problem model"]);
    finds(&project, &format!("{SOON} --suite web"), 3, &["problem history"]);
    project.write("tests.txt", "tests/cart/test_api.py::test_it\n");
    finds(&project, &format!("{SOON} --tests tests.txt"), 0, &[]);
    project.write("tests.txt", "cart.test_api\n");
    finds(&project, &format!("{SOON} --tests tests.txt"), 3, &["problem names"]);
    project
        .run("shortlist-trainer doctor --at 2025-04-01")
        .exits(3)
        .says("PROBLEM  model_age")
        .says("-> Run");

    project.write(".shortlist/records/cut.json.gz", "cut");
    finds(&project, SOON, 3, &["problem history"]);
    project.run("shortlist-trainer train").ok();
    finds(&project, SOON, 0, &["warning history"]);
}

#[test]
fn a_missing_model_is_a_problem_only_where_it_is_needed_and_overdue() {
    let project = Sandbox::new();
    add_records(&project, &RECORDS[RECORDS.len() - 3..]);
    let (status, findings) = examine(&project, SOON);
    assert!(status == 0 && findings.contains(&"warning model".to_owned()), "{findings:?}");
    project.write("shortlist.toml", "full_run_every = '30d'");
    finds(&project, "--at 2025-03-09", 3, &["problem model", "problem broken_runs"]);
    for policy in ["strategy = 'affected'", "budget = '20%'"] {
        project.write("shortlist.toml", format!("full_run_every = '30d'\n{policy}"));
        finds(&project, "--at 2025-03-09", 0, &[]);
    }
}

#[test]
fn runs_that_fall_short_of_a_due_full_run_and_a_nightly_job_that_has_stopped() {
    let project = trained(|_, _| {});
    let later = |hours: i64| {
        let mut record =
            Record { time: RECORDS[119].time + SignedDuration::from_hours(hours), ..RECORDS[119].clone() };
        record.key.run = format!("late-{hours}");
        record.incompleteness.unfinished = Some("it timed out".to_owned());
        Record { plan: plan("unknown_base", None), ..record }
    };
    add_records(&project, &[later(30), later(50)]);
    finds(
        &project,
        "--at 2025-03-03T03:00:00Z",
        3,
        &["warning model_age", "problem full_runs", "warning fallbacks"],
    );
}

#[test]
fn the_records() {
    let project = trained(|step, record| {
        record.change = Change::default();
        for result in &mut record.results {
            result.seconds = None;
        }
        record.results.push(TestResult::new(format!("test[/tmp/{step}]"), Outcome::Passed));
        record.results[0].outcome = [Outcome::Passed, Outcome::Flaky, Outcome::Failed][step % 3];
    });
    finds(&project, SOON, 0, &["warning names", "warning diffs", "warning durations", "warning flakes"]);
}

#[test]
fn the_recall_that_full_runs_saw() {
    for (misses, status, expected) in [(false, 0, &[][..]), (true, 3, &["problem recall"])] {
        let project = trained(|_, record| {
            let failed = record.results.iter().filter(|result| result.failed() && misses);
            let missed = failed.map(|result| result.test.clone()).collect();
            record.plan = plan("sampled", Some(Observation { missed, skipped_seconds: 1.0 }));
        });
        finds(&project, SOON, status, expected);
    }
}
