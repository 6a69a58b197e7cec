apiVersion: v2
name: sazava
description: A Kafka broker in one binary
type: application
# The release workflow sets both from the tag.
version: 0.0.0
appVersion: latest
kubeVersion: ">=1.28.0-0"
