# Three brokers that keep their own metadata: docker compose up --wait
#
# From this machine:      localhost:9092,localhost:9094,localhost:9096
# From other containers:  sazava-1:9092,sazava-2:9092,sazava-3:9092
# The console:            http://localhost:9644
# The schema registry:    http://localhost:9644/registry, or http://sazava-1:8081 from other containers
name: sazava

x-broker: &broker
  image: sazava
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 30s

x-settings: &settings
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@sazava-1:9093,2@sazava-2:9093,3@sazava-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_LISTENERS: INTERNAL://:9092,HOST://:19092,CONTROLLER://:9093
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
  KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2

services:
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
  data-1:
  data-2:
  data-3:
