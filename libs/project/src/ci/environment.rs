//! The environment variables of the process, and what they say about where it runs.

use std::collections::HashMap;
use std::str::FromStr;

use anyhow::{Result, bail};

/// The CI services that describe a job in variables that Shortlist reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Service {
    GitHub,
    GitLab,
    Jenkins,
}

/// Any one of these identifies GitHub Actions.
const GITHUB_VARIABLES: [&str; 2] = ["GITHUB_ACTIONS", "GITHUB_EVENT_NAME"];
/// Any one of these identifies GitLab CI.
const GITLAB_VARIABLES: [&str; 2] = ["GITLAB_CI", "CI_PIPELINE_SOURCE"];
/// Any one of these identifies a build on Jenkins.
const JENKINS_VARIABLES: [&str; 3] = ["CHANGE_TARGET", "JENKINS_NODE_COOKIE", "JENKINS_SERVER_COOKIE"];
/// These name a Jenkins server. Developers set them too, for its command-line client or a server of their own.
const JENKINS_SERVER_VARIABLES: [&str; 2] = ["JENKINS_URL", "JENKINS_HOME"];
/// Beside a Jenkins server's name, any one of these shows a build.
const JENKINS_BUILD_VARIABLES: [&str; 10] = [
    "BUILD_TAG",
    "BUILD_NUMBER",
    "BUILD_ID",
    "BUILD_URL",
    "BUILD_CAUSE",
    "EXECUTOR_NUMBER",
    "BRANCH_NAME",
    "GIT_BRANCH",
    "CHANGE_ID",
    "TAG_NAME",
];

/// The values that turn a switch off, in any case.
const OFF_WORDS: [&str; 4] = ["off", "0", "false", "no"];

/// These identify Azure Pipelines, TeamCity, CodeBuild, Bamboo and GoCD, which do not set `CI`.
const OTHER_CI_VARIABLES: [&str; 5] =
    ["TF_BUILD", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID", "bamboo_buildKey", "GO_PIPELINE_NAME"];

/// A copy of the environment variables. An empty variable counts as unset.
#[derive(Default)]
pub struct Environment(HashMap<String, String>);

impl Environment {
    /// Copies the variables of this process, leaving out any that is not Unicode.
    pub fn of_process() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self(variables.collect())
    }

    /// Returns a variable's value without surrounding whitespace, or `None` if it is unset or empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Each variable's name and value, in no order.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Whether the process runs outside CI, such as on a developer's machine.
    pub fn is_local(&self) -> bool {
        !self.is_ci()
    }

    /// Makes this copy count as CI, whatever the variables said. The process's own variables do not change.
    pub fn assume_ci(&mut self) {
        self.0.insert("CI".to_owned(), "true".to_owned());
    }

    /// Whether `SHORTLIST=off` asks for every test to run. Fails on a value that means neither on nor off.
    pub fn is_switched_off(&self) -> Result<bool> {
        match self.get("SHORTLIST").map(str::to_lowercase).as_deref() {
            None | Some("on" | "1" | "true" | "yes") => Ok(false),
            Some(word) if OFF_WORDS.contains(&word) => Ok(true),
            Some(other) => bail!("SHORTLIST is `{other}`; set it to `off` or `on`"),
        }
    }

    /// Whether the process runs in CI. `CI=false` does not overrule a service's own variables.
    pub(super) fn is_ci(&self) -> bool {
        self.service().is_some() || self.is_any_on(&OTHER_CI_VARIABLES) || self.has_ci_variable()
    }

    /// Whether the variable `CI` itself says so.
    pub(super) fn has_ci_variable(&self) -> bool {
        self.is_any_on(&["CI"])
    }

    /// Returns the service that runs the job, if it is one whose variables Shortlist reads.
    pub(super) fn service(&self) -> Option<Service> {
        if self.is_any_on(&GITHUB_VARIABLES) {
            Some(Service::GitHub)
        } else if self.is_any_on(&GITLAB_VARIABLES) {
            Some(Service::GitLab)
        } else if self.has_any(&JENKINS_VARIABLES)
            || (self.has_any(&JENKINS_SERVER_VARIABLES) && self.has_any(&JENKINS_BUILD_VARIABLES))
        {
            Some(Service::Jenkins)
        } else {
            None
        }
    }

    /// Whether a variable is set, and not empty.
    pub(super) fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Returns a copy of a variable's value.
    pub(super) fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(str::to_owned)
    }

    /// Returns a variable's value as a number, or `None` if it is unset or is not one.
    pub(super) fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    /// Whether any of the variables is set, and not empty.
    pub(super) fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    fn is_any_on(&self, names: &[&str]) -> bool {
        let mut values = names.iter().filter_map(|name| self.get(name));
        values.any(|value| !OFF_WORDS.contains(&value.to_lowercase().as_str()))
    }
}

#[cfg(test)]
impl Environment {
    /// Makes an environment from words of the form `NAME=value`.
    pub(super) fn from_assignments(assignments: &str) -> Self {
        let pairs = assignments.split_whitespace().map(|word| word.split_once('=').unwrap());
        Self(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_service_is_identified_by_what_only_its_jobs_have() {
        for (variables, service) in [
            ("GITHUB_ACTIONS=true", Some(Service::GitHub)),
            ("GITHUB_EVENT_NAME=push JENKINS_HOME=/jenkins", Some(Service::GitHub)),
            ("GITLAB_CI=true", Some(Service::GitLab)),
            ("CI_PIPELINE_SOURCE=push", Some(Service::GitLab)),
            ("JENKINS_URL=x BUILD_TAG=jenkins-app-1", Some(Service::Jenkins)),
            ("JENKINS_HOME=/jenkins BUILD_NUMBER=1", Some(Service::Jenkins)),
            ("JENKINS_URL=x JENKINS_HOME=/jenkins JENKINS_USER_ID=me", None),
            ("BUILD_NUMBER=1", None),
            ("GITHUB_ACTIONS=false GITLAB_CI=0", None),
            ("CHANGE_TARGET=main", Some(Service::Jenkins)),
            ("GITHUB_ACTIONS= CI=true", None),
        ] {
            assert_eq!(Environment::from_assignments(variables).service(), service, "{variables}");
        }
    }

    #[test]
    fn the_switch_takes_the_usual_words_and_refuses_others() {
        let is_off = |variables| Environment::from_assignments(variables).is_switched_off().ok();
        assert_eq!(is_off(""), Some(false));
        assert_eq!(is_off("SHORTLIST=yes"), Some(false));
        assert_eq!(is_off("SHORTLIST=OFF"), Some(true));
        assert_eq!(is_off("SHORTLIST=0"), Some(true));
        assert_eq!(is_off("SHORTLIST=of"), None);
    }
}
