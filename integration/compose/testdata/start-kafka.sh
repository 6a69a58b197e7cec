#!/usr/bin/env bash
set -e
for variable in "${!KAFKA_@}"; do
  key=${variable#KAFKA_} key=${key,,}
  echo "${key//_/.}=${!variable}"
done >/tmp/server.properties
java=(/opt/java/bin/java -Xmx512M -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp '/opt/kafka/libs/*')
export LD_LIBRARY_PATH=/opt/java/lib
"${java[@]}" kafka.tools.StorageTool format --ignore-formatted --config /tmp/server.properties --cluster-id 5L6g3nShT-eMCtK--X86sw
exec "${java[@]}" kafka.Kafka /tmp/server.properties
