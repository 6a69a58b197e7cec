package settings

import (
	"path"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

const (
	maxInt       = "2147483647"
	maxLong      = "9223372036854775807"
	segmentLeast = 1 << 20
)

// A section is a group of broker settings under one heading of the reference.
type section struct {
	title string
	rows  []setting
}

func (s *Server) sections() []section {
	return []section{
		{"Node", s.nodeRows()},
		{"Listeners and requests", s.networkRows()},
		{"TLS", new(TLS).rows()},
		{"SASL", append(new(SASL).rows(), s.loginRows()...)},
		{"ACLs and quotas", s.authorizationRows()},
		{"Metadata and the controller", append(s.controllerRows(), s.zooKeeperRows()...)},
		{"Moving replicas", s.moveRows()},
		{"Storage", s.storageRows()},
		{"Tiered storage", s.Tier.rows()},
		{"Replication", s.replicationRows()},
		{"Groups", s.groupRows()},
		{"Committed offsets", s.offsetRows()},
		{"Share groups", s.shareRows()},
		{"Streams groups", s.streamsRows()},
		{"Transactions", s.transactionRows()},
		{"Health checks, metrics and the console", s.httpRows()},
		{"The schema registry", s.registryRows()},
		{"Containers and declared resources", append(s.containerRows(), s.declaredRows()...)},
		{"Defaults for topics", topicDefaultRows()},
		{"Accepted with no effect", noEffectRows()},
	}
}

// table returns every broker setting, bound to the fields of s.
func (s *Server) table() []setting {
	var rows []setting
	for _, section := range s.sections() {
		rows = append(rows, section.rows...)
	}
	return rows
}

func (s *Server) nodeRows() []setting {
	return []setting{
		row("node.id", "1", integer(&s.NodeID, 0), "This node's id, unique in its cluster."),
		row("broker.id", "-1", integer(&s.spelt.brokerID, -1), "The older name of `node.id`. If both are given they must agree."),
		row("process.roles", unset, someOf(&s.spelt.roles, "broker", "controller"),
			"A broker serves clients; a controller holds a copy of the metadata. Unset, the node is a broker, and a controller too if it is alone or a voter."),
		row("cluster.id", unset, anyText(&s.ClusterID),
			"The id that a new cluster takes, and that an existing one must have. Unset, a new cluster draws one."),
		row("broker.rack", unset, anyText(&s.Rack), "This broker's rack or zone. A partition's replicas are spread over racks."),
		row("log.level", "info", anyCase(logLevel(&s.LogLevel)), "The least severe kind of message that the process logs.").dynamic(),
	}
}

func (s *Server) networkRows() []setting {
	return []setting{
		row("listeners", "PLAINTEXT://localhost:9092", notEmpty(listeners(&s.spelt.listeners)),
			"Where to listen. An empty host means every interface, and port 0 any free port. The default is `PLAINTEXT://:9092` once advertised listeners, voters or etcd endpoints are given."),
		row("advertised.listeners", unset, listeners(&s.spelt.advertised),
			"The address that clients of each listener are told to use. A listener left out advertises its own, with the machine's name in place of an empty host. A lone broker with `zookeeper.connect` takes a change at run time."),
		row("listener.security.protocol.map", unset, protocolMap(&s.spelt.protocols),
			"The protocol of each listener that is not named after one."),
		row("inter.broker.listener.name", unset, anyText(&s.spelt.interBroker),
			"The listener that brokers use to reach one another. Unset, it is the one named PLAINTEXT, or else the first."),
		row("security.inter.broker.protocol", unset, upperCase(oneOf(&s.security.interBrokerProtocol, plaintext, "SSL", "SASL_PLAINTEXT", "SASL_SSL")),
			"Chooses that listener by its protocol instead."),
		row("socket.request.max.bytes", "104857600", integer(&s.SocketRequestMaxBytes, 1), "The largest request. A larger one closes its connection."),
		row("queued.max.request.bytes", "-1", raised(long(&s.QueuedMaxRequestBytes, -1), -1),
			"Memory for requests that are being read or handled; reading waits when it is spent. -1 leaves the bound to the broker."),
		row("max.connections", maxInt, integer(&s.MaxConnections, 0), "The most client connections at a time. Those between brokers do not count. Unset, it is [what the limit of open files leaves](limits.md#open-files).").dynamic(),
		row("max.connection.creation.rate", maxInt, integer(&s.MaxConnectionCreationRate, 0), "The most connections a second that clients' listeners accept. Others wait. The brokers' own listener is exempt, unless it is the only one.").dynamic(),
		row("max.connections.per.ip", maxInt, integer(&s.MaxConnectionsPerIP, 0), "The most connections from one address.").dynamic(),
		row("max.connections.per.ip.overrides", unset, hostLimits(&s.MaxConnectionsPerIPOverrides), "Other limits for some addresses. A name is resolved when it is set.").dynamic(),
		row("connections.max.idle.ms", "600000", raised(longMillis(&s.ConnectionsMaxIdle, -1), -1), "A connection silent for this long is closed; -1 means never."),
		row("fetch.max.bytes", "57671680", integer(&s.FetchMaxBytes, 1024), "The most record bytes in one Fetch reply, whatever the client asks for. A first batch is always sent."),
		row("max.incremental.fetch.session.cache.slots", "1000", integer(&s.FetchSessionCacheSlots, 0), "The most fetch sessions that a broker keeps."),
		row("max.request.partition.size.limit", "2000", integer(&s.MaxRequestPartitionSizeLimit, 1), "The most partitions in one page of DescribeTopicPartitions."),
	}
}

func (s *Server) controllerRows() []setting {
	return []setting{
		row("controller.quorum.voters", "", voters(&s.spelt.voters), "The nodes that hold the metadata, each at its controller listener."),
		row("controller.quorum.bootstrap.servers", "", bootstrapServers(&s.spelt.bootstrap),
			"The same without ids, used if `controller.quorum.voters` is empty. A controller that it does not list has no vote until it is added."),
		row("controller.quorum.auto.join.enable", "false", boolean(&s.VoterAutoJoin), "Whether such a controller adds itself."),
		row("controller.listener.names", "CONTROLLER", list(&s.spelt.controllerNames, "a list of listener names"),
			"The listeners that clients do not use. A voter serves the metadata on the first."),
		row("etcd.endpoints", "", etcdEndpoints(&s.EtcdEndpoints), "An external etcd to hold the metadata, in place of voters.").secret(),
		row("etcd.prefix", "/sazava", keyPrefix(&s.EtcdPrefix), "The part of etcd's key space that this cluster owns."),
		row("metadata.log.dir", unset, anyText(&s.MetadataLogDir), "Where a controller keeps the metadata. Unset, it is the first log directory."),
		row("broker.session.timeout.ms", "3000", millis(&s.BrokerSessionTimeout, 1), "A broker silent for this long loses its partitions."),
		row("broker.heartbeat.interval.ms", "500", raised(millis(&s.BrokerHeartbeatInterval, 1), 1), "How often a broker renews its session."),
		row("controlled.shutdown.enable", "true", boolean(&s.ControlledShutdownEnable), "Whether a stopping broker first hands its partitions to others."),
		row("auto.leader.rebalance.enable", "true", boolean(&s.AutoLeaderRebalanceEnable), "Whether leadership returns to a partition's first replica by itself."),
		row("leader.imbalance.check.interval.seconds", "5", longDuration(&s.LeaderImbalanceCheckInterval, time.Second, 1), "How often leadership is returned."),
		row("auto.create.topics.enable", "true", boolean(&s.AutoCreateTopicsEnable), "Whether a client that asks for a missing topic may create it."),
		row("delete.topic.enable", "true", boolean(&s.DeleteTopicEnable), "Whether topics may be deleted."),
		row("num.partitions", "1", integer(&s.NumPartitions, 1), "Partitions of a new topic that does not say."),
		row("default.replication.factor", unset, asInt(short(&s.DefaultReplicationFactor, 1)), "Replicas of a new topic that does not say. Unset, it is the number of brokers, up to 3."),
	}
}

func (s *Server) storageRows() []setting {
	return []setting{
		row("log.dirs", unset, notEmpty(list(&s.spelt.logDirs, "a list of directories")), "Where partitions are kept. Unset, `log.dir` is used."),
		row("log.dir", "sazava-data", notEmpty(list(&s.spelt.logDir, "a list of directories")), "The same, under its older name."),
		row("log.retention.check.interval.ms", "300000", longMillis(&s.LogRetentionCheckInterval, 1), "How often old segments are looked for."),
		row("log.flush.offset.checkpoint.interval.ms", "60000", raised(millis(&s.LogFlushOffsetCheckpointInterval, 1), 1), "How often the point that recovery starts from is saved."),
		row("replica.high.watermark.checkpoint.interval.ms", "5000", raised(longMillis(&s.ReplicaHighWatermarkCheckpointInterval, 1), 1), "How often high watermarks are saved."),
		row("adoption.undo.retention.ms", "604800000", longMillis(&s.AdoptionUndoRetention, 0), "How long directories that were [adopted from Kafka](../use/migrating.md) can be given back. 0 keeps no way back."),
		row("log.scrub.interval.ms", "3600000", longMillis(&s.LogScrubInterval, 1), "The pause before each pass that checks every stored batch."),
		row("log.scrub.bytes.per.second", "4194304", long(&s.LogScrubBytesPerSecond, 0), "How fast that pass reads each log directory. 0 turns it off."),
		row("log.cleaner.enable", "true", boolean(&s.LogCleanerEnable), "Whether compaction runs. Without it the internal topics grow for ever."),
		row("log.cleaner.backoff.ms", "15000", longMillis(&s.LogCleanerBackoff, 0), "The pause when there is nothing to compact.").dynamic(),
		row("log.cleaner.dedupe.buffer.size", "134217728", raised(long(&s.LogCleanerDedupeBufferSize, 1), 1), "The most memory that compaction uses for keys.").dynamic(),
		row("log.cleaner.io.max.bytes.per.second", "1.7976931348623157E308", rate(&s.LogCleanerIOMaxBytesPerSecond), "A limit on compaction's reads and writes together.").dynamic(),
		row("producer.id.expiration.ms", "86400000", millis(&s.ProducerIDExpiration, 1), "A partition forgets a producer that has been idle for this long.").dynamic(),
		row("producer.id.expiration.check.interval.ms", "600000", millis(&s.ProducerIDExpirationCheckInterval, 1), "How often idle producers are looked for."),
	}
}

func (s *Server) replicationRows() []setting {
	return []setting{
		row("replica.lag.time.max.ms", "10000", longMillis(&s.ReplicaLagTimeMax, 1), "A follower that stays behind for this long leaves the in-sync replicas. Unset, it is 30000 if `replica.fetch.wait.max.ms` is over a third of the default."),
		row("replica.fetch.wait.max.ms", "500", raised(millis(&s.ReplicaFetchWaitMax, 0), 0), "How long a follower's fetch waits for records."),
		row("replica.fetch.backoff.ms", "1000", millis(&s.ReplicaFetchBackoff, 0), "The longest pause after a follower's fetch fails."),
		row("replica.fetch.min.bytes", "1", raised(integer(&s.ReplicaFetchMinBytes, 0), 0), "The bytes that a follower's fetch waits for."),
		row("replica.fetch.max.bytes", "1048576", integer(&s.ReplicaFetchMaxBytes, 0), "The bytes that a follower asks of one partition. A first batch is always sent."),
		row("replica.fetch.response.max.bytes", "10485760", integer(&s.ReplicaFetchResponseMaxBytes, 0), "The bytes that a follower asks of all partitions together."),
		row("replica.socket.timeout.ms", "30000", millis(&s.ReplicaSocketTimeout, 1), "A follower gives up on a fetch after this long."),
		row("num.replica.fetchers", "1", clamped(between(&s.NumReplicaFetchers, 1, 1024), 1, 1024), "The connections over which a follower fetches from each leader.").dynamic(),
		row("replica.selector.class", unset, replicaSelector(&s.RackAwareReplicaSelector),
			"With the rack-aware selector, a consumer that sets `client.rack` reads from a replica in its rack."),
		row("leader.replication.throttled.rate", maxLong, long(&s.LeaderReplicationThrottledRate, 0), "Bytes a second that this broker sends for throttled replicas that are out of sync.").dynamic(),
		row("follower.replication.throttled.rate", maxLong, long(&s.FollowerReplicationThrottledRate, 0), "Bytes a second that this broker fetches for throttled replicas that are out of sync.").dynamic(),
	}
}

func (s *Server) groupRows() []setting {
	return []setting{
		row("group.initial.rebalance.delay.ms", "3000", raised(millis(&s.GroupInitialRebalanceDelay, 0), 0), "How long an empty classic group waits for more members before its first assignment."),
		row("group.min.session.timeout.ms", "6000", raised(millis(&s.GroupMinSessionTimeout, 0), 0), "The shortest session that a classic member may ask for."),
		row("group.max.session.timeout.ms", "1800000", millis(&s.GroupMaxSessionTimeout, 0), "The longest session that a classic member may ask for."),
		row("group.max.size", maxInt, integer(&s.GroupMaxSize, 1), "The most members of a classic group."),
		row("group.consumer.session.timeout.ms", "45000", millis(&s.GroupConsumerSessionTimeout, 1), "Default of the group setting `consumer.session.timeout.ms`."),
		row("group.consumer.min.session.timeout.ms", "45000", millis(&s.GroupConsumerMinSessionTimeout, 1), "Its lower bound."),
		row("group.consumer.max.session.timeout.ms", "60000", millis(&s.GroupConsumerMaxSessionTimeout, 1), "Its upper bound."),
		row("group.consumer.heartbeat.interval.ms", "5000", millis(&s.GroupConsumerHeartbeatInterval, 1), "Default of the group setting `consumer.heartbeat.interval.ms`."),
		row("group.consumer.min.heartbeat.interval.ms", "5000", millis(&s.GroupConsumerMinHeartbeatInterval, 1), "Its lower bound."),
		row("group.consumer.max.heartbeat.interval.ms", "15000", millis(&s.GroupConsumerMaxHeartbeatInterval, 1), "Its upper bound."),
		row("group.consumer.assignment.interval.ms", "1000", millis(&s.GroupConsumerAssignmentInterval, 0), "Default of the group setting `consumer.assignment.interval.ms`.").dynamic(),
		row("group.consumer.min.assignment.interval.ms", "0", millis(&s.GroupConsumerMinAssignmentInterval, 0), "Its lower bound."),
		row("group.consumer.max.assignment.interval.ms", "15000", millis(&s.GroupConsumerMaxAssignmentInterval, 0), "Its upper bound."),
		row("group.consumer.max.size", maxInt, integer(&s.GroupConsumerMaxSize, 1), "The most members of a group that uses the consumer protocol (KIP-848)."),
		row("group.consumer.assignors", "uniform,range", notEmpty(assignors(&s.GroupConsumerAssignors)), "The assignors that such a group may choose. The first is the default."),
		row("group.consumer.migration.policy", "bidirectional", anyCase(oneOf(&s.GroupConsumerMigrationPolicy, "bidirectional", "upgrade", "downgrade", "disabled")),
			"Which way a live group may move between the classic and the consumer protocol."),
	}
}

func (s *Server) offsetRows() []setting {
	return []setting{
		row("offset.metadata.max.bytes", "4096", raised(integer(&s.OffsetMetadataMaxBytes, 0), 0), "The longest text that may be committed with an offset."),
		row("offsets.commit.timeout.ms", "5000", millis(&s.OffsetsCommitTimeout, 1), "How long a coordinator waits for its write to be replicated."),
		row("offsets.load.buffer.size", "5242880", integer(&s.OffsetsLoadBufferSize, 1), "The bytes that a coordinator reads at a time while it loads."),
		row("offsets.retention.minutes", "10080", duration(&s.OffsetsRetention, time.Minute, 1), "How long offsets outlive their group's last member, or their last commit if there are no members."),
		row("offsets.retention.check.interval.ms", "600000", longMillis(&s.OffsetsRetentionCheckInterval, 1), "How often expired offsets are looked for."),
		row("offsets.topic.num.partitions", "50", integer(&s.internalTopic(metadata.OffsetsTopic).numPartitions, 1), "Partitions of `__consumer_offsets` when it is created."),
		row("offsets.topic.replication.factor", "3", short(&s.internalTopic(metadata.OffsetsTopic).replicationFactor, 1),
			"Its replicas. If given, groups wait for that many brokers. If not, the topic starts on the brokers there are and widens to three."),
		row("offsets.topic.segment.bytes", "104857600", raised(integer(&s.internalTopic(metadata.OffsetsTopic).segmentBytes, segmentLeast), segmentLeast), "Its segment size."),
	}
}

func (s *Server) transactionRows() []setting {
	return []setting{
		row("transaction.max.timeout.ms", "900000", millis(&s.TransactionMaxTimeout, 1), "The longest transaction timeout that a producer may ask for."),
		row("transactional.id.expiration.ms", "604800000", millis(&s.TransactionalIDExpiration, 1), "A transactional id unused for this long is forgotten."),
		row("transaction.partition.verification.enable", "true", boolean(&s.TransactionPartitionVerificationEnable),
			"Whether a leader checks with the coordinator before a transaction's first write to a partition.").dynamic(),
		row("transaction.state.log.num.partitions", "50", integer(&s.internalTopic(metadata.TransactionsTopic).numPartitions, 1), "Partitions of `__transaction_state` when it is created."),
		row("transaction.state.log.replication.factor", "3", short(&s.internalTopic(metadata.TransactionsTopic).replicationFactor, 1),
			"Its replicas. If given, transactions wait for that many brokers. If not, the topic starts on the brokers there are and widens to three."),
		row("transaction.state.log.min.isr", "2", integer(&s.internalTopic(metadata.TransactionsTopic).minISR, 1), "Its `min.insync.replicas`."),
		row("transaction.state.log.segment.bytes", "104857600", raised(integer(&s.internalTopic(metadata.TransactionsTopic).segmentBytes, segmentLeast), segmentLeast), "Its segment size."),
	}
}

// asInt has v described with the type that Kafka gives the setting.
func asInt(v value) value {
	v.kind = kmsg.ConfigTypeInt
	return v
}

func logLevel(field *zerolog.Level) value {
	return parsed(field, kmsg.ConfigTypeString, "trace, debug, info, warn or error", func(text string) (zerolog.Level, bool) {
		level, err := zerolog.ParseLevel(text)
		return level, err == nil && zerolog.TraceLevel <= level && level <= zerolog.ErrorLevel
	})
}

func keyPrefix(field *string) value {
	return parsed(field, kmsg.ConfigTypeString, "a path below the root, such as /sazava", func(text string) (string, bool) {
		prefix := path.Clean("/" + text)
		return prefix, prefix != "/"
	})
}

func replicaSelector(rackAware *bool) value {
	const selector = "org.apache.kafka.common.replica.RackAwareReplicaSelector"
	return parsed(rackAware, kmsg.ConfigTypeString, "empty or "+selector, func(text string) (bool, bool) {
		return text == selector, text == selector || text == ""
	})
}

// assignors also takes the class names under which Kafka knows the two.
func assignors(field *[]string) value {
	return listOf(field, "a list of uniform or range", func(item string) (string, bool) {
		switch strings.TrimPrefix(item, "org.apache.kafka.coordinator.group.assignor.") {
		case "uniform", "UniformAssignor":
			return "uniform", true
		case "range", "RangeAssignor":
			return "range", true
		}
		return "", false
	})
}
