#!/usr/bin/env bash
# Builds the last release from Git's history, once, and prints its folder.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/lab/settings.sh

release=ec9bdf6
folder=$LAB_HOME/release-$release
mkdir -p "$folder"
git archive "$release" | tar -x -C "$folder"
node "$folder/scripts/ensure-built.js" >&2
echo "$folder"
