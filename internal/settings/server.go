package settings

import (
	"cmp"
	"time"

	"sazava/internal/metadata"

	"github.com/rs/zerolog"
)

// Server is one node's effective settings. Fields are named after their keys.
// Only those whose row is marked dynamic differ between a Server and the result
// of its WithDynamic.
type Server struct {
	NodeID       int32
	IsBroker     bool
	IsController bool   // runs an etcd member, alone or as a voter
	ClusterID    string // "" unless given
	Rack         string
	LogLevel     zerolog.Level

	// Listeners are those that speak the Kafka protocol: the controller's is not among them.
	Listeners []Listener
	// AdvertisedListeners[i] is how clients reach Listeners[i]. Its Host is never empty.
	AdvertisedListeners []Listener
	InterBrokerListener string // a name in Listeners
	// ControllerListener and AdvertisedControllerListener are nil unless this node is one of Voters.
	ControllerListener           *Listener
	AdvertisedControllerListener *Listener

	Voters        []Voter // empty for a lone node and with EtcdEndpoints
	EtcdEndpoints []string
	EtcdPrefix    string // starts with a slash and does not end with one

	SocketRequestMaxBytes        int32
	QueuedMaxRequestBytes        int64 // -1 leaves the bound to the broker
	MaxConnections               int32
	MaxConnectionsPerIP          int32
	MaxConnectionsPerIPOverrides []HostLimit
	ConnectionsMaxIdle           time.Duration // negative means never
	FetchMaxBytes                int32
	FetchSessionCacheSlots       int32
	MaxRequestPartitionSizeLimit int32

	LogDirs                                []string
	MetadataLogDir                         string // the first of LogDirs unless given
	LogRetentionCheckInterval              time.Duration
	LogFlushOffsetCheckpointInterval       time.Duration
	ReplicaHighWatermarkCheckpointInterval time.Duration
	LogScrubInterval                       time.Duration
	LogScrubBytesPerSecond                 int64
	LogCleanerEnable                       bool
	LogCleanerBackoff                      time.Duration
	LogCleanerDedupeBufferSize             int64
	LogCleanerIOMaxBytesPerSecond          float64
	ProducerIDExpiration                   time.Duration
	ProducerIDExpirationCheckInterval      time.Duration

	NumPartitions                int32
	DefaultReplicationFactor     int16
	AutoCreateTopicsEnable       bool
	DeleteTopicEnable            bool
	AutoLeaderRebalanceEnable    bool
	LeaderImbalanceCheckInterval time.Duration
	BrokerSessionTimeout         time.Duration
	BrokerHeartbeatInterval      time.Duration
	ControlledShutdownEnable     bool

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

	OffsetMetadataMaxBytes        int32
	OffsetsCommitTimeout          time.Duration
	OffsetsLoadBufferSize         int32
	OffsetsRetention              time.Duration
	OffsetsRetentionCheckInterval time.Duration
	OffsetsTopicNumPartitions     int32
	OffsetsTopicReplicationFactor int16
	OffsetsTopicSegmentBytes      int32

	TransactionMaxTimeout                  time.Duration
	TransactionalIDExpiration              time.Duration
	TransactionPartitionVerificationEnable bool
	TransactionStateLogNumPartitions       int32
	TransactionStateLogReplicationFactor   int16
	TransactionStateLogMinISR              int32
	TransactionStateLogSegmentBytes        int32

	HTTPListener        string // "" for off
	HTTPAllowedHosts    []string
	HTTPPprof           bool
	HTTPMetricNames     bool // holds only if its key is set
	HTTPConsole         bool
	HTTPConsoleListener string

	Declared         Declared
	ContainerNetwork string // none, BridgeNetwork or RoutedNetwork

	Authorizer                bool // from authorizer.class.name
	SuperUsers                []string
	AllowEveryoneIfNoACLFound bool
	QuotaWindowNum            int32
	QuotaWindowSize           time.Duration

	createTopics, createACLs string // the text of Declared

	layers layers
	topic  *Topic // the settings of a topic with no overrides
	spelt  topologyText

	security securityText
}

// IsSet reports whether key was given, at start-up or since.
func (s *Server) IsSet(key string) bool {
	return len(s.layers.given(key)) > 0
}

// ReplicationFactor returns the replicas of a new topic that does not say.
func (s *Server) ReplicationFactor(image *metadata.Image) int16 {
	return cmp.Or(s.DefaultReplicationFactor, image.DefaultReplicationFactor())
}

// WithDynamic returns s with its run-time settings replaced by the cluster's
// defaults and this broker's own.
func (s *Server) WithDynamic(clusterDefaults, broker map[string]string) *Server {
	next := *s
	next.layers.cluster = usable(clusterDefaults, clusterWide)
	next.layers.broker = usable(broker, perBroker)
	for _, row := range next.table() {
		if row.scope != static {
			next.assign(row)
		}
	}
	next.topic = next.layers.topicDefaults()
	return &next
}

// assign sets a field from layers whose values are known to parse.
func (s *Server) assign(row setting) {
	if found := s.layers.lookup(row); len(found) > 0 {
		row.value.set(found[0].Value)
	}
}

// usable returns those of the stored values that may be set at the given scope.
func usable(stored map[string]string, at scope) map[string]string {
	if len(stored) == 0 {
		return nil
	}
	kept := make(map[string]string, len(stored))
	for _, row := range new(Server).table() {
		if text, ok := stored[row.key]; ok && row.scope >= at && row.parse(text) == nil {
			kept[row.key] = text
		}
	}
	return kept
}
