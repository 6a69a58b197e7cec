// Package record reads and writes the entries of __consumer_offsets.
//
// # Invariants
//
//   - The bytes follow Apache Kafka's schemas, so its formatters read them.
//   - A key of an unknown kind gives ErrUnknownKind, and loaders pass over it. A
//     newer version of a known kind is an error: skipping it would rewind a group.
//   - A decoded value shares no memory with its input.
package record

import (
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
)

// TextMax is the most bytes that any text in a record may have.
const TextMax = math.MaxInt16

// ErrUnknownKind is the key of a record that a later release, or Kafka, has written.
var ErrUnknownKind = errors.New("record of an unknown kind")

// A Kind is the number that a key starts with.
type Kind int16

// The kinds of record, each with the type of its value.
const (
	KindOffset      Kind = 1 // Offset
	KindClassic     Kind = 2 // kmsg.GroupMetadataValue
	KindGroupEpoch  Kind = 3 // GroupEpoch
	KindMember      Kind = 5 // Member
	KindTargetEpoch Kind = 6 // TargetEpoch
	KindTarget      Kind = 7 // Target
	KindProgress    Kind = 8 // Progress
)

// kindLegacyOffset is KindOffset as the first releases of Kafka wrote it.
const kindLegacyOffset Kind = 0

// A Key says what a record is about.
type Key struct {
	Kind  Kind
	Group string
	// Name is the topic of an offset, or the member that a record belongs to.
	Name      string
	Partition int32
}

func (k Kind) hasName() bool {
	return k == KindOffset || k == KindMember || k == KindTarget || k == KindProgress
}

// AppendTo appends the key's bytes.
func (k Key) AppendTo(dst []byte) []byte {
	dst = kbin.AppendString(kbin.AppendInt16(dst, int16(k.Kind)), k.Group)
	if k.Kind.hasName() {
		dst = kbin.AppendString(dst, k.Name)
	}
	if k.Kind == KindOffset {
		dst = kbin.AppendInt32(dst, k.Partition)
	}
	return dst
}

// ReadKey decodes a key. The strings of an offset's key share src's memory, so
// that a commit allocates nothing; whoever keeps one must clone it.
func ReadKey(src []byte) (Key, error) {
	r := kbin.Reader{Src: src}
	k := Key{Kind: Kind(r.Int16())}
	switch k.Kind {
	case KindOffset, kindLegacyOffset:
		k.Kind = KindOffset
		k.Group, k.Name, k.Partition = r.UnsafeString(), r.UnsafeString(), r.Int32()
	case KindClassic, KindGroupEpoch, KindTargetEpoch:
		k.Group = r.String()
	case KindMember, KindTarget, KindProgress:
		k.Group, k.Name = r.String(), r.String()
	default:
		if r.Ok() {
			return k, ErrUnknownKind
		}
	}
	return k, r.Complete()
}
