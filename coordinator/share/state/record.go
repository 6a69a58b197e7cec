package state

import (
	"fmt"
	"math"
	"strconv"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/share/delivery"
	"sazava/internal/metadata"
)

// The numbers that keys start with.
const (
	snapshotType int16 = 0
	updateType   int16 = 1
)

// A Key names one partition as one share group reads it.
type Key struct {
	Group     string
	Topic     metadata.TopicID
	Partition int32
}

// String returns the text whose hash picks the partition of __share_group_state.
func (k Key) String() string {
	return k.Group + ":" + k.Topic.String() + ":" + strconv.Itoa(int(k.Partition))
}

func (k Key) encode(recordType int16) []byte {
	dst := kbin.AppendString(kbin.AppendInt16(make([]byte, 0, 24+len(k.Group)), recordType), k.Group)
	return kbin.AppendInt32(kbin.AppendUuid(dst, k.Topic), k.Partition)
}

// A value is Kafka's ShareSnapshotValue or ShareUpdateValue. Only a snapshot has the state epoch and the times.
type value struct {
	Partition
	snapshotEpoch        int32
	createdAt, writtenAt int64
}

// encode takes the number of finished offsets in the whole state, of which an update is only a part.
func (v *value) encode(recordType int16, finished int64) []byte {
	const fixedBytes, rangeBytes = 56, 20
	dst := kbin.AppendInt32(make([]byte, 2, fixedBytes+rangeBytes*len(v.Ranges)), v.snapshotEpoch)
	if recordType == snapshotType {
		dst = kbin.AppendInt32(dst, v.StateEpoch)
	}
	dst = kbin.AppendInt64(kbin.AppendInt32(dst, v.LeaderEpoch), v.Start)
	if recordType == snapshotType {
		dst = kbin.AppendInt64(kbin.AppendInt64(dst, v.createdAt), v.writtenAt)
	}
	dst = kbin.AppendCompactArrayLen(dst, len(v.Ranges))
	for _, r := range v.Ranges {
		dst = kbin.AppendInt64(kbin.AppendInt64(dst, r.First), r.Last)
		dst = append(kbin.AppendInt16(kbin.AppendInt8(dst, int8(r.State)), r.Count), 0)
	}
	// One tag, number 0, of four bytes.
	return kbin.AppendInt32(append(dst, 1, 0, 4), int32(min(finished, math.MaxInt32)))
}

func readValue(recordType int16, src []byte) (v value, err error) {
	r := kbin.Reader{Src: src}
	if version := r.Int16(); version != 0 {
		return v, fmt.Errorf("record of version %d, and the newest known is 0", version)
	}
	v.snapshotEpoch = r.Int32()
	if recordType == snapshotType {
		v.StateEpoch = r.Int32()
	}
	v.LeaderEpoch, v.Start = r.Int32(), r.Int64()
	if recordType == snapshotType {
		v.createdAt, v.writtenAt = r.Int64(), r.Int64()
	}
	for range r.CompactArrayLen() {
		v.Ranges = append(v.Ranges, delivery.Range{First: r.Int64(), Last: r.Int64(), State: delivery.State(r.Int8()), Count: r.Int16()})
		kmsg.SkipTags(&r)
	}
	kmsg.SkipTags(&r)
	if err := r.Complete(); err != nil {
		return v, err
	}
	return v, checkRanges(v.Ranges)
}

func checkRanges(ranges []delivery.Range) error {
	for _, r := range ranges {
		if r.First < 0 || r.Last < r.First || r.Last == math.MaxInt64 || r.State < delivery.Available || r.State > delivery.Archived || r.Count < 0 {
			return fmt.Errorf("offsets %d to %d cannot be in state %d after %d deliveries", r.First, r.Last, r.State, r.Count)
		}
	}
	return nil
}
