#!/usr/bin/env bash
# Runs a command in the lab's network with its tools. With --host, it gets only the tools.
set -euo pipefail
source "$(dirname "$0")/settings.sh"
source "$LAB_SOURCE/processes.sh"

on_host=false
if [ "${1:-}" = --host ]; then
  on_host=true
  shift
fi
(($#)) || fail 'usage: run.sh [--host] COMMAND...'

export PATH=$LAB_SOURCE/bin:$PATH
if [ -n "${KEELSON_LAB_LANGUAGE_HOST:-}" ]; then
  [[ -f $KEELSON_LAB_LANGUAGE_HOST && -x $KEELSON_LAB_LANGUAGE_HOST ]] ||
    fail "KEELSON_LAB_LANGUAGE_HOST is not an executable file: $KEELSON_LAB_LANGUAGE_HOST"
  # Pulumi starts it from the project's directory.
  KEELSON_LAB_LANGUAGE_HOST=$(realpath "$KEELSON_LAB_LANGUAGE_HOST")
fi
# The lab has the files of the operator and plugin that it builds. The given mirror has the others.
if [[ -n ${KEELSON_MIRROR:-} && -d $LAB_MIRROR && ! $KEELSON_MIRROR -ef $LAB_MIRROR ]]; then
  cp -ru "$KEELSON_MIRROR/." "$LAB_MIRROR"
  export KEELSON_MIRROR=$LAB_MIRROR
fi
if $on_host; then exec "$@"; fi

need_root
lab_is_running || fail "the lab is not running; start it with $LAB_SOURCE/up.sh"

export KUBECONFIG=$LAB_KUBECONFIG KEELSON_E2E_KUBECONFIG=$LAB_KUBECONFIG
export KEELSON_E2E_CONTEXT=lab KEELSON_E2E_LAB=1 KEELSON_E2E_FLUX_CRD=$LAB_FLUX_CRD
if has_etcd_operator; then export KEELSON_E2E_ETCD_OPERATOR=1; fi
if has_cert_manager; then export KEELSON_E2E_CERT_MANAGER=1; fi
if [ -n "${KEELSON_LAB_KUBERNETES_PROVIDER:-}" ]; then
  [ -x "$KEELSON_LAB_KUBERNETES_PROVIDER/pulumi-resource-kubernetes" ] ||
    fail "KEELSON_LAB_KUBERNETES_PROVIDER has no pulumi-resource-kubernetes: $KEELSON_LAB_KUBERNETES_PROVIDER"
  PATH=$(realpath "$KEELSON_LAB_KUBERNETES_PROVIDER"):$PATH
fi
export PULUMI_SKIP_UPDATE_CHECK=true PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true
# The lab's plugins are found on PATH.
unset PULUMI_IGNORE_AMBIENT_PLUGINS
# No proxy can be reached from the namespace.
for variable in $(compgen -e); do
  if [[ ${variable,,} = *_proxy ]]; then unset "$variable"; fi
done
exec nsenter --net="/run/netns/$LAB_NETNS" -- "$@"
