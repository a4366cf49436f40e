# Set SHORTLIST_WHEEL to the path or URL of a release's wheel, and add a nightly pipeline schedule. For the `git`
# store, allow the job token to push, under Settings > CI/CD > Job token permissions.
#
# A fork's pipeline belongs in the fork, since one in this project would get that token. The first rule refuses it.
# A fork can edit this file, so also set the project's `ci_allow_fork_pipelines_to_run_in_parent_project` to false.
workflow:
  rules:
    - if: $CI_MERGE_REQUEST_SOURCE_PROJECT_ID && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID != $CI_PROJECT_ID
      when: never
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

stages: [test, train]

default:
  image: python:3.12
  before_script:
    - pip install "$SHORTLIST_WHEEL"

# Merge requests get a selection; the default branch, merge trains and the schedule run everything.
tests:
  stage: test
  script:
    # Install your project here.
    - shortlist run -- pytest

# The only job that writes the model. It runs after the night's tests, also when they fail.
train:
  stage: train
  resource_group: shortlist-model
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
      when: always
  script:
    - shortlist pull --all
    - shortlist-trainer train
    - shortlist push --model
