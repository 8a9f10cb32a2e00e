# This can write to pull requests, so it runs only the default branch's code. The report is data.
name: Review comment

on:
  workflow_run:
    workflows: [Review]
    types: [completed]

permissions:
  actions: read
  contents: read
  pull-requests: write

# One at a time, or two runs could each find no comment and add one.
concurrency:
  group: comment-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
  cancel-in-progress: false

jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      contains(fromJSON('["success", "failure", "timed_out"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v7
        with:
          sparse-checkout: .github/scripts
          persist-credentials: false
      # A run that broke has no report, and the comment must then stop showing the last one.
      - uses: actions/download-artifact@v8
        continue-on-error: true
        with:
          name: report
          path: ${{ runner.temp }}/report
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - run: node .github/scripts/comment.cjs "$RUNNER_TEMP/report"
        env:
          GITHUB_TOKEN: ${{ github.token }}
