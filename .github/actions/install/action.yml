name: Install Keelson
description: Installs Node and what package-lock.json names
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v4
      with:
        node-version: 22
    # Install scripts would only download Pulumi plugins, which Pulumi fetches by itself.
    - run: npm ci --ignore-scripts --no-audit --no-fund
      shell: bash
