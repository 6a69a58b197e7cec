# Every node is a broker. The first three also hold the metadata, or the first alone if there are fewer.
replicas: 1
# 5 makes the first five do so. To lower the number of voters, remove them first: see the manual.
maxVoters: 3

image:
  repository: sazava
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

clusterDomain: cluster.local

persistence:
  # Without it, a node loses its data with its pod.
  enabled: true
  size: 20Gi
  storageClass: ""

resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 1Gi}

rack:
  # Each broker takes its node's zone as its rack. That needs the right to read nodes, which the chart grants.
  fromZone: false
  nodeLabel: topology.kubernetes.io/zone

# A listener for clients outside the cluster, with one Service for each broker.
external:
  enabled: false
  type: NodePort
  # The name by which clients reach each broker, in order. With NodePort, the default is the address of its node.
  hosts: []
  # With NodePort, the first broker's port. The others follow it.
  firstNodePort: 31090
  annotations: {}

tls:
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager makes it. It is read again when it changes.
  secretName: ""
  clientAuth: none

sasl:
  # A Secret with the key password, for the brokers' own user, and optionally users, as name=password,name=password.
  secretName: ""
  user: sazava

authorization:
  enabled: false
  superUsers: []

# Lets topics with remote.storage.enable keep their older records in S3.
tieredStorage:
  # The bucket, which must exist. Without one there is no tiered storage.
  bucket: ""
  region: ""
  # The URL of a store other than Amazon's.
  endpoint: ""
  prefix: ""
  # A Secret with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  secretName: ""
  # In place of a Secret, take the role of the pod or of its node.
  role: false

serviceAccount:
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}

# Made at the start if they do not exist: [{name: orders, partitions: 6, replicas: 3, config: {retention.ms: 86400000}}]
topics: []

# Any other broker settings, by Kafka's names.
settings: {}

podDisruptionBudget:
  enabled: true

monitoring:
  # These two need the Prometheus operator.
  podMonitor: false
  rules: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  labels: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []
# The default spreads the pods over nodes and zones where it can.
affinity: {}
