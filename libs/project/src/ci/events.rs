//! Recognises a tag or a merge queue on any service, by its variables and by the names of its references.

use shortlist_core::Event;

use super::environment::Environment;

/// The starts of the branch names that the merge queues of GitHub, Mergify, Trunk, Graphite and Aviator test.
const QUEUE_BRANCH_PREFIXES: [&str; 7] = [
    "gh-readonly-queue/",
    "mergify/merge-queue/",
    "tmp-mergify/merge-queue/",
    "trunk-merge/",
    "gtmq_",
    "mq-tmp-",
    "mq-bot-",
];

/// These name the reference that is built. Some queues open a pull request, so its source branch is among them.
const REFERENCE_VARIABLES: &[&str] = &[
    "APPVEYOR_PULL_REQUEST_HEAD_REPO_BRANCH",
    "APPVEYOR_REPO_BRANCH",
    "BITBUCKET_BRANCH",
    "BITRISE_GIT_BRANCH",
    "BRANCH_NAME",
    "BUILDKITE_BRANCH",
    "BUILD_SOURCEBRANCH",
    "CF_BRANCH",
    "CHANGE_BRANCH",
    "CIRCLE_BRANCH",
    "CIRRUS_BRANCH",
    "CI_COMMIT_REF",
    "CI_COMMIT_REF_NAME",
    "CI_COMMIT_SOURCE_BRANCH",
    "CI_MERGE_REQUEST_REF_PATH",
    "CODEBUILD_SOURCE_VERSION",
    "CODEBUILD_WEBHOOK_HEAD_REF",
    "DRONE_COMMIT_REF",
    "DRONE_SOURCE_BRANCH",
    "GITHUB_HEAD_REF",
    "GITHUB_REF",
    "GIT_BRANCH",
    "SEMAPHORE_GIT_PR_BRANCH",
    "SEMAPHORE_GIT_REF",
    "SYSTEM_PULLREQUEST_SOURCEBRANCH",
    "TRAVIS_BRANCH",
    "TRAVIS_PULL_REQUEST_BRANCH",
    "bamboo_planRepository_branchName",
    "ghprbSourceBranch",
    "gitlabBranch",
];

/// A service sets one of these only in the build of a tag.
const TAG_VARIABLES: &[&str] = &[
    "APPVEYOR_REPO_TAG_NAME",
    "BITBUCKET_TAG",
    "BITRISE_GIT_TAG",
    "BUDDY_EXECUTION_TAG",
    "BUILDKITE_TAG",
    "CIRCLE_TAG",
    "CIRRUS_TAG",
    "CI_COMMIT_TAG",
    "CM_TAG",
    "DRONE_TAG",
    "SEMAPHORE_GIT_TAG_NAME",
    "TRAVIS_TAG",
    "VELA_BUILD_TAG",
];

/// A variable, the start of its value, and the event that this stands for.
const EVENT_VALUES: [(&str, &str, Event); 3] = [
    ("CODEBUILD_WEBHOOK_TRIGGER", "tag/", Event::Tag),
    ("CI_MERGE_REQUEST_EVENT_TYPE", "merge_train", Event::MergeQueue),
    ("ZUUL_PIPELINE", "gate", Event::MergeQueue),
];

/// Returns the event if any service's variables show a tag or a merge queue.
pub(super) fn event_of_variables(environment: &Environment) -> Option<Event> {
    // Jenkins and Cloud Build use this name, but on other services it is likely to be the user's own.
    let has_plain_tag_name = environment.service().is_none() && environment.has("TAG_NAME");
    if has_plain_tag_name || environment.has_any(TAG_VARIABLES) {
        return Some(Event::Tag);
    }
    for (name, start, event) in EVENT_VALUES {
        if environment.get(name).is_some_and(|value| value.starts_with(start)) {
            return Some(event);
        }
    }
    REFERENCE_VARIABLES.iter().find_map(|name| event_of_reference(environment.get(name)?))
}

/// Returns the event if the name is that of a tag or of a merge queue's branch. It may begin with any remote.
pub(crate) fn event_of_reference(name: &str) -> Option<Event> {
    let name = format!("/{name}");
    let is_gitlab_train = name.contains("/merge-requests/") && name.ends_with("/train");
    if name.contains("/refs/tags/") || name.contains("/origin/tags/") {
        Some(Event::Tag)
    } else if is_gitlab_train || QUEUE_BRANCH_PREFIXES.iter().any(|start| name.contains(&format!("/{start}")))
    {
        Some(Event::MergeQueue)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_recognised_in_any_spelling() {
        for (name, event) in [
            ("refs/tags/v1", Some(Event::Tag)),
            ("refs/remotes/origin/tags/v1", Some(Event::Tag)),
            ("gh-readonly-queue/main/pr-7-abc", Some(Event::MergeQueue)),
            ("upstream/trunk-merge/pr-7/abc", Some(Event::MergeQueue)),
            ("refs/heads/gtmq_main_7", Some(Event::MergeQueue)),
            ("refs/merge-requests/7/train", Some(Event::MergeQueue)),
            ("refs/merge-requests/7/head", None),
            ("fix/tags/sorting", None),
            ("model/train", None),
            ("rabbitmq-tmp-files", None),
        ] {
            assert_eq!(event_of_reference(name), event, "{name}");
        }
    }
}
