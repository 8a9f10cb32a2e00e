# What the command's image is made from. Every function here runs at the root of the checkout.
COMMAND_BUILT=keelson.lab/keelson:built
COMMAND=keelson.lab/keelson:lab

source_fingerprint() {
  local entry
  for entry in $(sed -n 's/^!//p' .dockerignore); do
    if [ -e "$entry" ]; then find "$entry" -type f -exec sha256sum {} +; fi
  done | LC_ALL=C sort | sha256sum
}

# add_blob LAYOUT: stores its input in an OCI layout, and prints the digest and size as JSON.
add_blob() {
  local digest
  cat >"$1/blob"
  digest=$(sha256sum <"$1/blob" | cut -d' ' -f1)
  jq -n --arg digest "sha256:$digest" --argjson size "$(stat -c %s "$1/blob")" '{$digest, $size}'
  mv "$1/blob" "$1/blobs/sha256/$digest"
}

# Prints an archive of the node's built image under one more layer, the checkout's own build.
# It holds only what is new, since the node has the other layers.
overlay_archive() {
  local layout=$1 built manifest layer config
  node scripts/ensure-built.js
  mkdir -p "$layout/blobs/sha256"
  built=$(node_ctr images list "name==$COMMAND_BUILT" | awk 'NR == 2 { print $3 }')
  manifest=$(node_ctr content get "$built")
  layer=$(tar --numeric-owner --owner 0 --group 0 --mode go+rX --transform 's|^|app/|' \
    -cf - bin dist package.json | add_blob "$layout")
  config=$(node_ctr content get "$(jq -r .config.digest <<<"$manifest")" |
    jq --argjson layer "$layer" '.rootfs.diff_ids += [$layer.digest] | del(.history)' |
    add_blob "$layout")
  jq --argjson layer "$layer" --argjson config "$config" \
    '.config += $config | .layers += [{mediaType: .layers[0].mediaType} + $layer]' <<<"$manifest" |
    add_blob "$layout" |
    jq --arg name "$COMMAND" --arg mediaType "$(jq -r .mediaType <<<"$manifest")" '{
      schemaVersion: 2,
      manifests: [. + {$mediaType, annotations: {"io.containerd.image.name": $name}}]
    }' >"$layout/index.json"
  echo '{"imageLayoutVersion": "1.0.0"}' >"$layout/oci-layout"
  tar -C "$layout" -cf - oci-layout index.json blobs
}
