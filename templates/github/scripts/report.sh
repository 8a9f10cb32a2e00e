#!/usr/bin/env bash
# usage: report.sh PREVIEWS FILE
# Compares the checkout with its first parent, and exits as `keelson diff` does.
set -euo pipefail
shopt -s nullglob
previews=$1 file=$2
mkdir -p "$(dirname "$file")"

flags=(--format markdown)
if [ -n "${FAIL_ON:-}" ]; then flags+=(--fail-on "$FAIL_ON"); fi
for preview in "$previews"/*.json; do flags+=(--pulumi-preview "$preview"); done

base=$(git rev-parse --verify 'HEAD^1')
status=0
# Without these flags, npx would fetch a package of that name if this repository lacked it.
npx --no --offline -- keelson diff "$base" "${flags[@]}" >"$file" || status=$?

# 2 is a finished report with a blocking change.
if [ "$status" != 0 ] && [ "$status" != 2 ]; then
  rm "$file"
  exit "$status"
fi
if [ "${PREVIEW_RESULT:-}" = failure ]; then
  printf '\n**A Pulumi preview did not run, so this report is incomplete.**\n' >>"$file"
  status=2
fi
cat "$file" >>"${GITHUB_STEP_SUMMARY:-/dev/stdout}"
exit "$status"
