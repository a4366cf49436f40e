//! A job that starts and leaves no record makes its branch run everything, until a full run has followed.
#![cfg(unix)]

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use shortlist_core::{Record, assemble};
use shortlist_datasets::files::files_below;
use shortlist_models::Model;

use crate::support::{Output, program};
use crate::trained::{NOW, Trained, history, model_of};

/// By `STEP`, a test stops the job or takes its store away.
const COMMANDS: &str = r#"
[commands]
list = "ls tests/*.py"
run = '''
case "$STEP" in
    kill) kill -KILL $PPID; exit;;
    cancel) exit 143;;
    unmount) mv store unmounted;;
esac
while read -r test; do
    echo "<testcase name='it' file='$test' time='1.5'/>"
    if [ "$STEP" = stop ]; then exit 143; fi
    if [ "$STEP" = signal ]; then trap '' TERM; kill -TERM $PPID; sleep 1; exit; fi
done < "$SHORTLIST_SELECTION" > "$SHORTLIST_REPORTS/report.xml"
'''
"#;
const LOST: &str = "lost_job";
const SELECTS: &str = "recall";
/// Selects more than the recall target does, and not everything.
const WIDE: &str = "--budget 50%";

/// A model that knows these records by their ids. The store is not expected to hold those of its earlier history.
fn model_for(records: Vec<Record>) -> Vec<u8> {
    static TRAINED: LazyLock<Vec<u8>> = LazyLock::new(|| model_of(history(240)));
    let mut model = Model::from_bytes(&TRAINED).unwrap();
    model.ingested = Default::default();
    for run in assemble(records) {
        model.suites.values_mut().for_each(|suite| suite.update(&run).unwrap());
        model.ingested.extend(run.records);
    }
    model.to_bytes().unwrap()
}

struct Team(Trained);

impl Team {
    fn with_store() -> Self {
        let project = Trained::new();
        project.configure(&format!("store = 'store'\n{COMMANDS}"));
        project.write("store/model.bin", model_for(Vec::new()));
        Self(project)
    }

    fn without_store() -> Self {
        let project = Trained::new();
        project.configure(COMMANDS);
        Self(project)
    }

    /// A job in the workspace of the last one.
    fn step(&self, words: &str) -> Output {
        self.0.job(&format!("CI=true --plan plan.json --branch topic {words}"))
    }

    fn new_workspace(&self) {
        if self.0.path("store").exists() {
            fs::remove_dir_all(self.0.path(".shortlist")).unwrap();
        }
    }

    fn kill(&self, words: &str) {
        self.new_workspace();
        let variables = words.split_whitespace().filter_map(|word| word.split_once('='));
        let output = Command::new(program("shortlist"))
            .args(["run", "--branch", "topic", "--at", NOW])
            .args(words.split_whitespace().filter(|word| !word.contains('=')))
            .current_dir(self.0.path(""))
            .env_clear()
            .envs([("PATH", "/usr/bin:/bin"), ("CI", "true"), ("STEP", "kill")])
            .envs(variables)
            .output()
            .unwrap();
        assert_eq!(output.status.signal(), Some(9), "{output:?}");
    }

    fn last_plan(&self) -> Value {
        serde_json::from_str(&self.0.read("plan.json")).unwrap()
    }

    fn last_rule(&self) -> String {
        self.last_plan()["rule"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn expect(&self, rule: &str, words: &str) {
        self.new_workspace();
        let output = self.step(words);
        assert_eq!(self.last_rule(), rule, "{}", output.stderr);
        assert!(output.code == 0 || words.contains("STEP="), "{}", output.stderr);
    }

    /// Runs a job that selects, and gives the tests that it was to run.
    #[track_caller]
    fn selection(&self, words: &str) -> BTreeSet<String> {
        self.new_workspace();
        let output = self.step(words);
        assert_ne!(self.last_rule(), LOST, "{}", output.stderr);
        let plan = self.last_plan();
        let tests = plan["selected"].as_array().unwrap().iter();
        tests.map(|test| test["test"].as_str().unwrap().to_owned()).collect()
    }

    fn push_commit(&self, content: &str) -> String {
        self.0.commit("Edit fern", &[("src/fern.py", content)])
    }

    /// Trains on the made-up history and the store's records, and pushes that model.
    fn night(&self) {
        self.new_workspace();
        self.0.run("shortlist pull --all").ok();
        self.0.write(".shortlist/model.bin", model_for(self.0.records()));
        self.0.run("shortlist push --model").ok();
    }

    fn stored(&self, folder: &str) -> Vec<std::path::PathBuf> {
        files_below(&self.0.path("store").join(folder)).unwrap()
    }
}

fn github(run: u32, job: &str) -> String {
    format!("GITHUB_ACTIONS=true GITHUB_RUN_ID={run} GITHUB_JOB={job}")
}

fn gitlab(run: u32, job: &str, id: u32) -> String {
    format!("GITLAB_CI=true CI_PIPELINE_ID={run} CI_JOB_NAME={job} CI_JOB_ID={id}")
}

#[test]
fn a_killed_job_costs_one_full_run_on_any_service() {
    let jenkins =
        |build: u32| format!("JENKINS_URL=x BUILD_NUMBER={build} BUILD_TAG=b{build} STAGE_NAME=unit");
    for team in [Team::with_store, Team::without_store] {
        for [killed, next, later] in [
            [1, 2, 3].map(|run| github(run, "unit")),
            [1, 2, 3].map(|id| gitlab(1, "unit", id)),
            [1, 2, 3].map(jenkins),
            ["", "", ""].map(str::to_owned),
        ] {
            let team = team();
            team.kill(&killed);
            team.expect(LOST, &format!("{next} --strict"));
            team.expect(SELECTS, &later);
        }
    }
}

#[test]
fn only_the_same_job_variant_and_branch_run_everything() {
    let team = Team::with_store();
    let job = |run, name, variant| format!("{} --variant {variant}", github(run, name));
    team.expect("requested", &format!("{} --all", job(1, "unit", "linux")));
    team.expect("requested", &format!("{} --all", job(1, "unit", "mac")));
    team.kill(&job(2, "unit", "linux"));
    team.expect(SELECTS, &job(3, "unit", "mac"));
    team.expect("requested", &format!("{} --all", job(4, "other", "linux")));
    team.expect(SELECTS, &job(5, "other", "linux"));
    team.0.job("CI=true --plan plan.json --branch another").ok();
    assert_eq!(team.last_rule(), SELECTS);
    team.expect(LOST, &format!("{} --dry-run", job(6, "unit", "linux")));
    team.expect(LOST, &job(6, "unit", "linux"));
}

#[test]
fn a_parallel_job_is_not_lost_but_a_repeated_step_is() {
    let team = Team::with_store();
    team.kill(&github(1, "unit"));
    team.step(&github(1, "unit")).ok();
    assert_eq!(team.last_rule(), LOST);
    team.kill(&github(2, "unit"));
    team.expect(SELECTS, &github(2, "unit"));
}

#[test]
fn every_job_of_a_matrix_with_one_name_must_finish() {
    let team = Team::with_store();
    team.kill(&github(1, "unit"));
    team.expect(LOST, &github(2, "unit"));
    team.expect(LOST, &format!("{} STEP=stop", github(2, "unit")));
    team.expect(LOST, &github(3, "unit"));
    team.expect(SELECTS, &github(4, "unit"));
}

#[test]
fn all_shards_must_run_though_their_number_and_names_change() {
    let team = Team::with_store();
    let shard = |run: u32, index: u32, count: u32| {
        format!("{} --shard {index}/{count}", gitlab(run, &format!("unit-{index}/{count}"), run * 10 + index))
    };
    team.kill(&format!("{} --all", shard(1, 3, 3)));
    let finds_lost_job = |words: String| {
        team.new_workspace();
        team.0.job(&format!("CI=true {words}")).ok().stderr.contains("has left no record")
    };
    assert!(!finds_lost_job(shard(1, 1, 3)));
    assert!(finds_lost_job(shard(2, 1, 2)));
    assert!(finds_lost_job(shard(3, 2, 2)));
    assert!(finds_lost_job(shard(3, 1, 2)));
    assert!(!finds_lost_job(shard(4, 1, 2)));
}

#[test]
fn a_job_that_follows_a_plan_looks_for_itself() {
    let team = Team::with_store();
    team.expect(SELECTS, "--dry-run");
    fs::copy(team.0.path("plan.json"), team.0.path("shared.json")).unwrap();
    team.kill(&github(1, "unit"));
    team.expect(LOST, &format!("{} --dry-run", github(2, "plan")));
    team.expect(LOST, &format!("{} --from-plan shared.json", github(2, "unit")));
    team.expect(SELECTS, &format!("{} --dry-run", github(3, "plan")));
}

#[test]
fn a_full_run_counts_on_a_rewritten_branch_and_not_on_an_older_commit() {
    let team = Team::with_store();
    team.0.switch("older");
    team.0.switch("topic");
    team.push_commit("three\n");
    team.kill("");
    team.0.switch("older");
    team.expect(LOST, "--at 2025-03-01T02:00:00Z");
    team.push_commit("amended\n");
    team.expect(LOST, "--at 2025-03-01T00:30:00Z");
    team.expect(SELECTS, "--at 2025-03-01T02:00:00Z");
}

#[test]
fn a_full_run_that_is_stopped_is_lost_whatever_it_reported() {
    for step in ["cancel", "stop", "signal"] {
        let team = Team::with_store();
        team.expect("requested", &format!("{} --all STEP={step}", gitlab(1, "unit", 1)));
        team.expect(LOST, &gitlab(1, "unit", 2));
        team.expect(SELECTS, &gitlab(2, "unit", 3));
    }
}

#[test]
fn the_tests_of_a_stopped_subset_run_again_until_a_job_finishes_them() {
    for team in [Team::with_store(), Team::without_store()] {
        let usual = team.selection("--dry-run");
        let stopped = team.selection(&format!("{} {WIDE} STEP=signal", github(1, "unit")));
        assert!(!stopped.is_subset(&usual));
        assert!(!team.selection(&github(2, "other")).is_superset(&stopped));
        assert!(team.selection(&format!("{} STEP=cancel", github(2, "unit"))).is_superset(&stopped));
        team.push_commit("three\n");
        assert!(team.selection(&github(3, "unit")).is_superset(&stopped));
        assert!(!team.selection(&github(4, "unit")).is_superset(&stopped));
    }
}

#[test]
fn the_night_keeps_a_stopped_subset_until_all_shards_have_followed() {
    let team = Team::with_store();
    let stopped = team.selection(&format!("{} {WIDE} STEP=stop", github(1, "unit")));
    team.night();
    for index in [1, 2] {
        assert!(team.selection("--dry-run").is_superset(&stopped));
        team.new_workspace();
        team.0.job(&format!("CI=true --branch topic {} --shard {index}/2", github(2, "unit"))).ok();
    }
    assert!(!team.selection("--dry-run").is_superset(&stopped));
    team.night();
    assert_eq!(team.stored("marks").len(), 0);
}

#[test]
fn a_given_plan_must_hold_the_tests_of_a_stopped_subset() {
    for (plan, rule) in [("before.json", LOST), ("after.json", SELECTS)] {
        let team = Team::with_store();
        team.expect(SELECTS, "--dry-run");
        fs::copy(team.0.path("plan.json"), team.0.path("before.json")).unwrap();
        team.selection(&format!("{} {WIDE} STEP=stop", github(1, "unit")));
        team.expect(SELECTS, &format!("{} --dry-run", github(2, "plan")));
        fs::copy(team.0.path("plan.json"), team.0.path("after.json")).unwrap();
        team.expect(rule, &format!("{} --from-plan {plan}", github(2, "unit")));
    }
}

#[test]
fn a_job_that_cannot_push_is_lost_until_its_record_arrives() {
    let team = Team::with_store();
    team.step(&format!("{} STEP=unmount", github(1, "unit"))).ok().says("NOT sent");
    fs::rename(team.0.path("unmounted"), team.0.path("store")).unwrap();
    fs::rename(team.0.path(".shortlist"), team.0.path("kept")).unwrap();
    team.step("--dry-run").ok();
    assert_eq!(team.last_rule(), LOST);
    team.0.run("shortlist push --history kept").ok();
    team.expect(SELECTS, "--dry-run");
}

#[test]
fn a_lost_record_or_a_damaged_mark_counts_as_a_lost_job() {
    let team = Team::with_store();
    team.expect(SELECTS, &github(1, "unit"));
    fs::remove_file(&team.stored("records")[0]).unwrap();
    team.night();
    team.expect(LOST, &github(2, "unit"));
    for path in team.stored("marks") {
        fs::write(path, "{").unwrap();
    }
    team.expect(LOST, &github(3, "unit"));
    team.expect(SELECTS, &github(4, "unit"));
}

#[test]
fn the_night_removes_all_marks_but_the_open_ones() {
    let team = Team::with_store();
    team.expect(SELECTS, &github(1, "unit"));
    team.kill(&github(2, "unit"));
    team.night();
    assert_eq!(team.stored("marks").len(), 1);
    team.expect(LOST, &github(3, "unit"));
    team.night();
    assert_eq!(team.stored("marks").len(), 0);
}

#[test]
fn a_job_that_stops_before_its_tests_or_cannot_leave_a_mark_costs_nothing() {
    let team = Team::with_store();
    team.step("--tests absent.csv").fails_with(&["absent.csv"]);
    team.expect(SELECTS, "");
    fs::remove_dir_all(team.0.path("store/marks")).unwrap();
    std::os::unix::fs::symlink("absent", team.0.path("store/marks")).unwrap();
    team.new_workspace();
    team.step("").ok().says("cannot keep this job's mark");
    assert_eq!(team.stored("records").len(), 2);
    assert_eq!(team.last_rule(), SELECTS);
}
