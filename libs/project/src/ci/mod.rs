//! What GitHub Actions, GitLab and Jenkins say about a job. `docs/ci.md` lists the variables.

pub mod github_output;

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::Value;
use shortlist_core::Event;
use shortlist_datasets::files::read_text;

/// For a fork's job whose pull request is unknown, so that its records count for none.
const NO_PULL_REQUEST: u64 = 0;

/// Environment variables. An empty one counts as unset.
#[derive(Default)]
pub struct Environment(HashMap<String, String>);

impl Environment {
    pub fn of_process() -> Self {
        let as_text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        Self(std::env::vars_os().filter_map(as_text).collect())
    }

    pub fn is_local(&self) -> bool {
        // Azure Pipelines, TeamCity, CodeBuild, Bamboo and GoCD do not set `CI`.
        let others =
            ["TF_BUILD", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID", "bamboo_buildKey", "GO_PIPELINE_NAME"];
        !CiJob::detect(self).in_ci && others.iter().all(|name| self.get(name).is_none())
    }

    pub fn assume_ci(&mut self) {
        self.0.insert("CI".to_owned(), "true".to_owned());
    }

    /// Whether `SHORTLIST=off` asks for everything to run.
    pub fn is_switched_off(&self) -> Result<bool> {
        match self.get("SHORTLIST").map(str::to_lowercase).as_deref() {
            None | Some("on" | "1" | "true" | "yes") => Ok(false),
            Some("off" | "0" | "false" | "no") => Ok(true),
            Some(other) => bail!("SHORTLIST is `{other}`; set it to `off` or `on`"),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(str::to_owned)
    }
}

#[derive(Clone, Debug, Default)]
pub struct CiJob {
    pub in_ci: bool,
    pub event: Event,
    pub branch: Option<String>,
    /// The pull request's number, if it comes from a fork.
    pub fork: Option<u64>,
    pub default_branch: Option<String>,
    /// The branch or commit that a pull request or merge queue is bound for.
    pub target: Option<String>,
    /// Where the branch stood before this push.
    pub before: Option<String>,
    pub run: Option<String>,
    pub attempt: Option<u32>,
    pub job: Option<String>,
    pub job_id: Option<u64>,
}

impl CiJob {
    pub fn detect(env: &Environment) -> Self {
        let job = Self::of_service(env);
        let named = env.get("SHORTLIST_FORK").map(|number| number.parse().unwrap_or(NO_PULL_REQUEST));
        Self { fork: named.or(job.fork), ..job }
    }

    fn of_service(env: &Environment) -> Self {
        let any = |names: &[&str]| names.iter().any(|name| env.get(name).is_some());
        let mut job = if any(&["GITHUB_ACTIONS", "GITHUB_EVENT_NAME"]) {
            github(env)
        } else if any(&["GITLAB_CI", "CI_PIPELINE_SOURCE"]) {
            gitlab(env)
        } else if any(&["JENKINS_URL", "JENKINS_HOME", "CHANGE_TARGET"]) {
            jenkins(env)
        } else {
            return Self { in_ci: env.get("CI").is_some_and(|ci| ci != "false"), ..Self::default() };
        };
        job.in_ci = true;
        // Services write zeros for a commit that does not exist.
        job.before.take_if(|commit| commit.bytes().all(|digit| digit == b'0'));
        job
    }
}

/// A pull request goes by its number, so that a fork's `main` is not taken for ours.
fn pull_request(number: &str) -> String {
    format!("pr/{number}")
}

fn github(env: &Environment) -> CiJob {
    let payload = env.get("GITHUB_EVENT_PATH").and_then(|path| read_text(Path::new(path)).ok());
    let payload: Value = payload.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let field = |pointer: &str| payload.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
    let reference = env.get("GITHUB_REF").unwrap_or_default();
    let name = env.get("GITHUB_REF_NAME").or(reference.splitn(3, '/').nth(2));
    let number =
        payload.pointer("/pull_request/number").and_then(Value::as_u64).map(|number| number.to_string());
    let event_name = env.get("GITHUB_EVENT_NAME").unwrap_or_default();
    let event = match event_name {
        "schedule" => Event::Schedule,
        "merge_group" => Event::MergeQueue,
        _ if event_name.starts_with("pull_request") || env.get("GITHUB_BASE_REF").is_some() => {
            Event::PullRequest
        }
        _ if env.get("GITHUB_REF_TYPE") == Some("tag") || reference.starts_with("refs/tags/") => Event::Tag,
        _ if name.is_some_and(|name| name.starts_with("gh-readonly-queue/")) => Event::MergeQueue,
        _ => Event::Push,
    };
    let branch = match event {
        Event::PullRequest => {
            let number = number.as_deref().or(name.and_then(|name| name.strip_suffix("/merge")));
            number.or(env.get("GITHUB_HEAD_REF")).map(pull_request)
        }
        _ => name.map(str::to_owned),
    };
    CiJob {
        event,
        branch,
        fork: github_fork(&payload),
        default_branch: field("/repository/default_branch"),
        target: field("/merge_group/base_sha")
            .or(env.text("GITHUB_BASE_REF"))
            .or(field("/pull_request/base/ref")),
        before: field("/before").filter(|_| event == Event::Push),
        run: env.text("GITHUB_RUN_ID"),
        attempt: env.get("GITHUB_RUN_ATTEMPT").and_then(|attempt| attempt.parse().ok()),
        job: env.text("GITHUB_JOB"),
        ..CiJob::default()
    }
}

/// A job that a fork's run or a comment starts may test a stranger's code under the default branch's name.
fn github_fork(payload: &Value) -> Option<u64> {
    let at = |pointer: &str| payload.pointer(pointer);
    // A deleted fork has no name.
    if at("/pull_request/head/repo/full_name") != at("/pull_request/base/repo/full_name") {
        at("/pull_request/number")?.as_u64()
    } else if at("/workflow_run/head_repository/full_name") != at("/workflow_run/repository/full_name") {
        Some(NO_PULL_REQUEST)
    } else {
        at("/issue/pull_request").and(at("/issue/number"))?.as_u64()
    }
}

fn gitlab(env: &Environment) -> CiJob {
    let number = env.get("CI_MERGE_REQUEST_IID").or(env.get("CI_EXTERNAL_PULL_REQUEST_IID"));
    let event = match (env.get("CI_PIPELINE_SOURCE"), env.get("CI_MERGE_REQUEST_EVENT_TYPE")) {
        (Some("schedule"), _) => Event::Schedule,
        (_, Some("merge_train")) => Event::MergeQueue,
        _ if number.is_some() => Event::PullRequest,
        _ if env.get("CI_COMMIT_TAG").is_some() => Event::Tag,
        _ => Event::Push,
    };
    let targets = [
        "CI_MERGE_REQUEST_TARGET_BRANCH_SHA",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
        "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_SHA",
    ];
    CiJob {
        event,
        branch: number.map(pull_request).or(env.text("CI_COMMIT_BRANCH")).or(env.text("CI_COMMIT_REF_NAME")),
        fork: number.and_then(|number| number.parse().ok()).filter(|_| {
            let differs = |source, target| env.get(source).zip(env.get(target)).is_some_and(|(a, b)| a != b);
            differs("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "CI_MERGE_REQUEST_PROJECT_ID")
                || differs(
                    "CI_EXTERNAL_PULL_REQUEST_SOURCE_REPOSITORY",
                    "CI_EXTERNAL_PULL_REQUEST_TARGET_REPOSITORY",
                )
        }),
        default_branch: env.text("CI_DEFAULT_BRANCH"),
        target: targets.iter().find_map(|name| env.text(name)),
        before: env.text("CI_COMMIT_BEFORE_SHA"),
        run: env.text("CI_PIPELINE_ID"),
        job: env.text("CI_JOB_NAME"),
        job_id: env.get("CI_JOB_ID").and_then(|id| id.parse().ok()),
        ..CiJob::default()
    }
}

fn jenkins(env: &Environment) -> CiJob {
    let number = env.get("CHANGE_ID").or(env.get("BRANCH_NAME").and_then(|name| name.strip_prefix("PR-")));
    let name = env.get("BRANCH_NAME").or(env.get("GIT_BRANCH")).map(plain_branch);
    let event = match () {
        () if env.get("BUILD_CAUSE").is_some_and(|cause| cause.contains("TIMERTRIGGER")) => Event::Schedule,
        () if number.is_some() => Event::PullRequest,
        () if env.get("TAG_NAME").is_some() => Event::Tag,
        () => Event::Push,
    };
    CiJob {
        event,
        default_branch: name.clone().filter(|_| env.get("BRANCH_IS_PRIMARY") == Some("true")),
        branch: number.map(pull_request).or(name),
        fork: env.get("CHANGE_FORK").and(number).and_then(|number| number.parse().ok()),
        target: env.text("CHANGE_TARGET"),
        before: env.text("GIT_PREVIOUS_COMMIT"),
        run: env.text("BUILD_TAG"),
        job: env.text("STAGE_NAME"),
        ..CiJob::default()
    }
}

/// `main`, however it was spelled.
pub fn plain_branch(name: &str) -> String {
    let prefixes = ["refs/heads/", "refs/remotes/origin/", "origin/"];
    prefixes.iter().find_map(|prefix| name.trim().strip_prefix(prefix)).unwrap_or(name.trim()).to_owned()
}
