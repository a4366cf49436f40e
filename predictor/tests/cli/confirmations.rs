//! A job in CI runs its new failures once more, which changes only what is learned.

use shortlist_core::{Outcome, TestResult};

use crate::retries::{APPLE, FAILED, FERN, OAK, project, retries};
use crate::trained::{Trained, tests};

fn result(project: &Trained, test: &str) -> TestResult {
    project.only_record().results.into_iter().find(|result| &*result.test == test).unwrap()
}

#[test]
fn a_flake_is_marked_and_still_fails_the_job_and_runs_next_time() {
    let project = project("", &[&[(OAK, "fails"), (FERN, "fails")], &[(FERN, "fails")]]);
    project.job("CI=true --all").exits(FAILED).says("tests/test_oak.py passed this time");
    assert_eq!(retries(&project), [[FERN, OAK]]);
    let oak = result(&project, OAK);
    assert_eq!((oak.outcome, oak.passed_too, oak.cases), (Outcome::Failed, true, Some(2)));
    assert!(result(&project, FERN).is_real_failure());
    assert_eq!(project.only_record().exit_code, Some(FAILED));

    // Both failures are known now, so they run, and neither is confirmed again.
    project.write(".git/outcomes.3", format!("{OAK} fails\n"));
    project.job("CI=true").exits(FAILED).says("2 failing");
    assert_eq!(retries(&project).len(), 2);
}

#[test]
fn a_skip_is_no_sign_of_a_flake() {
    let project = project("", &[&[(OAK, "fails")], &[(OAK, "skips-one")]]);
    project.job("CI=true --all").exits(FAILED);
    assert!(retries(&project).len() == 1 && result(&project, OAK).is_real_failure());
}

#[test]
fn nothing_is_confirmed_where_it_is_unwanted_or_says_nothing() {
    let group = format!("run_together = [['{OAK}', '{APPLE}']]");
    for (settings, job) in [
        ("", "--all"),
        ("retries = 0", "CI=true --all"),
        ("", "CI=true --all --retries 0"),
        (&group, "CI=true --all"),
    ] {
        let project = project(settings, &[&[(OAK, "fails")]]);
        project.job(job).exits(FAILED);
        assert!(retries(&project).is_empty(), "{settings} {job}");
    }
    let all = tests();
    let project = project("", &[&Vec::from_iter(all[..11].iter().map(|test| (test.as_str(), "fails")))]);
    project.job("CI=true --all").exits(FAILED);
    assert!(retries(&project).is_empty());
}

#[test]
fn a_confirmation_that_hangs_is_stopped_with_all_that_it_started() {
    let project = project("", &[&[(OAK, "fails")], &[(OAK, "fails")]]);
    project.write(".git/ending.2", "(while [ -d .git ]; do touch .git/alive; sleep 0.1; done) & wait");
    project.job("CI=true --all").exits(FAILED).says("ran out of time");
    assert!(project.only_record().full && result(&project, OAK).is_real_failure());
    std::fs::remove_file(project.path(".git/alive")).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(500));
    assert!(!project.path(".git/alive").exists());
}
