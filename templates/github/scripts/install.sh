#!/usr/bin/env bash
# Installs what package-lock.json names. Install scripts would only download Pulumi plugins, which
# Pulumi fetches by itself, but a Keelson that comes from Git needs its own in order to be compiled.
set -euo pipefail

origin=$(jq -r '.packages["node_modules/keelson"].resolved // ""' package-lock.json)
case $origin in
  git+* | git:*) npm ci --no-ignore-scripts --no-audit --no-fund ;;
  *) npm ci --ignore-scripts --no-audit --no-fund ;;
esac
