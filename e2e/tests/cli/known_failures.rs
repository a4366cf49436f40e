//! A failure belongs to its commit, whatever the branch is called and whenever a job ran.

use shortlist_testkit::Output;

use crate::faulty_project::FaultyProject;

/// Each fault, and the status of a job that shows it.
const FAULTS: [(&str, i32); 2] = [("faults/a-linux", 1), ("faults/crash-linux", 3)];

/// Plays a story for each fault. It is given a good commit, and a later one that has failed a full run in `pr/1`.
fn for_each_fault(story: impl Fn(&FaultyProject, &str, &str, &str, i32)) {
    for (fault, status) in FAULTS {
        let project = FaultyProject::new(&[""]);
        let good = project.commit_on(&project.start, &[]);
        let bad = project.commit_on(&good, &[(fault, "yes")]);
        project.job(&bad, "pr/1", "linux", "--all").exits(status);
        // This pass is the test's latest result, so only the commit still tells of the failure.
        project.job(&project.commit_on(&project.start, &[]), "pr/other", "linux", "--all").ok();
        story(&project, &good, &bad, fault, status);
    }
}

#[track_caller]
fn assert_runs_nothing(job: Output) {
    job.ok().says("none: ");
}

#[test]
fn a_failure_follows_its_commit_to_another_pull_request_and_through_the_night() {
    for_each_fault(|project, good, bad, _, status| {
        project.train();
        assert_runs_nothing(project.job(good, "pr/3", "linux", ""));
        project.job(&project.commit_on(bad, &[]), "pr/2", "linux", "").exits(status);
    });
}

#[test]
fn a_later_pass_on_an_older_commit_clears_nothing_even_after_a_squash() {
    for_each_fault(|project, good, bad, _, status| {
        project.job(good, "pr/1", "linux", "--all").ok();
        project.job(&project.replay(bad, bad, good, None), "pr/1", "linux", "").exits(status);
    });
}

#[test]
fn a_rebased_copy_of_the_commit_fails_under_any_name() {
    for_each_fault(|project, _, bad, _, status| {
        let main = project.commit_on(&project.start, &[]);
        project.move_main(&main);
        project.job(&project.replay(bad, bad, &main, Some(bad)), "pr/2", "linux", "").exits(status);
    });
}

#[test]
fn a_fix_clears_the_failure_only_for_the_code_that_holds_the_fix() {
    for_each_fault(|project, _, bad, fault, status| {
        let fixed = project.commit_on(bad, &[(fault, "")]);
        project.job(&fixed, "pr/1", "linux", "").ok();
        assert_runs_nothing(project.job(&project.commit_on(&fixed, &[]), "pr/1", "linux", ""));
        project.job(&project.commit_on(bad, &[]), "pr/stacked", "linux", "").exits(status);
    });
}

#[test]
fn a_failure_of_a_merge_that_ci_made_belongs_to_the_pull_requests_commit() {
    let project = FaultyProject::new(&[""]);
    let bad = project.commit_on(&project.start, &[("faults/a-linux", "yes")]);
    project.check_out(&project.start);
    let merge = project.commit_merging("Merge", &[("faults/a-linux", "yes")], Some(&bad));
    project.job(&merge, "pr/1", "linux", "--all").exits(1);
    project.job(&project.commit_on(&project.start, &[]), "pr/other", "linux", "--all").ok();
    project.job(&bad, "topic", "linux", "").exits(1);
}

#[test]
fn a_failing_test_that_main_has_renamed_runs_everything_once() {
    let project = FaultyProject::new(&[""]);
    let faults = [("faults/a-linux", "yes"), ("faults/e-linux", "yes")];
    let bad = project.commit_on(&project.start, &faults);
    project.job(&bad, "pr/1", "linux", "--all").exits(1);
    let main = project.commit_on(&project.start, &[("tests/a.sh", ""), ("tests/e.sh", "rewritten")]);
    project.move_main(&main);
    project.job(&main, "main", "linux", "").ok();

    let rebased = project.replay(&bad, &bad, &main, Some(&bad));
    project.job(&rebased, "pr/1", "linux", "").exits(1).says("tests/a.sh was failing and is gone");
    let fixed = project.commit_on(&rebased, &[("faults/e-linux", "")]);
    project.job(&fixed, "pr/1", "linux", "").ok().says("subset: ");
}

#[test]
fn a_variant_that_follows_a_plan_runs_everything_after_its_own_crash() {
    let project = FaultyProject::new(&["--variant linux", "--variant windows"]);
    let bad = project.commit_on(&project.start, &[("faults/crash-windows", "yes")]);
    project.job(&bad, "pr/1", "windows", "--variant windows --all").exits(3);
    let next = project.commit_on(&bad, &[]);
    assert_runs_nothing(project.job(&next, "pr/2", "linux", "--dry-run --plan plan.json"));
    assert_runs_nothing(project.job(&next, "pr/2", "linux", "--variant linux --from-plan plan.json"));
    project.job(&next, "pr/2", "windows", "--variant windows --from-plan plan.json").exits(3);
}

#[test]
fn a_pass_that_needed_an_uncommitted_edit_clears_nothing() {
    for_each_fault(|project, _, bad, _, status| {
        project.check_out(bad);
        project.in_ci("shortlist pull").ok();
        project.write("README.md", "an edit that is not committed");
        let tests = crate::faulty_project::TESTS.map(|test| format!("tests/{test}.sh"));
        project.report("report.xml", &tests, &[]);
        project.run("shortlist record report.xml --branch pr/2 --run by-hand").ok();
        project.run("shortlist push").ok();
        project.job(&project.commit_on(bad, &[]), "pr/2", "linux", "").exits(status);
    });
}

fn gitlab_job(project: &FaultyProject, commit: &str, branch: &str, name: &str, flags: &str) -> Output {
    project.check_out(commit);
    project.in_ci(&format!(
        "PLATFORM=linux GITLAB_CI=true CI_JOB_NAME={name} shortlist run --branch {branch} {flags}"
    ))
}

#[test]
fn a_crash_on_main_stops_counting_once_main_has_passed_three_times_without_that_job() {
    let project = FaultyProject::new(&[""]);
    let mut main = project.commit_on(&project.start, &[("faults/crash-linux", "yes")]);
    project.move_main(&main);
    gitlab_job(&project, &main, "main", "old", "--run crash").exits(3);
    main = project.commit_on(&main, &[("faults/crash-linux", "")]);
    for (run, verdict) in [(1, "all: "), (2, "all: "), (3, "none: ")] {
        main = project.commit_on(&main, &[]);
        project.move_main(&main);
        gitlab_job(&project, &main, "main", "renamed", &format!("--run main-{run}")).ok();
        let change = project.commit_on(&main, &[]);
        gitlab_job(&project, &change, "pr/1", "renamed", "--dry-run").ok().says(verdict);
    }
}

#[test]
fn a_full_run_clears_a_crash_though_the_shards_and_their_names_have_changed() {
    let project = FaultyProject::new(&[""]);
    let sharded = |commit: &str, count: u32, flags: &str| -> Vec<i32> {
        let shard = |index| format!("--run of-{count} --shard {index}/{count} {flags}");
        (1..=count)
            .map(|index| {
                gitlab_job(&project, commit, "pr/1", &format!("t{index}of{count}"), &shard(index)).code
            })
            .collect()
    };
    let bad = project.commit_on(&project.start, &[("faults/crash-linux", "yes")]);
    assert!(sharded(&bad, 2, "--all").contains(&3));
    let fixed = project.commit_on(&bad, &[("faults/crash-linux", "")]);
    assert_eq!(sharded(&fixed, 3, ""), [0, 0, 0]);
    assert_runs_nothing(project.job(&project.commit_on(&fixed, &[]), "pr/1", "linux", ""));
}

#[test]
fn a_failure_of_main_stands_in_a_shallow_clone_that_lacks_its_commit_until_main_passes() {
    for (fault, status) in FAULTS {
        let project = FaultyProject::new(&[""]);
        let bad = project.commit_on(&project.start, &[(fault, "yes")]);
        project.job(&bad, "main", "linux", "").exits(status);
        project.job(&project.commit_on(&project.start, &[]), "pr/other", "linux", "--all").ok();
        // Git reads the commits in this file as having no parents.
        let cut_off_at = |main: &str| {
            project.move_main(main);
            project.write(".git/shallow", format!("{main}\n"));
        };

        let later = project.commit_on(&bad, &[]);
        cut_off_at(&later);
        project
            .job(&project.commit_on(&later, &[]), "pr/1", "linux", "--dry-run --format text")
            .ok()
            .says("tests/a.sh");

        let fixed = project.commit_on(&later, &[(fault, "")]);
        project.job(&fixed, "main", "linux", "").ok();
        let latest = project.commit_on(&fixed, &[]);
        cut_off_at(&latest);
        assert_runs_nothing(project.job(&project.commit_on(&latest, &[]), "pr/2", "linux", ""));
    }
}

#[test]
fn another_commit_with_the_same_author_date_and_subject_is_no_copy() {
    for_each_fault(|project, good, bad, _, _| {
        let unrelated = project.commit_on(good, &[]);
        let namesake = project.replay(&unrelated, &unrelated, good, Some(bad));
        assert_runs_nothing(project.job(&namesake, "pr/2", "linux", ""));
    });
}
