# Three brokers on an external etcd: docker compose -f compose.etcd.yaml up --wait
#
# The addresses are those of compose.yaml. One etcd member is enough to show the
# settings; while it is down, no broker can fail over.
name: sazava-etcd

x-broker: &broker
  image: sazava
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 30s

x-settings: &settings
  KAFKA_ETCD_ENDPOINTS: etcd:2379
  KAFKA_LISTENERS: INTERNAL://:9092,HOST://:19092
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT
  KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2

services:
  etcd:
    image: ${ETCD_IMAGE:-gcr.io/etcd-development/etcd:v3.7.4}
    restart: unless-stopped
    volumes: ["etcd:/var/lib/etcd"]
    command:
      - /usr/local/bin/etcd
      - --data-dir=/var/lib/etcd
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://etcd:2379
      - --auto-compaction-retention=5m

  sazava-1:
    <<: *broker
    build: .
    ports: ["127.0.0.1:9092:19092", "127.0.0.1:9644:9644"]
    volumes: ["data-1:/var/lib/sazava"]
    environment:
      <<: *settings
      KAFKA_NODE_ID: 1
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://sazava-1:9092,HOST://localhost:9092

  sazava-2:
    <<: *broker
    ports: ["127.0.0.1:9094:19092"]
    volumes: ["data-2:/var/lib/sazava"]
    environment:
      <<: *settings
      KAFKA_NODE_ID: 2
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://sazava-2:9092,HOST://localhost:9094

  sazava-3:
    <<: *broker
    ports: ["127.0.0.1:9096:19092"]
    volumes: ["data-3:/var/lib/sazava"]
    environment:
      <<: *settings
      KAFKA_NODE_ID: 3
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://sazava-3:9092,HOST://localhost:9096

volumes:
  etcd:
  data-1:
  data-2:
  data-3:
