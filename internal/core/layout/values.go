package layout

import (
	"encoding/json"
	"fmt"

	"sazava/internal/metadata"
)

// version rises when an older release could no longer act safely on a value.
const version = 1

// MaxValueBytes leaves room within etcd's default request limit of 1.5 MiB.
const MaxValueBytes = 1 << 20

type versioned struct {
	Version int `json:"version"`
}

func (v versioned) format() int { return v.Version }

type value interface{ format() int }

type clusterValue struct {
	versioned
	ClusterID string `json:"cluster_id"`
	StoreID   string `json:"store_id"`
}

type brokerValue struct {
	versioned
	State     metadata.BrokerState `json:"state"`
	Loss      metadata.Loss        `json:"loss,omitempty"`
	Rack      string               `json:"rack,omitempty"`
	Endpoints []metadata.Endpoint  `json:"endpoints"`
	Directory string               `json:"directory"`
	Process   string               `json:"process"`
}

type knownValue struct {
	versioned
	Rack      string              `json:"rack,omitempty"`
	Endpoints []metadata.Endpoint `json:"endpoints"`
	Directory string              `json:"directory"`
	Process   string              `json:"process"`
	Since     int64               `json:"since"`
}

type topicValue struct {
	versioned
	ID         metadata.TopicID  `json:"topic_id"`
	Configs    map[string]string `json:"configs,omitempty"`
	Assignment [][]int32         `json:"assignment"`
}

type stateValue struct {
	versioned
	Leader         int32                `json:"leader"`
	LeaderEpoch    int32                `json:"leader_epoch"`
	PartitionEpoch int32                `json:"partition_epoch"`
	Replicas       []int32              `json:"replicas"`
	ISR            []int32              `json:"isr"`
	ELR            []int32              `json:"elr,omitempty"`
	LastKnown      []int32              `json:"last_known,omitempty"`
	Adding         []int32              `json:"adding,omitempty"`
	Removing       []int32              `json:"removing,omitempty"`
	Offline        []int32              `json:"offline,omitempty"`
	Reports        []metadata.LogReport `json:"reports,omitempty"`
	AllMustReport  bool                 `json:"all_must_report,omitempty"`
	Election       metadata.Election    `json:"election,omitempty"`
	SoleEpoch      int64                `json:"sole_epoch,omitempty"`
}

type configValue struct {
	versioned
	Configs map[string]string `json:"configs"`
}

type signatureValue struct {
	versioned
	Broker int32 `json:"broker"`
}

type suspicionValue struct {
	versioned
	Broker   int32 `json:"broker"`
	Observer int32 `json:"observer"`
}

// Cluster is the value of ClusterKey.
func Cluster(clusterID, storeID string) string {
	return encode(clusterValue{versioned{version}, clusterID, storeID})
}

// Broker is the value of BrokerKey.
func Broker(b *metadata.Broker) string {
	return encode(brokerValue{versioned{version}, b.State, b.Loss, b.Rack, b.Endpoints, b.Directory, b.Process})
}

// Known is the value of KnownKey for a broker that is becoming ready.
func Known(b *metadata.Broker, since int64) string {
	return encode(knownValue{versioned{version}, b.Rack, b.Endpoints, b.Directory, b.Process, since})
}

// Topic is the value of TopicKey.
func Topic(t *metadata.Topic) string {
	return encode(topicValue{versioned{version}, t.ID, t.Configs, t.Assignment})
}

// State is the value of StateKey.
func State(p *metadata.Partition) string {
	return encode(stateValue{
		versioned: versioned{version},
		Leader:    p.Leader, LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch,
		Replicas: p.Replicas, Adding: p.Adding, Removing: p.Removing, Offline: p.Offline,
		ISR: append([]int32{}, p.ISR...), ELR: p.ELR, LastKnown: p.LastKnown,
		Reports: p.Reports, AllMustReport: p.AllMustReport, Election: p.Election, SoleEpoch: p.SoleEpoch,
	})
}

func (v stateValue) partition(revision int64) *metadata.Partition {
	return &metadata.Partition{
		Leader: v.Leader, LeaderEpoch: v.LeaderEpoch, PartitionEpoch: v.PartitionEpoch,
		Replicas: v.Replicas, Adding: v.Adding, Removing: v.Removing, Offline: v.Offline,
		ISR: v.ISR, ELR: v.ELR, LastKnown: v.LastKnown,
		Reports: v.Reports, AllMustReport: v.AllMustReport, Election: v.Election, SoleEpoch: v.SoleEpoch,
		Revision: revision,
	}
}

// Configs is the value of ConfigKey, for anything but a topic.
func Configs(configs map[string]string) string {
	return encode(configValue{versioned{version}, configs})
}

// Signature is the value of a key that tells only which broker last wrote it.
func Signature(broker int32) string { return encode(signatureValue{versioned{version}, broker}) }

// Mark is the value of a key of which only the revision matters.
func Mark() string { return encode(versioned{version}) }

// Suspicion is the value of SuspicionKey.
func Suspicion(broker, observer int32) string {
	return encode(suspicionValue{versioned{version}, broker, observer})
}

func encode(v value) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", v, err))
	}
	return string(text)
}

func decode[V value](text []byte) (V, error) {
	var v V
	err := json.Unmarshal(text, &v)
	if v.format() > version {
		return v, fmt.Errorf("it has format %d and this release reads up to %d: run a newer release", v.format(), version)
	}
	return v, err
}
