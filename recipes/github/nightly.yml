# The only job that trains the model.
name: shortlist-nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: write # For the `git` store. With any other, `read` will do.

concurrency: shortlist-nightly

jobs:
  train:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/shortlist@v0.5.0
      - run: |
          shortlist pull --all
          shortlist-trainer train
          shortlist push --model
      # Fails, and so alerts you, if it finds a problem. Until the recall is calibrated, that is one.
      - run: shortlist-trainer doctor
