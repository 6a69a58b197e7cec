// Package kraft reads the metadata log and snapshots of Apache Kafka.
//
// # Invariants
//
//   - Nothing here writes.
//   - A record that is unknown, or newer than known, is an error: passing over it could lose a topic or a right.
//   - The records of a transaction count only once it has ended.
package kraft

import (
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/internal/security/sasl"
)

// The levels of metadata.version.
const (
	// OldestVersion is that of Kafka 3.3, and NewestVersion that of 4.4.
	OldestVersion, NewestVersion = 7, 33
	// Version40 is the first of Kafka 4.0, and Version41 the first of 4.1.
	Version40, Version41 = 22, 26
)

// The kinds of Resource.
const (
	TopicResource  = 2
	BrokerResource = 4
	GroupResource  = 32
)

// A Migration is how far a cluster has moved from ZooKeeper.
type Migration int8

// The other values are those of a move that is under way.
const (
	NeverMigrated Migration = 0
	Migrated      Migration = 3
)

// A Cluster is what one node's copy of the metadata holds.
type Cluster struct {
	// Epoch and EndOffset are those of the copy's last record, committed or not.
	Epoch     int32
	EndOffset int64
	// Version is metadata.version, and is 0 while Empty.
	Version   int16
	Empty     bool
	Migration Migration
	// Voters counts the controllers of a dynamic quorum, and is 0 for a static one.
	Voters int

	Brokers     map[int32]*Broker
	Topics      map[metadata.TopicID]*Topic
	Configs     map[Resource]map[string]string
	ACLs        map[[16]byte]acl.Binding
	Credentials map[string]map[sasl.Hash]sasl.Credential
	Quotas      map[QuotaEntity]map[string]float64
	// Tokens has the expiry of each delegation token, in Unix milliseconds.
	Tokens map[string]int64

	// pending is nil outside a transaction.
	pending [][]byte
}

// A Broker is a registration.
type Broker struct {
	Rack      string
	Endpoints []metadata.Endpoint
	// Dirs counts its log directories, and is 0 before Kafka 3.7.
	Dirs int
}

// A Topic has its partitions by number.
type Topic struct {
	Name       string
	Partitions map[int32]*Partition
}

// A Partition is who holds a partition, and whom Kafka would let lead it.
type Partition struct {
	Replicas, Adding, Removing  []int32
	ISR, ELR, LastKnownELR      []int32
	LeaderEpoch, PartitionEpoch int32
}

// A Resource has settings. The default for all brokers has no name.
type Resource struct {
	Kind int8
	Name string
}

// A QuotaEntity is what quotas are set on. Other is the type of a part that is neither user nor client id.
type QuotaEntity struct {
	User, Client, OtherName QuotaName
	Other                   string
}

// A QuotaName is one part of a QuotaEntity. The zero value is absent.
type QuotaName struct {
	Present, Default bool
	Name             string
}

func newCluster() *Cluster {
	return &Cluster{
		Empty: true, Brokers: map[int32]*Broker{}, Topics: map[metadata.TopicID]*Topic{}, Configs: map[Resource]map[string]string{},
		ACLs: map[[16]byte]acl.Binding{}, Credentials: map[string]map[sasl.Hash]sasl.Credential{},
		Quotas: map[QuotaEntity]map[string]float64{}, Tokens: map[string]int64{},
	}
}

// TopicConfigs returns what was set on a topic.
func (c *Cluster) TopicConfigs(name string) map[string]string {
	return c.Configs[Resource{TopicResource, name}]
}
