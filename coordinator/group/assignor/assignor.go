// Package assignor shares partitions among the members of a consumer group (KIP-848).
//
// # Invariants
//
//   - Every partition of a subscribed topic goes to exactly one of its subscribers.
//   - The result depends only on the members and their order.
package assignor

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"sazava/internal/metadata"
)

// A Partition is named by its topic's id, so a recreated topic has new ones.
type Partition struct {
	Topic metadata.TopicID
	Index int32
}

// Compare orders partitions by topic, then by index.
func (p Partition) Compare(other Partition) int {
	return cmp.Or(bytes.Compare(p.Topic[:], other.Topic[:]), cmp.Compare(p.Index, other.Index))
}

// A Set is sorted and has no duplicates. It is never changed once made.
type Set []Partition

// NewSet makes a Set in the memory of partitions.
func NewSet(partitions []Partition) Set {
	slices.SortFunc(partitions, Partition.Compare)
	return slices.Compact(partitions)
}

// Has reports whether p is in the set.
func (s Set) Has(p Partition) bool {
	_, found := slices.BinarySearchFunc(s, p, Partition.Compare)
	return found
}

// Where returns the partitions that satisfy keep.
func (s Set) Where(keep func(Partition) bool) Set {
	var kept Set
	for _, p := range s {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

// ByTopic yields each topic with the indexes of its partitions.
func (s Set) ByTopic() iter.Seq2[metadata.TopicID, []int32] {
	return func(yield func(metadata.TopicID, []int32) bool) {
		var indexes []int32
		for i, p := range s {
			indexes = append(indexes, p.Index)
			if i+1 < len(s) && s[i+1].Topic == p.Topic {
				continue
			}
			if !yield(p.Topic, indexes) {
				return
			}
			indexes = nil
		}
	}
}

// A Topic is what an assignor knows of one.
type Topic struct {
	ID         metadata.TopicID
	Partitions int32
}

// A Subscription lists topics, each once. Members that share one are cheaper to assign.
type Subscription struct{ Topics []Topic }

// A Member is one consumer.
type Member struct {
	// InstanceID is empty unless the member is static.
	InstanceID   string
	Subscription *Subscription
	// Previous is what the last assignment gave the member.
	Previous Set
}

// Assign runs the named assignor, which is range or uniform, and returns a Set for each member.
func Assign(name string, members []Member) []Set {
	if name == "range" {
		return assignRanges(members)
	}
	return assignUniformly(members)
}
