# One broker that keeps its older records in an S3 server: docker compose -f compose.tiered.yaml up --wait
#
# The broker is at localhost:9092. The topic "history" keeps a minute on disk, and the rest in the bucket.
# For another store, change the five rsm.config.storage settings and drop the service "store".
name: sazava-tiered

services:
  store:
    image: ${STORE_IMAGE:-chrislusf/seaweedfs:4.18}
    restart: unless-stopped
    volumes: ["store:/data"]
    environment:
      AWS_ACCESS_KEY_ID: sazava
      AWS_SECRET_ACCESS_KEY: ${STORE_SECRET:-only-for-this-example}
    command: [server, -dir=/data, -master.telemetry=false, -master.volumeSizeLimitMB=256, -volume.max=64, -s3]
    # The check also makes the bucket.
    healthcheck:
      test: [CMD-SHELL, "echo 's3.bucket.create -name records' | weed shell; echo s3.bucket.list | weed shell | grep -q records"]
      interval: 30s
      start_period: 2m
      start_interval: 2s

  sazava:
    image: sazava
    pull_policy: never
    build: .
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      store: {condition: service_healthy}
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["data:/var/lib/sazava"]
    environment:
      KAFKA_REMOTE_LOG_STORAGE_SYSTEM_ENABLE: "true"
      KAFKA_RSM_CONFIG_STORAGE_S3_ENDPOINT_URL: http://store:8333
      KAFKA_RSM_CONFIG_STORAGE_S3_BUCKET_NAME: records
      KAFKA_RSM_CONFIG_STORAGE_S3_REGION: us-east-1
      KAFKA_RSM_CONFIG_STORAGE_AWS_ACCESS_KEY_ID: sazava
      KAFKA_RSM_CONFIG_STORAGE_AWS_SECRET_ACCESS_KEY: ${STORE_SECRET:-only-for-this-example}
      KAFKA_REMOTE_LOG_MANAGER_TASK_INTERVAL_MS: 2000
      KAFKA_CREATE_TOPICS: history:3:1:remote.storage.enable=true:local.retention.ms=60000:retention.ms=-1

volumes:
  store:
  data:
