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

/// Any one of its variables identifies a service. The first service that is identified wins.
const SERVICE_VARIABLES: [(Service, &[&str]); 3] = [
    (Service::GitHub, &["GITHUB_ACTIONS", "GITHUB_EVENT_NAME"]),
    (Service::GitLab, &["GITLAB_CI", "CI_PIPELINE_SOURCE"]),
    (Service::Jenkins, &["JENKINS_URL", "JENKINS_HOME", "CHANGE_TARGET"]),
];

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
            Some("off" | "0" | "false" | "no") => Ok(true),
            Some(other) => bail!("SHORTLIST is `{other}`; set it to `off` or `on`"),
        }
    }

    /// Whether the process runs in CI. `CI=false` does not overrule a service's own variables.
    pub(super) fn is_ci(&self) -> bool {
        self.service().is_some() || self.has_any(&OTHER_CI_VARIABLES) || self.has_ci_variable()
    }

    /// Whether the variable `CI` itself says so.
    pub(super) fn has_ci_variable(&self) -> bool {
        self.get("CI").is_some_and(|value| value != "false")
    }

    /// Returns the service that runs the job, if it is one whose variables Shortlist reads.
    pub(super) fn service(&self) -> Option<Service> {
        SERVICE_VARIABLES.iter().find(|(_, names)| self.has_any(names)).map(|(service, _)| *service)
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

    fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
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
    fn each_service_is_identified_by_any_of_its_variables() {
        for (variables, service) in [
            ("GITHUB_ACTIONS=true", Some(Service::GitHub)),
            ("GITHUB_EVENT_NAME=push JENKINS_HOME=/jenkins", Some(Service::GitHub)),
            ("GITLAB_CI=true", Some(Service::GitLab)),
            ("CI_PIPELINE_SOURCE=push", Some(Service::GitLab)),
            ("JENKINS_URL=x", Some(Service::Jenkins)),
            ("JENKINS_HOME=/jenkins", Some(Service::Jenkins)),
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
