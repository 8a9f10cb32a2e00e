#!/usr/bin/env bash
# usage: push-image.sh FOLDER REPOSITORY
# Builds the Keelson in FOLDER, and pushes it as REPOSITORY:<its version>.
set -euo pipefail
folder=$1 repository=$2
registry=${repository%%/*}

fail() {
  echo "$1" >&2
  exit 1
}
log_in() { docker login "$registry" --username "$1" --password-stdin; }

if ! [[ $repository =~ ^[a-z0-9][-a-z0-9]*(\.[-a-z0-9]+)+(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)+$ ]]; then
  fail "KEELSON_IMAGE is \"$repository\"; give a registry and a path in lower case, with no tag, such as registry.example.org/team/keelson"
fi

if [ -n "${REGISTRY_USERNAME:-}" ] && [ -n "${REGISTRY_PASSWORD:-}" ]; then
  log_in "$REGISTRY_USERNAME" <<<"$REGISTRY_PASSWORD"
elif [ "$registry" = ghcr.io ]; then
  log_in "$GITHUB_ACTOR" <<<"$GITHUB_TOKEN"
elif [[ $registry =~ ^[0-9]{12}\.dkr\.ecr\.([-a-z0-9]+)\.amazonaws\.com(\.cn)?$ ]]; then
  aws ecr get-login-password --region "${BASH_REMATCH[1]}" | log_in AWS
elif [[ $registry = *-docker.pkg.dev ]]; then
  gcloud auth print-access-token | log_in oauth2accesstoken
else
  fail "$registry needs the secrets REGISTRY_USERNAME and REGISTRY_PASSWORD; add both to the GitHub environment \"image\""
fi

image=$repository:$(jq -r .version "$folder/package.json")
docker buildx build --file "$folder/Containerfile" --platform linux/amd64,linux/arm64 \
  --tag "$image" --push "$folder"
echo "Pushed. In each environment file, set \`commandImage: '$image'\`." >>"${GITHUB_STEP_SUMMARY:-/dev/stdout}"
