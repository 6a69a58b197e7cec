package records

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// refusalTag is the tagged field in which a follower names the offset of a fetch that brought it a bad batch.
const refusalTag = CompactionTag + 1

// Refusal returns what SetRefusal was given, if it was called.
func Refusal(tags *kmsg.Tags) (offset int64, ok bool) {
	tags.Each(func(tag uint32, value []byte) {
		if tag == refusalTag && len(value) == 8 {
			offset, ok = int64(binary.BigEndian.Uint64(value)), true
		}
	})
	return offset, ok
}

// SetRefusal asks the leader to check what it sent from offset on.
func SetRefusal(tags *kmsg.Tags, offset int64) {
	tags.Set(refusalTag, binary.BigEndian.AppendUint64(nil, uint64(offset)))
}
