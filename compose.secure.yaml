# Three brokers with every listener secured, and ACLs:
#
#   docker/make-secrets.sh
#   docker compose -f compose.secure.yaml up --wait
#   kafka-topics.sh --bootstrap-server localhost:9092 --command-config secrets/admin.properties --list
#
# Nodes know one another by their certificate. Clients log in with SCRAM over TLS.
name: sazava-secure

x-broker: &broker
  image: sazava
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 30s
  secrets: [node.pem, authority.pem]
  env_file: ${SECRETS:-./secrets}/users.env

x-settings: &settings
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@sazava-1:9093,2@sazava-2:9093,3@sazava-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_LISTENERS: CLIENT://:9092,HOST://:19092,INTERNAL://:9091,CONTROLLER://:9093
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CLIENT:SASL_SSL,HOST:SASL_SSL,INTERNAL:SSL,CONTROLLER:SSL
  KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
  KAFKA_SSL_KEYSTORE_LOCATION: /run/secrets/node.pem
  KAFKA_SSL_TRUSTSTORE_LOCATION: /run/secrets/authority.pem
  KAFKA_LISTENER_NAME_INTERNAL_SSL_CLIENT_AUTH: required
  KAFKA_SASL_ENABLED_MECHANISMS: SCRAM-SHA-512
  KAFKA_AUTHORIZER_CLASS_NAME: org.apache.kafka.metadata.authorizer.StandardAuthorizer
  KAFKA_SUPER_USERS: User:CN=sazava;User:admin
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2

services:
  sazava-1:
    <<: *broker
    build: .
    ports: ["127.0.0.1:9092:19092"]
    volumes: ["data-1:/var/lib/sazava"]
    environment:
      <<: *settings
      KAFKA_NODE_ID: 1
      KAFKA_ADVERTISED_LISTENERS: CLIENT://sazava-1:9092,HOST://localhost:9092,INTERNAL://sazava-1:9091

  sazava-2:
    <<: *broker
    ports: ["127.0.0.1:9094:19092"]
    volumes: ["data-2:/var/lib/sazava"]
    environment:
      <<: *settings
      KAFKA_NODE_ID: 2
      KAFKA_ADVERTISED_LISTENERS: CLIENT://sazava-2:9092,HOST://localhost:9094,INTERNAL://sazava-2:9091

  sazava-3:
    <<: *broker
    ports: ["127.0.0.1:9096:19092"]
    volumes: ["data-3:/var/lib/sazava"]
    environment:
      <<: *settings
      KAFKA_NODE_ID: 3
      KAFKA_ADVERTISED_LISTENERS: CLIENT://sazava-3:9092,HOST://localhost:9096,INTERNAL://sazava-3:9091

secrets:
  node.pem:
    file: ${SECRETS:-./secrets}/node.pem
  authority.pem:
    file: ${SECRETS:-./secrets}/authority.pem

volumes:
  data-1:
  data-2:
  data-3:
