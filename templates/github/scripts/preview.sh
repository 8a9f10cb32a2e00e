#!/usr/bin/env bash
# usage: preview.sh STACK FOLDER
# Writes FOLDER/STACK.json. A preview that fails is written too, and the report then refuses it.
set -euo pipefail
stack=$1 folder=$2
mkdir -p "$folder"

failed=false
whole=$(pulumi preview --stack "$stack" --refresh --json --non-interactive) || failed=true
# Pulumi prints no JSON when it cannot log in or find the stack.
if [ -z "$whole" ] || ! jq -e 'type == "object"' <<<"$whole" >/dev/null 2>&1; then
  whole='{}' failed=true
fi

# Whoever can read the repository can read an artifact, so config and outputs stay here.
jq --arg urn "urn:pulumi:$stack::keelson::pulumi:pulumi:Stack::$stack" --argjson failed "$failed" '{
  steps: [.steps[]? | select(.op != "same") | del(.oldState.outputs, .newState.outputs)],
  diagnostics: (
    [.diagnostics[]? | select(.severity == "error")] +
    if $failed then [{urn: $urn, severity: "error", message: "preview failed"}] else [] end
  )
}' <<<"$whole" >"$folder/$stack.json"
