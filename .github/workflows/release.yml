# Publishes Keelson's image with each release, in the registry of this repository.
name: Release

on:
  release:
    types: [published]

permissions:
  contents: read

jobs:
  image:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # The image is tagged with the version, so a wrong tag would overwrite another release's.
      - run: |
          version=$(jq -r .version package.json)
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The release is $GITHUB_REF_NAME and package.json has $version; tag it v$version, or raise the version"
            exit 1
          fi
      - uses: docker/setup-qemu-action@v4
      - uses: docker/setup-buildx-action@v4
      - run: bash templates/github/scripts/push-image.sh . "ghcr.io/${GITHUB_REPOSITORY,,}"
        env:
          GITHUB_TOKEN: ${{ github.token }}
