name: Install Keelson
description: Installs Node and what package-lock.json names
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v7
      with:
        node-version: 22
        # Jobs that hold credentials use this too, so they take nothing from a shared cache.
        package-manager-cache: false
    - run: bash .github/scripts/install.sh
      shell: bash
