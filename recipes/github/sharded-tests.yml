# In place of tests.yml: one job plans, and as many as the plan needs run it.
name: tests

on:
  pull_request:
  merge_group:
  push:
    branches: [main]
  schedule:
    - cron: "17 1 * * *"

permissions:
  contents: write # For the `git` store. With any other, `read` will do.

jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      shards: ${{ steps.plan.outputs.shards }}
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v4
      # Install your project here.
      - id: plan
        uses: OWNER/shortlist@v0.5.0
        with:
          options: --dry-run --plan plan.json
          command: pytest
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: plan.json
          overwrite: true

  shard:
    needs: plan
    # Go by `shards`, not by `verdict`: a command with other steps needs a shard even with no test selected.
    if: needs.plan.outputs.shards != '0'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v4
      # Install your project here.
      - uses: actions/download-artifact@v4
        with:
          name: plan
      - uses: OWNER/shortlist@v0.5.0
        with:
          options: --from-plan plan.json --shard ${{ matrix.shard }}/${{ needs.plan.outputs.shards }}
          command: pytest

  # Make this the required check. GitHub counts a skipped job as passed, also one skipped for a failed plan.
  tests:
    needs: [plan, shard]
    if: always()
    runs-on: ubuntu-latest
    steps:
      - env:
          RESULTS: ${{ needs.plan.result }} ${{ needs.plan.outputs.shards == '0' && 'success' || needs.shard.result }}
        run: test "$RESULTS" = "success success"
