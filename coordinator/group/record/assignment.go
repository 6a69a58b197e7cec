package record

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group/assignor"
)

// EncodeTarget returns the value of KindTarget: the partitions that a member is to have.
func EncodeTarget(target assignor.Set) []byte {
	return appendTag(appendSet(newValue(), target, nil), nil)
}

// ReadTarget decodes the value of KindTarget.
func ReadTarget(src []byte) (target assignor.Set, err error) {
	err = readValue(src, func(r *kbin.Reader) (err error) {
		target, err = readSet(r, nil)
		kmsg.SkipTags(r)
		return err
	})
	return target, err
}

// A State is how far a member is from its target.
type State int8

// The states of a member.
const (
	// Stable has all that its epoch gives it.
	Stable State = iota
	// Revoking must give up partitions before it gets the next epoch.
	Revoking
	// Waiting is in the target's epoch, and waits for others to give up partitions.
	Waiting
)

// Progress is what a member holds on the way to its target.
type Progress struct {
	Epoch, PreviousEpoch int32
	State                State
	Assigned, Revoking   assignor.Set
	// Since has the epoch in which each partition of the two sets was assigned (KIP-1251).
	Since map[assignor.Partition]int32
}

// Equal reports whether nothing differs.
func (p Progress) Equal(other Progress) bool {
	return p.Epoch == other.Epoch && p.PreviousEpoch == other.PreviousEpoch && p.State == other.State &&
		slices.Equal(p.Assigned, other.Assigned) && slices.Equal(p.Revoking, other.Revoking) && maps.Equal(p.Since, other.Since)
}

// Encode returns the value's bytes.
func (p Progress) Encode() []byte {
	dst := kbin.AppendInt32(kbin.AppendInt32(newValue(), p.Epoch), p.PreviousEpoch)
	dst = kbin.AppendInt8(dst, int8(p.State))
	return appendTag(appendSet(appendSet(dst, p.Assigned, p.Since), p.Revoking, p.Since), nil)
}

// ReadProgress decodes the value of KindProgress.
func ReadProgress(src []byte) (p Progress, err error) {
	p.Since = map[assignor.Partition]int32{}
	err = readValue(src, func(r *kbin.Reader) (err error) {
		p.Epoch, p.PreviousEpoch, p.State = r.Int32(), r.Int32(), State(r.Int8())
		if p.Assigned, err = readSet(r, p.Since); err != nil {
			return err
		}
		if p.Revoking, err = readSet(r, p.Since); err != nil {
			return err
		}
		kmsg.SkipTags(r)
		return nil
	})
	return p, err
}

// appendSet writes the partitions' epochs too, unless since is nil.
func appendSet(dst []byte, set assignor.Set, since map[assignor.Partition]int32) []byte {
	var topics int
	var body []byte
	for topic, indexes := range set.ByTopic() {
		topics++
		var epochs []byte
		if since != nil {
			epochs = kbin.AppendCompactArrayLen(nil, len(indexes))
			for _, index := range indexes {
				epochs = kbin.AppendInt32(epochs, since[assignor.Partition{Topic: topic, Index: index}])
			}
		}
		body = appendTag(appendInt32s(kbin.AppendUuid(body, topic), indexes), epochs)
	}
	return append(kbin.AppendCompactArrayLen(dst, topics), body...)
}

func readSet(r *kbin.Reader, since map[assignor.Partition]int32) (assignor.Set, error) {
	var partitions []assignor.Partition
	for range r.CompactArrayLen() {
		topic, indexes := r.Uuid(), readInt32s(r)
		var epochs []int32
		if err := readTag(r, func(field *kbin.Reader) { epochs = readInt32s(field) }); err != nil {
			return nil, err
		}
		for i, index := range indexes {
			p := assignor.Partition{Topic: topic, Index: index}
			partitions = append(partitions, p)
			if since != nil && i < len(epochs) {
				since[p] = epochs[i]
			}
		}
	}
	return assignor.NewSet(partitions), nil
}
