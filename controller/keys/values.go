package keys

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

type brokerValue struct {
	versioned
	State       metadata.BrokerState `json:"state"`
	Loss        metadata.Loss        `json:"loss,omitempty"`
	Rack        string               `json:"rack,omitempty"`
	Endpoints   []metadata.Endpoint  `json:"endpoints"`
	Directory   string               `json:"directory"`
	Process     string               `json:"process"`
	Level       metadata.Level       `json:"level,omitzero"`
	IgnoresCase bool                 `json:"ignores_case,omitempty"`
	Release     string               `json:"release,omitempty"`
	Cordoned    bool                 `json:"cordoned,omitempty"`
}

type knownValue struct {
	versioned
	Rack        string              `json:"rack,omitempty"`
	Endpoints   []metadata.Endpoint `json:"endpoints"`
	Directory   string              `json:"directory"`
	Process     string              `json:"process"`
	Since       int64               `json:"since"`
	Level       metadata.Level      `json:"level,omitzero"`
	IgnoresCase bool                `json:"ignores_case,omitempty"`
}

type voterValue struct {
	versioned
	Level metadata.Level `json:"level,omitzero"`
}

type topicValue struct {
	versioned
	ID         metadata.TopicID  `json:"topic_id"`
	Configs    map[string]string `json:"configs,omitempty"`
	Assignment [][]int32         `json:"assignment"`
	Adopted    bool              `json:"adopted,omitempty"`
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
	Planned        []int32              `json:"planned,omitempty"`
	MoveBatch      int32                `json:"move_batch,omitempty"`
	MoveRate       int64                `json:"move_rate,omitempty"`
	Offline        []int32              `json:"offline,omitempty"`
	Full           []int32              `json:"full,omitempty"`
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

// Voter is the value of VoterKey, for a voter whose release can run at a level.
func Voter(level metadata.Level) string { return encode(voterValue{versioned{version}, level}) }

// VoterLevel reads the value of VoterKey.
func VoterLevel(text []byte) (metadata.Level, error) {
	v, err := decode[voterValue](text)
	return v.Level, err
}

// Broker is the value of BrokerKey.
func Broker(b *metadata.Broker) string {
	return encode(brokerValue{versioned{version}, b.State, b.Loss, b.Rack, b.Endpoints, b.Directory, b.Process, statedLevel(b), b.IgnoresCase, b.Version, b.Cordoned})
}

// Known is the value of KnownKey for a broker that is becoming ready.
func Known(b *metadata.Broker, since int64) string {
	return encode(knownValue{versioned{version}, b.Rack, b.Endpoints, b.Directory, b.Process, since, statedLevel(b), b.IgnoresCase})
}

// Topic is the value of TopicKey.
func Topic(t *metadata.Topic) string {
	return encode(topicValue{versioned{version}, t.ID, t.Configs, t.Assignment, t.Adopted})
}

// State is the value of StateKey.
func State(p *metadata.Partition) string {
	return encode(stateValue{
		versioned: versioned{version},
		Leader:    p.Leader, LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch,
		Replicas: p.Replicas, Adding: p.Adding, Removing: p.Removing, Offline: p.Offline, Full: p.Full,
		ISR: append([]int32{}, p.ISR...), ELR: p.ELR, LastKnown: p.LastKnown,
		Reports: p.Reports, AllMustReport: p.AllMustReport, Election: p.Election, SoleEpoch: p.SoleEpoch,
		Planned: p.Planned, MoveBatch: p.MoveBatch, MoveRate: p.MoveRate,
	})
}

func (v stateValue) partition(revision int64) *metadata.Partition {
	return &metadata.Partition{
		Leader: v.Leader, LeaderEpoch: v.LeaderEpoch, PartitionEpoch: v.PartitionEpoch,
		Replicas: v.Replicas, Adding: v.Adding, Removing: v.Removing, Offline: v.Offline, Full: v.Full,
		ISR: v.ISR, ELR: v.ELR, LastKnown: v.LastKnown,
		Reports: v.Reports, AllMustReport: v.AllMustReport, Election: v.Election, SoleEpoch: v.SoleEpoch,
		Planned: v.Planned, MoveBatch: v.MoveBatch, MoveRate: v.MoveRate,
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

// statedLevel leaves the first level out, as the release that has no other does.
func statedLevel(b *metadata.Broker) metadata.Level {
	if b.Level <= metadata.Level1 {
		return 0
	}
	return b.Level
}
