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
