package settings

import (
	"cmp"

	"github.com/rs/zerolog"

	"sazava/internal/metadata"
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

	Voters            []Voter // empty for a lone node and with EtcdEndpoints
	VoterAutoJoin     bool
	ZooKeeper         ZooKeeper
	ZooKeeperRequired bool
	EtcdEndpoints     []string
	EtcdPrefix        string // starts with a slash and does not end with one

	Network
	Storage
	Controller
	Moves
	Replication
	Coordinator
	HTTP
	SchemaRegistry
	Access
	Tier Tier

	Declared         Declared
	ContainerNetwork string // none, BridgeNetwork or RoutedNetwork

	createTopics, createACLs string // the text of Declared

	layers layers
	topicDefaults
	internal [len(metadata.InternalTopics)]internalTopic
	spelt    topologyText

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
			row.value.set("") // A list with no default would keep its last run-time value.
			next.assign(row)
		}
	}
	next.readvertise(broker)
	next.security.scoped = append(scopedStores(broker), s.security.given...)
	next.setTopicDefaults()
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
