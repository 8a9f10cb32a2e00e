# Environment files are code, and here they are a stranger's. So no job can write to the repository,
# and a fork's run has no secrets. review-comment.yml posts the report.
name: Review

on: pull_request

permissions:
  contents: read

concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  preview:
    if: >-
      vars.KEELSON_STACKS != '' &&
      github.event.pull_request.head.repo.full_name == github.repository &&
      github.event.pull_request.user.login != 'dependabot[bot]'
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(vars.KEELSON_STACKS || '["none"]') }}
    runs-on: ${{ vars.KEELSON_RUNNER || 'ubuntu-latest' }}
    timeout-minutes: 30
    # Apart from the one that deploys, so that an unreviewed branch never holds its credentials.
    environment: ${{ matrix.stack }}-preview
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - uses: ./.github/actions/connect
        with:
          kubeconfig: ${{ secrets.KUBECONFIG }}
      - uses: ./.github/actions/cloud-login
        with:
          google-provider: ${{ vars.GOOGLE_WORKLOAD_IDENTITY_PROVIDER }}
          google-account: ${{ vars.GOOGLE_SERVICE_ACCOUNT }}
          aws-role: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - run: bash .github/scripts/preview.sh "$STACK" "$RUNNER_TEMP/previews"
        env:
          STACK: ${{ matrix.stack }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          # The role's keys come first: even an empty secret would hide them.
          AWS_ACCESS_KEY_ID: ${{ env.AWS_ACCESS_KEY_ID || secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ env.AWS_SECRET_ACCESS_KEY || secrets.AWS_SECRET_ACCESS_KEY }}
      - uses: actions/upload-artifact@v7
        with:
          name: preview-${{ matrix.stack }}
          path: ${{ runner.temp }}/previews
          retention-days: 1
          overwrite: true

  report:
    needs: preview
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      # This is the pull request merged into its base, so the first parent is what it changes.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: ./.github/actions/install
      - if: needs.preview.result != 'skipped'
        uses: actions/download-artifact@v8
        with:
          pattern: preview-*
          merge-multiple: true
          path: ${{ runner.temp }}/previews
      - run: bash .github/scripts/report.sh "$RUNNER_TEMP/previews" "$RUNNER_TEMP/report/$NUMBER.md"
        env:
          NUMBER: ${{ github.event.pull_request.number }}
          FAIL_ON: ${{ vars.KEELSON_FAIL_ON }}
          PREVIEW_RESULT: ${{ needs.preview.result }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: ${{ runner.temp }}/report
          retention-days: 7
          overwrite: true
