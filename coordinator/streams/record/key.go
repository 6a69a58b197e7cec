// Package record reads and writes the entries of __consumer_offsets that belong to streams groups.
//
// # Invariants
//
//   - The bytes follow Apache Kafka's schemas, so either program loads what the other wrote.
//   - A newer version of a record is an error: skipping it would rewind a group.
//   - A decoded value shares no memory with its input.
package record

import (
	"github.com/twmb/franz-go/pkg/kbin"

	"sazava/coordinator/group/record"
)

// A Kind is the number that a key starts with.
type Kind = record.Kind

// The kinds of record, each with the type of its value.
const (
	KindGroup       Kind = 17 // Group
	KindMember      Kind = 19 // Member
	KindTargetEpoch Kind = 20 // TargetEpoch
	KindTarget      Kind = 21 // task.Assignment
	KindProgress    Kind = 22 // Progress
	KindTopology    Kind = 23 // topology.Topology
)

// A TargetEpoch has the same bytes as a consumer group's.
type TargetEpoch = record.TargetEpoch

// ReadTargetEpoch decodes the value of KindTargetEpoch.
var ReadTargetEpoch = record.ReadTargetEpoch

// TextMax is the most bytes that a text in a key may have.
const TextMax = record.TextMax

// A Key says what a record is about.
type Key struct {
	Kind          Kind
	Group, Member string
}

func (k Key) hasMember() bool {
	return k.Kind == KindMember || k.Kind == KindTarget || k.Kind == KindProgress
}

// Encode returns the key's bytes.
func (k Key) Encode() []byte {
	dst := kbin.AppendString(kbin.AppendInt16(nil, int16(k.Kind)), k.Group)
	if k.hasMember() {
		dst = kbin.AppendString(dst, k.Member)
	}
	return dst
}

// ReadKey decodes a key of one of the kinds above.
func ReadKey(src []byte) (Key, error) {
	r := kbin.Reader{Src: src}
	k := Key{Kind: Kind(r.Int16()), Group: r.String()}
	if k.hasMember() {
		k.Member = r.String()
	}
	return k, r.Complete()
}
