package records

import (
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ClockTag is the tagged field in which a leader tells a follower its time, in Unix milliseconds.
const ClockTag = CompactionTag + 2

// LeaderTime returns the time under ClockTag, if there is one.
func LeaderTime(tags *kmsg.Tags) (at time.Time, ok bool) {
	tags.Each(func(tag uint32, value []byte) {
		if tag == ClockTag && len(value) == 8 {
			at, ok = time.UnixMilli(int64(binary.BigEndian.Uint64(value))), true
		}
	})
	return at, ok
}
