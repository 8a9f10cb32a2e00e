name: Tree

on:
  pull_request:
  push:
    branches: [main, master]

permissions:
  contents: read

jobs:
  current:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/install
      - run: bash .github/scripts/check-tree.sh
        env:
          KEELSON_TREE: ${{ vars.KEELSON_TREE }}
