# Each change. Pull requests get a selection; the default branch, the merge queue and the schedule run everything.
name: tests

on:
  pull_request:
  merge_group:
  push:
    branches: [main]
  schedule:
    - cron: "17 1 * * *"

# GitHub gives a fork's pull request a token that can only read. In a private repository, leave
# "Send write tokens to workflows from pull requests" off.
permissions:
  contents: write # For the `git` store. With any other, `read` will do.

jobs:
  tests:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Install your project here.
      - uses: OWNER/shortlist@v0.5.0
        with:
          command: pytest
