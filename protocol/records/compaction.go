package records

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// CompactionOffset returns the offset under CompactionTag, or 0.
func CompactionOffset(tags *kmsg.Tags) (offset int64) {
	tags.Each(func(tag uint32, value []byte) {
		if tag == CompactionTag && len(value) == 8 {
			offset = int64(binary.BigEndian.Uint64(value))
		}
	})
	return offset
}

// SetCompactionOffset puts a positive offset under CompactionTag.
func SetCompactionOffset(tags *kmsg.Tags, offset int64) {
	if offset > 0 {
		tags.Set(CompactionTag, binary.BigEndian.AppendUint64(nil, uint64(offset)))
	}
}
