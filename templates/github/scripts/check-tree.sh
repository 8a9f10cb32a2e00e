#!/usr/bin/env bash
# Fails if `keelson synth` would change what is committed: the tree, or a lock file.
set -euo pipefail
tree=${KEELSON_TREE:-manifests}

changed() { git status --porcelain --untracked-files=all "$@"; }

committed=$(git ls-files -- "$tree")
if [ -z "$committed" ] && [ -n "${KEELSON_TREE:-}" ]; then
  echo "KEELSON_TREE is \"$tree\", but nothing is committed there; commit the tree or unset it" >&2
  exit 1
fi

npx --no --offline -- keelson synth --out "$tree" >/dev/null

stale=$(
  changed -- . ":(exclude)$tree"
  if [ -z "$committed" ]; then
    echo "No tree is committed in $tree, so only rendering and lock files are checked." >&2
  elif git check-ignore --quiet --no-index -- "$tree/any"; then
    # It was added by force, so Git would not mention a new file.
    changed --ignored -- "$tree"
  else
    changed -- "$tree"
  fi
)

if [ -n "$stale" ]; then
  printf '%s\n' "$stale" >&2
  echo "These are out of date; run \"npx --no -- keelson synth --out $tree\" and commit the result" >&2
  exit 1
fi
