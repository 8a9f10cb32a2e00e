#!/usr/bin/env bash
# Runs the end-to-end tests: `core` is what CI runs, `all` adds the long scenarios.
# They use a fresh lab, or the empty cluster named by KEELSON_E2E_KUBECONFIG and KEELSON_E2E_CONTEXT.
set -euo pipefail
cd "$(dirname "$0")/../.."
node scripts/ensure-built.js

if [ "${1:-core}" = all ]; then
  KEELSON_E2E_RELEASED=${KEELSON_E2E_RELEASED:-$(test/e2e/build-release.sh)}
  export KEELSON_E2E_RELEASED
fi

inside=()
if [ -z "${KEELSON_E2E_KUBECONFIG:-}" ]; then
  : "${KEELSON_MIRROR:?the lab has no network; name a folder with the upstream files}"
  test/lab/down.sh
  trap test/lab/down.sh EXIT
  test/lab/up.sh
  inside=(test/lab/run.sh)
fi

e2e() { "${inside[@]}" npx jest --selectProjects e2e --runInBand --verbose "$@"; }

# First, since it needs the cluster empty; the others share the operator that it installs.
e2e --testPathPatterns first-run
skipped=(first-run)
[ "${1:-core}" = all ] || skipped+=(/long/)
e2e --testPathIgnorePatterns "${skipped[@]}"
