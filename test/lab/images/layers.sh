# The contents of each image layer; see make_layers.

layer_busybox() {
  install -D /bin/busybox bin/busybox
  install -d -m 1777 tmp
  local applet
  for applet in $(bin/busybox --list); do
    [ -e "bin/$applet" ] || ln -s busybox "bin/$applet"
  done
}

layer_base() {
  tar -C "$LAB_HOME/base" --numeric-owner --exclude='./dev/*' --exclude=./var/{cache,lib}/apt \
    --exclude=./usr/share/{doc,locale,man} -cf - .
}

# PostgreSQL and PgBouncer authenticate local peers by name, under the uids that the operator sets.
layer_accounts() {
  mkdir etc
  local account
  for account in root:0:0 postgres:26:26 pgbouncer:998:996 app:1000:1000; do
    echo "${account/:/:x:}::/tmp:/bin/sh" >>etc/passwd
    echo "${account%%:*}:x:${account##*:}:" >>etc/group
  done
}

# A conda prefix works only at the path that it was installed to.
layer_postgres() {
  local prefix=${LAB_HOME#/}/postgres
  tar -C / --numeric-owner --mode=go+rX --exclude="$prefix/include" --exclude='*.a' \
    -cf - "$prefix"
}

# The published sidecar has Python, Barman and tar, but no shell and none of PostgreSQL's programs.
layer_libraries() {
  tar -C "$LAB_HOME/base" --numeric-owner -cf - ./lib ./lib64 ./usr/lib64 ./tmp ./etc/nsswitch.conf \
    ./usr/lib/x86_64-linux-gnu ./usr/bin/tar
}

layer_barman() {
  local prefix=${LAB_HOME#/}/postgres
  (cd / && tar --numeric-owner --mode=go+rX --exclude='*.a' -cf - "$prefix"/{lib,ssl} \
    "$prefix"/bin/{python3*,barman-cloud-*})
}

layer_seaweedfs() {
  install -D "$LAB_HOME/kubernetes/bin/weed" usr/bin/weed
  install -d -m 777 data
}

# It comes from a newer Debian than the base layer, so it brings its own libraries.
layer_pgbouncer() {
  local system=$LAB_HOME/newer library
  install -D "$system/usr/sbin/pgbouncer" usr/bin/pgbouncer
  for library in $(chroot "$system" ldd /usr/sbin/pgbouncer | grep -o '/[^ ]*'); do
    install -D "$system$(chroot "$system" realpath "$library")" ".$library"
  done
}

layer_app() { install -D "$LAB_SOURCE/images/app.py" usr/local/bin/app; }

# The operator learns which architectures it can serve from the names in operator/.
layer_operator() {
  install -D "$LAB_BIN/cnpg-manager" operator/manager_amd64
  ln -s operator/manager_amd64 manager
}

layer_plugin() { install "$LAB_BIN/barman-manager" manager; }

layer_etcd() {
  install -D "$LAB_BIN/etcd-3.6" usr/local/bin/etcd
  install -D "$LAB_BIN/etcdctl-3.6" usr/local/bin/etcdctl
  install -D "$LAB_BIN/etcdutl-3.6" usr/local/bin/etcdutl
  install -d -m 1777 tmp
}

layer_etcd_operator() {
  install "$KEELSON_LAB_ETCD_OPERATOR" manager
  install -d -m 1777 tmp
}

layer_cert_manager() { install -t . "$KEELSON_LAB_CERT_MANAGER"/{controller,webhook,cainjector}; }
