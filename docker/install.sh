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

# Copies one of the scripts here to each of the paths.
place() {
  local name=$1 path
  shift
  for path; do
    cp "$here/$name" "$path"
    chmod 755 "$path"
  done
}

# Apache's and Confluent's account. Bitnami's 1001 has no name there either.
echo 'appuser:x:1000:1000::/home/appuser:/bin/bash' >>/etc/passwd
echo 'appuser:x:1000:' >>/etc/group

# The images run as 1000, 1001 or root, and a new volume takes its mode from here.
writable=(
  /var/lib/sazava /var/lib/kafka /var/lib/kafka/data /var/lib/zookeeper /kafka /tmp/kraft-combined-logs /tmp/kafka-logs
  /home/appuser /usr/logs /var/log/{kafka,confluent} /opt/kafka /opt/kafka/{config,config/kraft,libs,logs} /mnt/shared/config
  /bitnami /bitnami/kafka /bitnami/kafka/{data,config} /opt/bitnami/kafka /opt/bitnami/kafka/{config,config/certs,logs,tmp}
  /etc/kafka /etc/kafka/{docker,kraft,secrets} /etc/confluent/docker
)
mkdir -p "${writable[@]}" /opt/kafka/bin /opt/bitnami/{kafka,common}/bin /opt/bitnami/scripts/kafka /usr/local/libexec
chmod 777 "${writable[@]}"
chown 1000:1000 "${writable[@]}" /opt/kafka/bin
ln -sf /usr/local/bin/bash /bin/bash
place healthcheck.sh /usr/local/bin/healthcheck
for path in /usr/local/bin/{cub,dub,ub,wait-for-port} /usr/bin/ub /opt/bitnami/common/bin/wait-for-port /usr/local/libexec/zookeeper-server-start; do
  ln -sf /usr/local/bin/sazava "$path"
done

for dir in /bin /usr/bin /opt/kafka/bin /opt/bitnami/kafka/bin; do
  for tool in acls broker-api-versions cluster configs console-consumer console-producer consumer-groups get-offsets topics storage \
    groups share-groups streams-groups console-share-consumer \
    consumer-perf-test delete-records dump-log features leader-election log-dirs metadata-quorum producer-perf-test reassign-partitions transactions; do
    ln -sf /usr/local/bin/sazava "$dir/kafka-$tool"
    ln -sf /usr/local/bin/sazava "$dir/kafka-$tool.sh"
  done
  place server-start.sh "$dir"/{kafka,zookeeper}-server-start{,.sh}
  place server-stop.sh "$dir"/{kafka,zookeeper}-server-stop{,.sh}
  place run-class.sh "$dir"/kafka-run-class{,.sh}
done

place start.sh /etc/{kafka,confluent}/docker/{run,launch} /run.sh /opt/bitnami/scripts/kafka/run.sh /usr/bin/start-kafka.sh
# Apache's image sources its steps, and Confluent's runs them.
sed -i 's|^# STEPS$|for step in bash-config configureDefaults configure; do source "/etc/kafka/docker/$step"; done|' /etc/kafka/docker/run
sed -i 's|^# STEPS$|source /etc/confluent/docker/bash-config; for step in configure ensure; do bash -e "/etc/confluent/docker/$step"; done|' /etc/confluent/docker/run
script 'exec "$@"' /entrypoint.sh /opt/bitnami/scripts/kafka/entrypoint.sh /__cacert_entrypoint.sh
script '# Sazava reads its settings as it starts.' /etc/{kafka,confluent}/docker/{bash-config,configure,ensure} /etc/kafka/docker/configureDefaults \
  /opt/bitnami/scripts/{kafka/setup,kafka-env,libkafka}.sh
# Here Confluent's image writes the variables into the file, so what is appended later wins over them.
script "printf '\\n# The lines below win over the variables.\\n' 2>/dev/null >>/etc/kafka/kafka.properties || true" /etc/confluent/docker/configure

# Commands name these files, and append to them.
files=(
  /opt/{,bitnami/}kafka/config/{server,producer,consumer}.properties /opt/kafka/config/{kraft/server,zookeeper}.properties
  /etc/kafka/{kafka,server,kraft/server,producer,consumer,zookeeper}.properties
)
mkdir -p /usr/local/share/sazava
touch "${files[@]}"
# Scripts also edit them with sed. The broker tells the edits by comparing with the first copy.
for path in /usr/local/share/sazava/server.properties "${files[@]}"; do
  [[ $path != */server.properties ]] || cp "$here/server.properties" "$path"
done
chmod 644 /usr/local/share/sazava/server.properties
chmod 666 "${files[@]}"
chown 1000:1000 "${files[@]}" /etc/{kafka,confluent}/docker/*
