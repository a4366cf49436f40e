//! Reads the job from the variables of whichever service runs it.

use super::environment::{Environment, Service};
use super::events::event_of_variables;
use super::job::{CiJob, UNKNOWN_PULL_REQUEST};
use super::{github, gitlab, jenkins};

impl CiJob {
    /// Describes the current job. On an unknown service or outside CI, most fields are `None`.
    pub fn detect(environment: &Environment) -> Self {
        let mut job = match environment.service() {
            Some(Service::GitHub) => github::read_job(environment),
            Some(Service::GitLab) => gitlab::read_job(environment),
            Some(Service::Jenkins) => jenkins::read_job(environment),
            None => Self::default(),
        };
        job.in_ci = environment.is_ci();
        // Some other services patch the checkout, as TeamCity does for a personal build.
        job.tests_only_commits = environment.service().is_some() || environment.has_ci_variable();
        if job.is_for_a_change()
            && let Some(event) = event_of_variables(environment)
        {
            job.event = event;
        }
        if job.before.as_deref().is_some_and(is_null_commit) {
            job.before = None;
        }
        if let Some(number) = environment.get("SHORTLIST_FORK") {
            job.fork = Some(number.parse().unwrap_or(UNKNOWN_PULL_REQUEST));
        }
        job
    }
}

/// Services write zeros for a commit that does not exist, as before a branch's first push.
fn is_null_commit(commit: &str) -> bool {
    commit.bytes().all(|digit| digit == b'0')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(variables: &str) -> CiJob {
        CiJob::detect(&Environment::from_assignments(variables))
    }

    #[test]
    fn uncommitted_edits_count_on_services_that_may_patch_the_checkout() {
        assert!(detect("CI=true").tests_only_commits && detect("GITLAB_CI=true").tests_only_commits);
        assert!(!detect("TEAMCITY_VERSION=2026.1").tests_only_commits && !detect("").tests_only_commits);
    }

    #[test]
    fn the_job_and_the_environment_agree_on_what_is_ci() {
        for (variables, is_ci) in [
            ("", false),
            ("CI=", false),
            ("CI=false", false),
            ("CI=true", true),
            ("GITHUB_ACTIONS=true", true),
            ("GITLAB_CI=true", true),
            ("CI=0", false),
            ("CI=False", false),
            ("JENKINS_URL=x", false),
            ("JENKINS_URL=x BUILD_NUMBER=1 CI=false", true),
            ("TF_BUILD=True", true),
            ("TEAMCITY_VERSION=2026.1", true),
            ("CODEBUILD_BUILD_ID=app:1", true),
            ("bamboo_buildKey=APP", true),
            ("GO_PIPELINE_NAME=app", true),
        ] {
            let environment = Environment::from_assignments(variables);
            assert_eq!(CiJob::detect(&environment).in_ci, is_ci, "{variables}");
            assert_eq!(environment.is_local(), !is_ci, "{variables}");
        }
    }

    #[test]
    fn a_commit_of_zeros_is_no_commit() {
        assert_eq!(detect("GITLAB_CI=true CI_COMMIT_BEFORE_SHA=0000").before, None);
        assert_eq!(detect("GITLAB_CI=true CI_COMMIT_BEFORE_SHA=00a0").before.as_deref(), Some("00a0"));
    }

    #[test]
    fn the_fork_variable_overrides_the_service_and_any_value_means_a_fork() {
        let fork_on_jenkins = "JENKINS_URL=x CHANGE_ID=3 CHANGE_FORK=someone";
        assert_eq!(detect(fork_on_jenkins).fork, Some(3));
        assert_eq!(detect(&format!("{fork_on_jenkins} SHORTLIST_FORK=7")).fork, Some(7));
        assert_eq!(detect("SHORTLIST_FORK=yes").fork, Some(UNKNOWN_PULL_REQUEST));
        assert_eq!(detect("SHORTLIST_FORK=").fork, None);
    }
}
