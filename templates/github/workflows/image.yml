# Keelson's own image, for `commandImage`. Pods for etcd tasks and for `sync.schedule` run it.
name: Image

on:
  push:
    branches: [main, master]
    # An upgrade of Keelson changes this file.
    paths: [package-lock.json]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  push:
    if: >-
      vars.KEELSON_IMAGE != '' &&
      github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    timeout-minutes: 45
    environment: image
    concurrency:
      group: image
      cancel-in-progress: false
    permissions:
      contents: read
      id-token: write
      packages: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - uses: docker/setup-qemu-action@v4
      - uses: docker/setup-buildx-action@v4
      - uses: ./.github/actions/cloud-login
        with:
          google-provider: ${{ vars.GOOGLE_WORKLOAD_IDENTITY_PROVIDER }}
          google-account: ${{ vars.GOOGLE_SERVICE_ACCOUNT }}
          aws-role: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - run: bash .github/scripts/push-image.sh node_modules/keelson "$IMAGE"
        env:
          IMAGE: ${{ vars.KEELSON_IMAGE }}
          GITHUB_TOKEN: ${{ github.token }}
          REGISTRY_USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
