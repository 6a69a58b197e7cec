#!/usr/bin/env bash
# Every image's start script. Like bitnami/kafka, it first runs the scripts in
# /docker-entrypoint-initdb.d, once for a volume.
set -e
# From here on, the health check expects a broker.
: 2>/dev/null >/dev/shm/sazava.starting || true
while [[ ${1:-} =~ ^[A-Za-z_][A-Za-z0-9_]*= ]]; do
  export "${1?}"
  shift
done
# Scripts add lines of their own to the steps before the launch.
# STEPS
done=/bitnami/kafka/.user_scripts_initialized
if [[ -d /docker-entrypoint-initdb.d && ! -e $done ]]; then
  for script in /docker-entrypoint-initdb.d/*.sh; do
    if [[ -x $script ]]; then "$script"; elif [[ -f $script ]]; then source "$script"; fi
  done
  touch "$done"
fi
eval "${CUSTOM_INIT_SCRIPT:-}"
exec sazava serve "$@"
