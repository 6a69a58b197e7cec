#!/usr/bin/env bash
# Lays out the paths that services written for Kafka's images rely on.
set -euo pipefail
here=$(dirname "$0")

# Writes a script of one line to each of the paths.
script() {
  local line=$1 path
  shift
  for path; do
    printf '#!/usr/bin/env bash\n%s\n' "$line" >"$path"
    chmod 755 "$path"
  done
}

# The images run as 1000, 1001 or root, and a new volume takes its mode from here.
writable=(
  /var/lib/sazava /var/lib/kafka /var/lib/kafka/data /kafka /tmp/kraft-combined-logs /tmp/kafka-logs
  /bitnami /bitnami/kafka /bitnami/kafka/{data,config} /opt/bitnami/kafka/config /opt/kafka/config /mnt/shared/config
  /etc/kafka /etc/kafka/{docker,secrets} /etc/confluent/docker
)
mkdir -p "${writable[@]}" /opt/kafka/{bin,config/kraft} /opt/bitnami/kafka/bin /opt/bitnami/scripts/kafka
chmod 777 "${writable[@]}"
ln -sf /usr/local/bin/bash /bin/bash
cp "$here/healthcheck.sh" /usr/local/bin/healthcheck
chmod 755 /usr/local/bin/healthcheck

for dir in /bin /usr/bin /opt/kafka/bin /opt/bitnami/kafka/bin; do
  for tool in acls broker-api-versions cluster configs console-consumer console-producer consumer-groups get-offsets topics storage \
    consumer-perf-test delete-records dump-log features leader-election log-dirs metadata-quorum producer-perf-test reassign-partitions transactions; do
    ln -sf /usr/local/bin/sazava "$dir/kafka-$tool"
    ln -sf /usr/local/bin/sazava "$dir/kafka-$tool.sh"
  done
  script 'exec sazava serve "$@"' "$dir"/kafka-server-start{,.sh}
  script 'echo "Sazava does not need ZooKeeper, so none is started." >&2' "$dir"/zookeeper-server-start{,.sh}
done

for path in /etc/kafka/docker/{run,launch} /etc/confluent/docker/{run,launch} /run.sh /opt/bitnami/scripts/kafka/run.sh /usr/bin/start-kafka.sh; do
  cp "$here/start.sh" "$path"
  chmod 755 "$path"
done
script 'exec "$@"' /entrypoint.sh /opt/bitnami/scripts/kafka/entrypoint.sh /__cacert_entrypoint.sh
script '# Sazava reads its settings as it starts.' /etc/{kafka,confluent}/docker/{bash-config,configure,ensure} /opt/bitnami/scripts/kafka/setup.sh

# Commands name these files, and append to them.
touch /opt/kafka/config/{,kraft/}server.properties /opt/bitnami/kafka/config/server.properties /etc/kafka/{kafka,server}.properties
chmod 666 /opt/kafka/config/{,kraft/}server.properties /opt/bitnami/kafka/config/server.properties /etc/kafka/{kafka,server}.properties
chown 1000:1000 /etc/{kafka,confluent}/docker/*
