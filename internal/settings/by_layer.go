package settings

import "time"

// Each layer is handed its own part of a Server. Fields are named after their keys.

// Network bounds connections and requests.
type Network struct {
	SocketRequestMaxBytes        int32
	QueuedMaxRequestBytes        int64 // -1 leaves the bound to the broker
	MaxConnections               int32
	MaxConnectionCreationRate    int32
	MaxConnectionsPerIP          int32
	MaxConnectionsPerIPOverrides []HostLimit
	MaxRequestPartitionSizeLimit int32
}

// Storage is for log directories and their background work.
type Storage struct {
	topicDefaults
	LogDirs                                []string
	MetadataLogDir                         string // the first of LogDirs unless given
	CordonedLogDirs                        []string
	AlterLogDirsBytesPerSecond             int64
	LogRetentionCheckInterval              time.Duration
	LogFlushOffsetCheckpointInterval       time.Duration
	ReplicaHighWatermarkCheckpointInterval time.Duration
	AdoptionUndoRetention                  time.Duration
	LogScrubInterval                       time.Duration
	LogScrubBytesPerSecond                 int64
	LogCleanerEnable                       bool
	LogCleanerBackoff                      time.Duration
	LogCleanerDedupeBufferSize             int64
	LogCleanerIOMaxBytesPerSecond          float64
	ProducerIDExpiration                   time.Duration
	ProducerIDExpirationCheckInterval      time.Duration
}

// Controller is for new topics, registrations and leadership.
type Controller struct {
	NumPartitions                int32
	DefaultReplicationFactor     int16
	AutoCreateTopicsEnable       bool
	DeleteTopicEnable            bool
	AutoLeaderRebalanceEnable    bool
	LeaderImbalanceCheckInterval time.Duration
	BrokerSessionTimeout         time.Duration
	BrokerHeartbeatInterval      time.Duration
	ControlledShutdownEnable     bool
}

// Replication is for fetches, as their server and as a follower.
type Replication struct {
	topicDefaults
	ConnectionsMaxIdle     time.Duration // negative means never
	FetchMaxBytes          int32
	FetchSessionCacheSlots int32

	ReplicaLagTimeMax                time.Duration
	ReplicaFetchWaitMax              time.Duration
	ReplicaFetchBackoff              time.Duration
	ReplicaFetchMinBytes             int32
	ReplicaFetchMaxBytes             int32
	ReplicaFetchResponseMaxBytes     int32
	ReplicaSocketTimeout             time.Duration
	NumReplicaFetchers               int32
	RackAwareReplicaSelector         bool  // from replica.selector.class
	LeaderReplicationThrottledRate   int64 // bytes a second; math.MaxInt64 for no limit
	FollowerReplicationThrottledRate int64
}

// Coordinator is for groups, their offsets, and transactions.
type Coordinator struct {
	topicDefaults
	GroupInitialRebalanceDelay time.Duration
	GroupMinSessionTimeout     time.Duration
	GroupMaxSessionTimeout     time.Duration
	GroupMaxSize               int32

	GroupConsumerSessionTimeout        time.Duration
	GroupConsumerMinSessionTimeout     time.Duration
	GroupConsumerMaxSessionTimeout     time.Duration
	GroupConsumerHeartbeatInterval     time.Duration
	GroupConsumerMinHeartbeatInterval  time.Duration
	GroupConsumerMaxHeartbeatInterval  time.Duration
	GroupConsumerAssignmentInterval    time.Duration
	GroupConsumerMinAssignmentInterval time.Duration
	GroupConsumerMaxAssignmentInterval time.Duration
	GroupConsumerMaxSize               int32
	GroupConsumerAssignors             []string // uniform or range; the first is the default
	GroupConsumerMigrationPolicy       string   // bidirectional, upgrade, downgrade or disabled

	Share
	Streams

	OffsetMetadataMaxBytes        int32
	OffsetsCommitTimeout          time.Duration
	OffsetsLoadBufferSize         int32
	OffsetsRetention              time.Duration
	OffsetsRetentionCheckInterval time.Duration

	TransactionMaxTimeout                  time.Duration
	TransactionalIDExpiration              time.Duration
	TransactionPartitionVerificationEnable bool
}

// HTTP is for health checks, metrics and the console.
type HTTP struct {
	HTTPListener                   string // "" for off
	HTTPAllowedHosts               []string
	HTTPPprof                      bool
	HTTPMetricNames                bool // holds only if its key is set
	HTTPConsole, HTTPConsoleWrites bool
	HTTPConsoleListener            string
}

// Access is for ACLs and quotas.
type Access struct {
	Authorizer                bool // from authorizer.class.name
	SuperUsers                []string
	AllowEveryoneIfNoACLFound bool
	QuotaWindowNum            int32
	QuotaWindowSize           time.Duration
}
