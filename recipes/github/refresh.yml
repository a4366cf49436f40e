# For a busy repository. It shares the nightly job's right to write models.
name: shortlist-refresh

on:
  schedule:
    - cron: "*/5 * * * *"
  # A new model starts with all the runs that came while it was trained.
  workflow_run:
    workflows: [shortlist-nightly]
    types: [completed]

permissions:
  contents: write # For the `git` store. With any other, `read` will do.

concurrency: shortlist-refresh

jobs:
  refresh:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/shortlist@v0.5.0
      - run: shortlist refresh
