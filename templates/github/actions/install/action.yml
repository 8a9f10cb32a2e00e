name: Install Keelson
description: Installs Node and what package-lock.json names
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v4
      with:
        node-version: 22
    - run: bash .github/scripts/install.sh
      shell: bash
