//! `run --retries`, with a runner whose every attempt a test scripts.

use shortlist_core::Outcome;

use crate::trained::{Trained, tests};

pub const APPLE: &str = "tests/test_apple.py";
pub const FERN: &str = "tests/test_fern.py";
pub const OAK: &str = "tests/test_oak.py";
const ROSE: &str = "tests/test_rose.py";

/// The status with which the runner says that a test failed.
pub const FAILED: i32 = 3;

/// Attempt N takes each test's outcome from `.git/outcomes.N`, lists what it ran in `.git/ran.N`, and ends with
/// the shell in `.git/ending.N`.
const RUNNER: &str = r#"
[commands]
list = "ls tests/*.py"
run = '''
attempt=1
while [ -e .git/ran.$attempt ]; do attempt=$((attempt + 1)); done
report=$SHORTLIST_REPORTS/report.xml
status=0
while read -r test; do
    echo "$test" >> .git/ran.$attempt
    outcome=$(grep -sF "$test" .git/outcomes.$attempt | cut -d' ' -f2)
    case $outcome in
        fails|stops) mark='<failure/>' status=3 ;;
        skips) mark='<skipped/>' ;;
        *) mark= ;;
    esac
    echo "<testcase name='beside' file='$test'>$(if [ "$outcome" = skips ]; then echo "$mark"; fi)</testcase>"
    if [ "$outcome" = skips-one ]; then mark='<skipped/>'; fi
    echo "<testcase name='it' file='$test' time='1.5'>$mark</testcase>"
    if [ "$outcome" = stops ]; then break; fi
done < "$SHORTLIST_SELECTION" > "$report"
if [ -e .git/ending.$attempt ]; then . .git/ending.$attempt; fi
exit $status
'''
"#;

/// A test passes in every attempt that does not say otherwise.
pub fn project(settings: &str, attempts: &[&[(&str, &str)]]) -> Trained {
    let project = Trained::new();
    project.configure(&format!("{settings}\n{RUNNER}"));
    for (attempt, outcomes) in (1..).zip(attempts) {
        let lines: String = outcomes.iter().map(|(test, outcome)| format!("{test} {outcome}\n")).collect();
        project.write(&format!(".git/outcomes.{attempt}"), lines);
    }
    project
}

/// The tests that each attempt ran.
fn attempts(project: &Trained) -> Vec<Vec<String>> {
    (1..)
        .map_while(|attempt| std::fs::read_to_string(project.path(&format!(".git/ran.{attempt}"))).ok())
        .map(|ran| ran.lines().map(str::to_owned).collect())
        .collect()
}

/// The tests that each attempt after the first ran.
pub fn retries(project: &Trained) -> Vec<Vec<String>> {
    attempts(project).split_off(1)
}

fn recorded_outcome(project: &Trained, test: &str) -> Outcome {
    project.only_record().results.iter().find(|result| &*result.test == test).unwrap().outcome
}

#[test]
fn a_flake_ends_green_and_is_recorded_as_flaky() {
    let project = project("", &[&[(OAK, "fails")]]);
    project.job("CI=true --all --retries 3").ok().says("retry 1 of 3");
    assert_eq!(retries(&project), [[OAK]]);
    assert_eq!(recorded_outcome(&project, OAK), Outcome::Flaky);
    assert_eq!(recorded_outcome(&project, FERN), Outcome::Passed);
    let record = project.only_record();
    assert_eq!((record.full, record.exit_code, record.results.len()), (true, Some(0), tests().len()));
}

#[test]
fn a_real_failure_stays_red_after_exactly_the_retries_asked_for() {
    // The flag overrides the configuration.
    for (settings, flags, expected) in [
        ("retries = 3", "--retries 0", 0),
        ("", "--retries 1", 1),
        ("retries = 3", "", 3),
        ("retries = 3", "--retries 2", 2),
    ] {
        let project = project(settings, &[[(OAK, "fails")].as_slice(); 5]);
        project.job(&format!("CI=true --all {flags}")).exits(FAILED);
        assert_eq!(retries(&project), vec![[OAK]; expected], "{settings} {flags}");
        assert_eq!(recorded_outcome(&project, OAK), Outcome::Failed);
    }
}

#[test]
fn each_retry_runs_only_what_still_fails_and_a_flake_hides_no_failure() {
    let project = project("", &[&[(FERN, "fails"), (OAK, "fails")], &[(OAK, "fails")], &[(OAK, "fails")]]);
    project.job("CI=true --all --retries 2").exits(FAILED);
    assert_eq!(retries(&project), [vec![FERN, OAK], vec![OAK]]);
    assert_eq!(recorded_outcome(&project, FERN), Outcome::Flaky);
    assert_eq!(recorded_outcome(&project, OAK), Outcome::Failed);
}

#[test]
fn a_failure_is_retried_with_its_own_group_and_no_other() {
    let groups = "run_together = [['test_apple.py', 'test_oak.py'], ['test_fern.py', 'test_rose.py']]";
    let project = project(groups, &[&[(OAK, "fails")]]);
    project.job("CI=true --all --retries 1").ok();
    assert_eq!(retries(&project), [[APPLE, OAK]]);
    assert_eq!(recorded_outcome(&project, APPLE), Outcome::Passed);
}

#[test]
fn a_test_that_first_fails_in_a_retry_makes_the_job_red() {
    let group = "run_together = [['test_apple.py', 'test_oak.py']]";
    let project = project(group, &[&[(OAK, "fails")], &[(APPLE, "fails")]]);
    project.job("CI=true --all --retries 1").exits(FAILED);
    assert_eq!(recorded_outcome(&project, APPLE), Outcome::Failed);
}

#[test]
fn a_retry_runs_what_a_runner_that_stopped_left_undone() {
    let project = project("", &[&[(ROSE, "stops")]]);
    project.job("CI=true --all --retries 1").ok();
    assert_eq!(retries(&project), [[ROSE, "tests/test_sage.py", "tests/test_thyme.py"]]);
    let record = project.only_record();
    assert_eq!((record.full, record.results.len()), (true, tests().len()));
}

#[test]
fn a_retry_of_a_subset_runs_no_test_that_selection_skipped() {
    let project = project("", &[&[(FERN, "fails")]]);
    project.job("CI=true --budget 20% --retries 1").ok().says("subset");
    assert_eq!(retries(&project), [[FERN]]);
    let record = project.only_record();
    assert_eq!((record.full, record.results.len()), (false, attempts(&project)[0].len()));
}

#[test]
fn there_is_no_retry_where_more_than_a_test_went_wrong() {
    for (ending, status) in [
        // A failure outside any test.
        ("echo '<testsuite failures=\"1\"/>' > \"$SHORTLIST_REPORTS/setup.xml\"", FAILED),
        // A report that is cut short.
        ("echo '<testsuite><testcase name=' > \"$SHORTLIST_REPORTS/cut.xml\"", FAILED),
        // A crash of the runner.
        ("status=139", 139),
    ] {
        let project = project("", &[&[(OAK, "fails")]]);
        project.write(".git/ending.1", ending);
        project.job("CI=true --all --retries 2").exits(status);
        assert_eq!(attempts(&project).len(), 1, "{ending}");
        assert_eq!(recorded_outcome(&project, OAK), Outcome::Failed, "{ending}");
    }
}

#[test]
fn there_is_no_retry_where_the_runner_fails_and_no_test_does() {
    let project = project("", &[]);
    project.write(".git/ending.1", "status=1");
    project.job("CI=true --all --retries 2").exits(1);
    assert_eq!(attempts(&project).len(), 1);
    assert!(project.only_record().incompleteness.hidden_failure);
}

#[test]
fn a_skip_in_the_retry_is_no_pass() {
    for skip in ["skips", "skips-one"] {
        let project = project("", &[&[(OAK, "fails")], &[(OAK, skip)]]);
        project.job("CI=true --all --retries 1").exits(FAILED).says("first status stands");
        assert_eq!(retries(&project), [[OAK]]);
        assert_eq!(recorded_outcome(&project, OAK), Outcome::Failed);
    }
}

#[test]
fn a_test_that_skips_itself_in_a_subset_makes_everything_run() {
    for (then, status, outcome) in [("passes", 0, Outcome::Passed), ("fails", FAILED, Outcome::Failed)] {
        let project = project("retries = 0", &[&[(FERN, "skips")], &[(FERN, then)]]);
        project.job("CI=true --budget 20%").exits(status).says("running everything");
        assert_eq!(retries(&project), [tests()]);
        assert_eq!(recorded_outcome(&project, FERN), outcome);
        let record = project.only_record();
        assert_eq!((record.full, record.plan.unwrap().rule.code()), (true, "unchecked_test"));
    }
}

#[test]
fn a_test_that_runs_fewer_cases_than_in_the_last_full_run_makes_everything_run() {
    let project = project("", &[&[], &[(FERN, "skips-one")], &[(FERN, "fails")]]);
    project.job("CI=true --all").ok();
    project.job("CI=true --budget 20%").exits(FAILED).says("running everything");
}

#[test]
fn a_test_that_skips_itself_whatever_runs_fails_no_job() {
    let project = project("", &[[(FERN, "skips")].as_slice(); 2]);
    project.job("CI=true --budget 20%").ok().says("running everything");
    // That run was full, so the skip is now the usual one.
    for attempt in 1..=2 {
        std::fs::remove_file(project.path(&format!(".git/ran.{attempt}"))).unwrap();
    }
    project.job("CI=true --budget 20%").ok().says("subset");
    assert_eq!(attempts(&project).len(), 1);
}

/// Runs one job in which `FERN` always has this outcome, and gives how often the runner started.
fn starts(project: &Trained, words: &str, outcome: &str) -> usize {
    for attempt in 1..=attempts(project).len() {
        std::fs::remove_file(project.path(&format!(".git/ran.{attempt}"))).unwrap();
    }
    for attempt in 1..=2 {
        project.write(&format!(".git/outcomes.{attempt}"), format!("{FERN} {outcome}\n"));
    }
    let verdict = if words.contains(SUBSET) { "subset: run" } else { "all: run" };
    project.job(&format!("CI=true {words}")).ok().says(verdict);
    attempts(project).len()
}

const SUBSET: &str = "--budget 20%";
const MAIN: &str = "--all --branch main";

#[test]
fn the_jobs_of_a_run_do_not_add_up_to_the_usual_count() {
    let project = project("", &[]);
    for minute in 1..=2 {
        starts(&project, &format!("--all --run both --at 2025-03-01T00:5{minute}:00Z"), "skips-one");
    }
    assert_eq!(starts(&project, SUBSET, "skips-one"), 1);
    assert_eq!(starts(&project, SUBSET, "skips"), 2);
}

#[test]
fn a_job_is_compared_with_the_jobs_of_its_name() {
    let project = project("", &[]);
    let job =
        |name: &str| format!("GITHUB_ACTIONS=true GITHUB_EVENT_NAME=push GITHUB_JOB={name} --branch topic");
    starts(&project, &format!("{} --all --run both", job("fewer")), "skips-one");
    starts(&project, &format!("{} --all --run both", job("more")), "passes");
    assert_eq!(starts(&project, &format!("{} {SUBSET} --run a", job("fewer")), "skips-one"), 1);
    assert_eq!(starts(&project, &format!("{} {SUBSET} --run b", job("more")), "skips-one"), 2);
}

#[test]
fn a_skip_that_is_usual_for_changes_stays_so_whatever_main_runs() {
    for skip in ["skips-one", "skips"] {
        let project = project("", &[]);
        let jobs =
            [(MAIN, "passes", 1), (SUBSET, skip, 2), (MAIN, skip, 1), (MAIN, "passes", 1), (SUBSET, skip, 1)];
        for (minute, (words, outcome, expected)) in jobs.into_iter().enumerate() {
            let words = format!("{words} --at 2025-03-01T01:0{minute}:00Z");
            assert_eq!(starts(&project, &words, outcome), expected, "{skip} {words}");
        }
    }
}

#[test]
fn a_case_that_main_gains_is_expected_of_changes() {
    let project = project("", &[]);
    starts(&project, &format!("{MAIN} --at 2025-03-01T00:51:00Z"), "skips-one");
    starts(&project, "--all --at 2025-03-01T00:52:00Z", "skips-one");
    starts(&project, &format!("{MAIN} --at 2025-03-01T00:53:00Z"), "passes");
    assert_eq!(starts(&project, SUBSET, "skips-one"), 2);
}

#[test]
fn a_test_that_a_flake_kept_from_running_must_run() {
    let first = [(APPLE, "fails"), (OAK, "skips")];
    let project = project("", &[&first, &[(OAK, "skips")], &[(OAK, "fails")], &[(OAK, "fails")]]);
    project.job("CI=true --all --retries 1").exits(FAILED);
    assert_eq!(retries(&project)[..2], [vec![APPLE.to_owned(), OAK.to_owned()], tests()]);
}

#[test]
fn a_shard_that_runs_everything_records_only_its_own_passes() {
    let project = project("", &[]);
    let all_skip: String = tests().iter().map(|test| format!("{test} skips\n")).collect();
    project.write(".git/outcomes.1", all_skip);
    project.job("CI=true --all --shard 1/2").ok().says("running everything");
    let [own, everything] = attempts(&project).try_into().unwrap();
    assert_eq!((project.only_record().results.len(), everything), (own.len(), tests()));
}

#[test]
fn a_retry_that_succeeds_without_a_report_is_not_green() {
    let project = project("", &[&[(OAK, "fails")]]);
    project.write(".git/ending.2", "rm \"$report\"");
    project.job("CI=true --all --retries 1").exits(FAILED);
    assert_eq!(retries(&project), [[OAK]]);
    assert_eq!(recorded_outcome(&project, OAK), Outcome::Failed);
}

#[test]
fn a_shard_retries_only_its_own_tests() {
    let mut retried = Vec::new();
    for shard in ["1/2", "2/2"] {
        let project = project("", &[]);
        project.job("CI=true --all --dry-run --plan plan.json").ok();
        // The runner stops at its first test, so only the retry runs the rest of the shard.
        let everything_stops: String = tests().iter().map(|test| format!("{test} stops\n")).collect();
        project.write(".git/outcomes.1", everything_stops);
        project.job(&format!("CI=true --from-plan plan.json --shard {shard} --retries 1")).ok();
        let [first, retry] = attempts(&project).try_into().unwrap();
        assert_eq!((first.len(), retry.len()), (1, tests().len() / 2));
        assert_eq!(recorded_outcome(&project, &first[0]), Outcome::Flaky);
        assert!(!project.only_record().full);
        retried.extend(retry);
    }
    retried.sort();
    assert_eq!(retried, tests());
}
