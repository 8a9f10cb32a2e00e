# Writes all images as one archive in the format of `docker save`, so a shared layer is read once.
ARCHIVE=$LAB_IMAGES/archive
declare -A LAYER_DIGESTS

# make_layers NAME...: layer_NAME fills the empty current directory, or prints a tarball itself.
make_layers() {
  local name tarball
  for name; do
    tarball=$ARCHIVE/$name.tar
    mkdir "$ARCHIVE/root"
    (cd "$ARCHIVE/root" && "layer_$name") >"$tarball"
    [ -s "$tarball" ] || tar -C "$ARCHIVE/root" --numeric-owner -cf "$tarball" .
    rm -rf "$ARCHIVE/root"
    LAYER_DIGESTS[$name]=sha256:$(openssl dgst -sha256 -r "$tarball" | cut -d' ' -f1)
  done
}

# image NAME:TAG UID ENTRYPOINT_JSON LAYER...
image() {
  local name=$1 user=$2 entrypoint=$3 config=${1%:*}.json layer digests=()
  shift 3
  for layer; do digests+=("${LAYER_DIGESTS[$layer]}"); done
  jq -n --arg user "$user:$user" --argjson entrypoint "$entrypoint" \
    --arg path "PATH=$LAB_HOME/postgres/bin:/usr/local/bin:/usr/bin:/bin" '{
      architecture: "amd64",
      os: "linux",
      config: {User: $user, Entrypoint: $entrypoint, Env: [$path], WorkingDir: "/"},
      rootfs: {type: "layers", diff_ids: $ARGS.positional}
    }' --args "${digests[@]}" >"$ARCHIVE/$config"
  jq -n --arg config "$config" --arg tag "keelson.lab/$name" \
    '{Config: $config, RepoTags: [$tag], Layers: $ARGS.positional}' \
    --args "${@/%/.tar}" >>"$ARCHIVE/entries"
}

write_archive() (
  cd "$ARCHIVE"
  jq -s . entries >manifest.json
  tar -cf - ./*.json ./*.tar --transform 's|^\./||'
)
