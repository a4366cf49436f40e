//! Damaged and lost records in a folder store, and the ways back. `e2e/tests/team` has the git store.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::SignedDuration;
use shortlist_core::{Code, Lineage, Record};
use shortlist_datasets::RecordFolder;

use crate::add_records;
use crate::archives::daily;
use crate::support::{Output, Sandbox};

const TRAIN: &str = "shortlist-trainer train --prior none --at 2025-03-02";

/// A store with 40 compacted records, and the workspace of its nightly job.
struct Team {
    nightly: Sandbox,
    store: PathBuf,
    latest: Record,
}

impl Team {
    fn new() -> Self {
        let nightly = Sandbox::new();
        let store = nightly.path("store");
        fs::create_dir(&store).unwrap();
        nightly.write("shortlist.toml", format!("store = {store:?}"));
        let records = daily(40);
        add_records(&nightly, &records);
        nightly.run(TRAIN).ok();
        nightly.run("shortlist push --model").ok();
        Self { nightly, store, latest: records[39].clone() }
    }

    /// Stores a full run of the branch, some hours after the history's last, and gives its file.
    fn full_run(&self, branch: &str, hours: i64) -> PathBuf {
        self.store_run(self.latest.clone(), branch, hours)
    }

    /// As [`Self::full_run`] on the branch `a`, for a merge of `tip` that CI made for this one run.
    fn full_run_of(&self, tip: &str, hours: i64, attempt: u32) -> PathBuf {
        let commit = format!("merge-{hours}");
        let code = Code { commit: commit.clone(), tip: tip.to_owned(), ..Code::default() };
        let lineage = Some(Lineage { code, ..Lineage::default() });
        let mut record = Record { commit: Some(commit), lineage, ..self.latest.clone() };
        record.key.attempt = attempt;
        self.store_run(record, "a", hours)
    }

    fn store_run(&self, mut record: Record, branch: &str, hours: i64) -> PathBuf {
        record.key.run = format!("{branch}-{hours}");
        record.branch = Some(branch.to_owned());
        record.time += SignedDuration::from_hours(hours);
        let record = record.seal();
        let folder = RecordFolder::new(&self.store);
        folder.add(&record).unwrap();
        folder.path_of(&record)
    }

    /// Runs the nightly job in a fresh workspace, and gives the output of its push.
    fn night(&self, flags: &str) -> Output {
        fs::remove_dir_all(self.nightly.path(".shortlist")).unwrap();
        self.nightly.run("shortlist pull --all").ok();
        self.nightly.run(&format!("{TRAIN} {flags}")).ok();
        self.nightly.run(&format!("shortlist push --model {flags}")).ok()
    }

    fn job(&self) -> Sandbox {
        let job = Sandbox::new();
        job.write("shortlist.toml", format!("store = {:?}\nfull_run_share = 0", self.store));
        job.write("changed.txt", "shop/cart/api.py");
        job.write(
            "tests.txt",
            String::from_iter(self.latest.results.iter().map(|own| format!("{}\n", own.test))),
        );
        job.run("shortlist pull").ok();
        job
    }

    /// The rule for a new job on the branch. The history is too short to select by, so without a loss it is
    /// [`NO_LOSS`].
    fn rule(&self, branch: &str) -> String {
        rule_in(&self.job(), branch)
    }
}

const NO_LOSS: &str = "uncalibrated";

fn rule_in(job: &Sandbox, branch: &str) -> String {
    let select = "CI=true shortlist select --changed changed.txt --tests tests.txt --format json";
    let plan = job.run(&format!("{select} --at 2025-03-01T12:00:00Z --branch {branch}")).ok().json();
    plan["rule"].as_str().unwrap().to_owned()
}

fn cut_end(file: &Path) {
    let bytes = fs::read(file).unwrap();
    fs::write(file, &bytes[..bytes.len() - 20]).unwrap();
}

#[test]
fn a_damaged_record_is_a_hidden_failure_of_its_branch_until_a_full_run() {
    let team = Team::new();
    cut_end(&team.full_run("a", 1));
    let kept = team.job();
    assert_eq!(rule_in(&kept, "a"), "unreadable_record");
    for _ in 0..3 {
        team.night("");
        assert_eq!([team.rule("a"), team.rule("b")], ["hidden_failure", NO_LOSS]);
    }
    kept.run("shortlist pull").ok();
    assert_eq!(rule_in(&kept, "b"), NO_LOSS);
    team.full_run("a", 2);
    assert_eq!(team.rule("a"), NO_LOSS);
}

#[test]
fn a_record_that_training_never_saw_gets_its_stand_in_from_the_push() {
    let team = Team::new();
    cut_end(&team.full_run("a", 1));
    team.nightly.run("shortlist push --model").ok().says("damaged files");
    assert_eq!([team.rule("a"), team.rule("b")], ["hidden_failure", NO_LOSS]);
}

#[test]
fn a_record_without_a_readable_branch_makes_each_branch_run_in_full_once() {
    let team = Team::new();
    team.full_run("b", 1);
    fs::write(team.full_run("a", 2), "").unwrap();
    team.night("").says("each branch runs everything");
    assert_eq!([team.rule("a"), team.rule("b")], ["hidden_failure"; 2]);
    team.full_run("b", 3);
    assert_eq!([team.rule("a"), team.rule("b")], ["hidden_failure", NO_LOSS]);
    team.night("");
    assert_eq!([team.rule("a"), team.rule("b")], ["hidden_failure", NO_LOSS]);
    team.night("--allow-shrink");
    assert_eq!(team.rule("a"), NO_LOSS);
}

#[test]
fn a_stand_in_follows_its_commit_to_another_branch() {
    let team = Team::new();
    let job = team.job();
    cut_end(&team.full_run_of(&job.commit("Break", &[("a", "1")]), 1, 1));
    team.night("");
    job.run("shortlist pull").ok();
    assert_eq!([rule_in(&job, "b"), team.rule("b")], ["hidden_failure", NO_LOSS]);
}

#[test]
fn a_full_run_of_older_or_other_code_does_not_make_up_for_a_loss() {
    let team = Team::new();
    let job = team.job();
    let [untested, tested, lost, newer] =
        ["1", "2", "3", "4"].map(|content| job.commit(content, &[("a", content)]));
    team.full_run_of(&tested, 1, 1);
    fs::write(team.full_run_of(&lost, 2, 1), "").unwrap();
    team.night("");
    let rule = || {
        job.run("shortlist pull").ok();
        rule_in(&job, "a")
    };
    for (tip, hours, attempt) in [(&*untested, 3, 2), (&*tested, 4, 1), ("elsewhere", 5, 1)] {
        team.full_run_of(tip, hours, attempt);
        assert_eq!(rule(), "hidden_failure", "{hours}");
    }
    team.night("");
    assert_eq!(rule(), "hidden_failure");
    team.full_run_of(&newer, 6, 1);
    job.commit("5", &[("a", "5")]);
    assert_eq!(rule(), NO_LOSS);
    team.night("");
    assert_eq!(rule(), NO_LOSS);
}

#[test]
fn another_problem_with_the_records_does_not_hide_a_loss() {
    let team = Team::new();
    fs::write(team.full_run("a", 1), "").unwrap();
    team.night("");
    team.full_run("b", 2);
    cut_end(&team.full_run("c", 3));
    assert_eq!([team.rule("a"), team.rule("b")], ["hidden_failure", "unreadable_record"]);
}

#[test]
fn a_few_lost_records_run_everything_and_outlast_the_night() {
    let team = Team::new();
    let file = team.full_run("a", 1);
    team.night("");
    fs::remove_file(file).unwrap();
    assert_eq!(team.rule("a"), "lost_records");
    team.night("");
    assert_eq!(team.rule("a"), "hidden_failure");
}

#[test]
fn a_store_with_only_its_model_runs_everything_until_the_loss_is_accepted() {
    let team = Team::new();
    fs::remove_dir_all(team.store.join("records")).unwrap();
    team.full_run("b", 1);
    assert_eq!(team.rule("a"), "lost_records");
    fs::remove_file(team.store.join("model.manifest.json")).unwrap();
    assert_eq!(team.rule("a"), "lost_records");
    let job = team.job();
    job.run("shortlist push --model --restore").fails_with(&["cannot restore it"]);
    job.run("shortlist-trainer doctor").exits(3).says("the store has lost 40 of the 40");
    team.night("--allow-shrink");
    assert_eq!(team.rule("a"), NO_LOSS);
}

#[test]
fn a_wiped_store_is_restored_from_the_nightly_workspace() {
    let team = Team::new();
    team.night("");
    fs::remove_dir_all(&team.store).unwrap();
    fs::create_dir(&team.store).unwrap();
    for command in ["pull --all", "push --model"] {
        team.nightly.run(&format!("shortlist {command}")).fails_with(&["last copy", "--restore"]);
    }
    team.nightly.run("shortlist push --model --restore").ok();
    assert_eq!(RecordFolder::new(&team.store).archived_since(jiff::Timestamp::UNIX_EPOCH).unwrap().len(), 40);
    // The records that came after the workspace's pull are gone.
    assert_eq!(team.rule("a"), "hidden_failure");
    team.full_run("a", 1);
    assert_eq!(team.rule("a"), NO_LOSS);
}

#[test]
fn the_night_repairs_a_damaged_index_and_an_archive_of_which_it_has_a_copy() {
    let team = Team::new();
    let archive = RecordFolder::new(&team.store).archives().unwrap().remove(1);
    let index = archive.index().unwrap();
    for damage in ["{", "{}"] {
        fs::write(archive.index_path(), damage).unwrap();
        team.night("").says("repaired");
        assert_eq!(archive.index().unwrap(), index);
    }
    cut_end(&archive.path);
    team.nightly.run("shortlist push --model").ok().says("repaired");
    archive.read().unwrap();
    assert_eq!(team.rule("a"), NO_LOSS);
}
