// Package metadata holds the cluster's state as plain values.
//
// # Invariants
//
//   - Nothing here does I/O or reads a clock.
//   - An Image, and all that it points to, never changes once published.
//     What did not change between two images is the same pointer in both.
package metadata

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strconv"
)

// A TopicID tells a topic from an earlier one of the same name.
type TopicID [16]byte

// String returns the form that Kafka's tools print.
func (id TopicID) String() string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// MarshalText returns the same form as String.
func (id TopicID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText parses the form that String returns.
func (id *TopicID) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.AppendDecode(nil, text)
	if err != nil || len(raw) != len(id) {
		return fmt.Errorf("%q is not a topic id", text)
	}
	*id = TopicID(raw)
	return nil
}

// A TopicPartition names one partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

func (tp TopicPartition) String() string { return tp.Topic + "-" + strconv.Itoa(int(tp.Partition)) }

// A Topic is a topic with the current state of its partitions.
type Topic struct {
	Name string
	ID   TopicID
	// Configs holds only what was set on the topic itself.
	Configs    map[string]string
	Partitions []*Partition

	// Adopted is set on a topic that Kafka made. Its groups' offsets may lack its id.
	Adopted bool

	// Assignment is where each partition was first placed. Partitions tells where it is now.
	Assignment [][]int32
	// Revision is that of the last change to Configs or Assignment.
	Revision int64
}

// MaxPartitions keeps the cluster's metadata well within etcd's quota, and every broker's memory.
const MaxPartitions = 200_000

// Compare orders partitions by topic, and then by number.
func (tp TopicPartition) Compare(other TopicPartition) int {
	return cmp.Or(cmp.Compare(tp.Topic, other.Topic), cmp.Compare(tp.Partition, other.Partition))
}
