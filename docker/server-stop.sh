#!/usr/bin/env bash
# kafka-server-stop and zookeeper-server-stop. Like Kafka's, they do not wait for the end.
server=kafka pattern='^([^ ]*/)?sazava serve( |$)'
[[ ${0##*/} == kafka* ]] || server=zookeeper pattern='^[^ ]*/libexec/zookeeper-server-start '
if (($# > 0)); then
  echo "${0##*/} takes no flags here: it stops the $server server of this container." >&2
  exit 1
fi
found=()
for process in /proc/[0-9]*; do
  # Under `pid: host`, other containers' processes show too.
  [[ $process/root -ef / ]] && mapfile -d '' words 2>/dev/null <"$process/cmdline" || continue
  [[ ${words[*]} =~ $pattern ]] && found+=("${process#/proc/}")
done
if ((${#found[@]} == 0)); then
  echo "No $server server to stop"
  exit 1
fi
kill -s "${SIGNAL:-TERM}" "${found[@]}"
