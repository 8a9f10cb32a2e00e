name: Deploy

on:
  push:
    branches: [main, master]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  up:
    if: >-
      vars.KEELSON_STACKS != '' &&
      github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    strategy:
      # A failure in one environment must not cancel a restore in another.
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(vars.KEELSON_STACKS || '["none"]') }}
    runs-on: ${{ vars.KEELSON_RUNNER || 'ubuntu-latest' }}
    environment: ${{ matrix.stack }}
    concurrency:
      group: deploy-${{ matrix.stack }}
      cancel-in-progress: false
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
          # As long as a job may run, so that the login outlasts a restore.
          aws-seconds: 21600
      - run: pulumi up --stack "$STACK" --refresh --yes --non-interactive
        env:
          STACK: ${{ matrix.stack }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          # The role's keys come first: even an empty secret would hide them.
          AWS_ACCESS_KEY_ID: ${{ env.AWS_ACCESS_KEY_ID || secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ env.AWS_SECRET_ACCESS_KEY || secrets.AWS_SECRET_ACCESS_KEY }}
