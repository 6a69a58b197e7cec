#!/usr/bin/env bash
# kafka-server-start and zookeeper-server-start, with the flags of Kafka's launcher.
program=(sazava serve) log=kafkaServer.out
if [[ ${0##*/} == zookeeper* ]]; then
  program=(/usr/local/libexec/zookeeper-server-start) log=zookeeper.out
else
  : 2>/dev/null >/dev/shm/sazava.starting
fi
[[ ${1:-} == -daemon ]] || exec "${program[@]}" "$@"
shift
log=${LOG_DIR:-/opt/kafka/logs}/$log
mkdir -p "${log%/*}" && : >>"$log" || exit
# As nohup does.
trap '' HUP
"${program[@]}" "$@" >>"$log" 2>&1 </dev/null &
