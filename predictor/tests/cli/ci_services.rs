//! The branch, base and event that each service's variables give.

use crate::support::Sandbox;
use crate::trained::tests;

#[test]
fn each_service_gives_its_branch_base_and_event() {
    let project = Sandbox::new();
    let first = project.commit("First", &[("a.py", "1")]);
    project.switch("stable");
    project.switch("main");
    let second = project.commit("Second", &[("b.py", "1")]);
    project.detach();
    let third = project.commit("Third", &[("c.py", "1")]);
    project.commit("Fourth", &[("d.py", "1")]);
    project.report("report.xml", &tests(), &[]);
    project.write("target.json", r#"{"pull_request": {"number": 31}}"#);
    project.write("queue.json", format!(r#"{{"merge_group": {{"base_sha": "{first}"}}}}"#));
    project.write(
        "push.json",
        format!(r#"{{"before": "{first}", "repository": {{"default_branch": "trunk"}}}}"#),
    );
    let zeros = "0".repeat(40);
    let github = "GITHUB_ACTIONS=true GITHUB_EVENT_NAME";
    let gitlab = "GITLAB_CI=true";
    let jenkins = "JENKINS_URL=x";
    for (variables, branch, event, base) in [
        (
            format!(
                "{github}=pull_request GITHUB_REF_NAME=26/merge GITHUB_HEAD_REF=main GITHUB_BASE_REF=stable"
            ),
            "pr/26",
            "pull_request",
            &first,
        ),
        (
            format!(
                "{github}=pull_request_target GITHUB_REF_NAME=main GITHUB_BASE_REF=main GITHUB_EVENT_PATH=target.json"
            ),
            "pr/31",
            "pull_request",
            &second,
        ),
        (
            format!(
                "{github}=merge_group GITHUB_REF_NAME=gh-readonly-queue/x GITHUB_BASE_REF= GITHUB_EVENT_PATH=queue.json"
            ),
            "gh-readonly-queue/x",
            "merge_queue",
            &first,
        ),
        (
            format!("{github}=push GITHUB_REF=refs/heads/trunk GITHUB_EVENT_PATH=push.json"),
            "trunk",
            "push",
            &first,
        ),
        (
            format!("{github}=push GITHUB_REF=refs/heads/feature/x GITHUB_EVENT_PATH=push.json"),
            "feature/x",
            "push",
            &second,
        ),
        (
            format!(
                "{gitlab} CI_MERGE_REQUEST_IID=8 CI_MERGE_REQUEST_TARGET_BRANCH_SHA={second} CI_MERGE_REQUEST_DIFF_BASE_SHA={first}"
            ),
            "pr/8",
            "pull_request",
            &second,
        ),
        (
            format!(
                "{gitlab} CI_MERGE_REQUEST_IID=8 CI_MERGE_REQUEST_TARGET_BRANCH_SHA= CI_MERGE_REQUEST_DIFF_BASE_SHA={first}"
            ),
            "pr/8",
            "pull_request",
            &first,
        ),
        (format!("{gitlab} CI_COMMIT_BRANCH=main CI_COMMIT_BEFORE_SHA={zeros}"), "main", "push", &third),
        (
            format!(
                "{jenkins} BRANCH_NAME=PR-24 CHANGE_ID=24 CHANGE_BRANCH=main CHANGE_FORK=someone CHANGE_TARGET=stable"
            ),
            "pr/24",
            "pull_request",
            &first,
        ),
        (format!("{jenkins} GIT_BRANCH=origin/main GIT_PREVIOUS_COMMIT={first}"), "main", "push", &first),
    ] {
        let record = project
            .run(&format!("{variables} shortlist record report.xml --dry-run --format json"))
            .ok()
            .json();
        let found = ["branch", "event", "base"].map(|key| record[key].as_str().unwrap_or("none"));
        assert_eq!(found, [branch, event, base], "{variables}");
    }
}
