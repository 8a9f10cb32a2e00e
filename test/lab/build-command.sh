#!/usr/bin/env bash
# Builds the checkout's Containerfile into an archive, on a base made of the lab's own parts.
# With --quick, a change to the source alone is left to load-images.sh.
set -euo pipefail
umask 022
source "$(dirname "$0")/settings.sh"
source "$LAB_SOURCE/images/command.sh"
source "$LAB_SOURCE/images/layers.sh"
cd "$LAB_SOURCE/../.."

STORAGE=$LAB_HOME/buildah
BASE=localhost/node:lab
DEPENDENCIES=localhost/dependencies:lab
NODE=$(realpath "$(command -v node)")

# Neither vfs nor a chroot asks anything of the kernel that a container may lack.
lab_buildah() {
  BUILDAH_ISOLATION=chroot buildah --root "$STORAGE/root" --runroot "$STORAGE/run" \
    --storage-driver vfs "$@"
}

build() {
  lab_buildah build --pull-never --build-arg "BASE_IMAGE=$BASE" "$@" . >"$STORAGE/log" 2>&1 ||
    fail "the Containerfile does not build: $(tail -n 20 "$STORAGE/log")"
}

base_image() {
  local container root npm
  npm=$(realpath "$(command -v npm)")
  container=$(lab_buildah from scratch)
  root=$(lab_buildah mount "$container")
  layer_base | tar -C "$root" --numeric-owner -xf -
  install "$NODE" "$root/usr/local/bin/node"
  cp -r "${npm%/bin/*}" "$root/usr/local/lib/npm"
  ln -s ../lib/npm/bin/npm-cli.js "$root/usr/local/bin/npm"
  lab_buildah config --env PATH=/usr/local/bin:/usr/bin:/bin \
    --env "npm_config_registry=$(npm config get registry)" "$container"
  # npm has to trust what it trusts on the host, where a mirror may have a CA of its own.
  if [ -f "${NODE_EXTRA_CA_CERTS:-}" ]; then
    install -m 644 "$NODE_EXTRA_CA_CERTS" "$root/etc/extra-ca.pem"
    lab_buildah config --env NODE_EXTRA_CA_CERTS=/etc/extra-ca.pem "$container"
  fi
  lab_buildah commit --quiet --rm "$container" "$BASE" >/dev/null
}

dependencies_image() {
  rm -rf "$STORAGE"
  mkdir -p "$STORAGE"
  base_image
  build --target dependencies --tag "$DEPENDENCIES"
}

# Reusing one stage beats buildah's own cache, for which vfs copies the system at every step.
command_image() {
  build --build-context "dependencies=container-image://$DEPENDENCIES" --tag "$COMMAND_BUILT"
  rm -f "$LAB_COMMAND_IMAGE"
  lab_buildah push --quiet "$COMMAND_BUILT" "docker-archive:$LAB_COMMAND_IMAGE:$COMMAND_BUILT"
  lab_buildah rmi "$COMMAND_BUILT" >/dev/null
}

dependencies_fingerprint() {
  {
    node --version
    sed '/^FROM dependencies/,$d' Containerfile
    declare -f base_image
    cat package-lock.json "$LAB_HOME/stamps/base"
  } | sha256sum
}

recipe=$({ dependencies_fingerprint && cat Containerfile; } | sha256sum)
if [[ $* = --quick ]] && grep -qsF "$recipe" "$LAB_STAMPS/command"; then exit; fi
once command-dependencies dependencies_image "$(dependencies_fingerprint)"
once command command_image "$recipe" "$(source_fingerprint)"
