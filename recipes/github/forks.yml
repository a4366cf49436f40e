# Stores the records of a fork's jobs, which cannot write. It runs none of the fork's code, and takes the
# pull request's number from GitHub, never from the artifact.
name: shortlist-forks

on:
  workflow_run:
    workflows: [tests]
    types: [completed]

permissions:
  actions: read
  pull-requests: read
  contents: write # For the `git` store. With any other, `read` will do.

jobs:
  store:
    if: >-
      github.event.workflow_run.event == 'pull_request'
      && github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/shortlist@v0.5.0
      - uses: actions/download-artifact@v4
        with:
          pattern: shortlist-fork-*
          path: ${{ runner.temp }}/fork/records
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - env:
          GH_TOKEN: ${{ github.token }}
          FORK: ${{ github.event.workflow_run.head_repository.full_name }}
          BRANCH: ${{ github.event.workflow_run.head_branch }}
        run: |
          [ -d "$RUNNER_TEMP/fork/records" ] || exit 0
          numbers=$(gh api --method GET "repos/$GITHUB_REPOSITORY/pulls" --raw-field "head=${FORK%%/*}:$BRANCH" \
            --jq '.[] | select(.head.repo.full_name == env.FORK) | .number')
          for number in $numbers; do
            shortlist push --strict --fork "$number" --history "$RUNNER_TEMP/fork"
          done
