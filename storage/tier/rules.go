package tier

import (
	"sort"
	"time"

	"sazava/internal/settings"
	"sazava/storage"
	"sazava/storage/epochs"
)

// A chain is the copies that belong to one log. Their bases and their ends both rise strictly.
// Neighbours overlap where replicas rolled at different offsets, and leave a hole where a copy is missing.
type chain []Segment

func belongs(s Segment, history epochs.History) bool { return history.At(s.End-1) == s.Epoch }

// with adds a copy that ends no earlier than the others, and leaves out those that add nothing. It may overwrite c.
func (c chain) with(s Segment) chain {
	for len(c) > 0 && s.Base <= c[len(c)-1].Base {
		c = c[:len(c)-1]
	}
	if len(c) > 0 && c[len(c)-1].End >= s.End {
		return c
	}
	return append(c, s)
}

// above returns the copies that end above offset.
func (c chain) above(offset int64) chain {
	return c[sort.Search(len(c), func(i int) bool { return c[i].End > offset }):]
}

// upTo returns the copies that end at or below offset.
func (c chain) upTo(offset int64) chain { return c[:len(c)-len(c.above(offset))] }

// run returns the copies that hold the offsets from offset on, up to the first hole.
func (c chain) run(offset int64) chain {
	c = c.above(offset)
	for i, s := range c {
		if s.Base > offset {
			return c[:i]
		}
		offset = s.End
	}
	return c
}

// reach returns where the run from offset ends.
func (c chain) reach(offset int64) int64 {
	if run := c.run(offset); len(run) > 0 {
		return run[len(run)-1].End
	}
	return offset
}

// holds reports whether the chain has all the offsets of s.
func (c chain) holds(s Segment) bool {
	later := c.above(s.End - 1)
	return c[:min(len(c)-len(later)+1, len(c))].reach(s.Base) >= s.End
}

// ownBytes never counts a record twice. Of a copy that overlaps the one before, it counts only what is sure to be new.
func (c chain) ownBytes(i int) int64 {
	if i > 0 && c[i].Base < c[i-1].End {
		return max(int64(c[i].Size)-int64(c[i-1].Size), 0)
	}
	return int64(c[i].Size)
}

func (c chain) bytes() (size int64) {
	for i := range c {
		size += c.ownBytes(i)
	}
	return size
}

// expiredBelow returns the start that retention asks for, given the bytes on disk that follow the copies.
func (c chain) expiredBelow(config *settings.Topic, uncopied int64, now time.Time) (start int64) {
	excess := c.bytes() + uncopied - config.RetentionBytes
	for i, s := range c {
		tooOld := config.RetentionMs >= 0 && now.UnixMilli()-s.newestMs() > config.RetentionMs
		tooMuch := config.RetentionBytes >= 0 && c.ownBytes(i) <= excess
		if !config.Delete || !tooOld && !tooMuch {
			break
		}
		start, excess = s.End, excess-c.ownBytes(i)
	}
	return start
}

// floor returns the offset below which a log's copies may be gone. A mark does not speak for
// the records of a later leader, which after an unclean election may have the same offsets.
func floor(marks []startMark, history epochs.History) (offset int64) {
	for _, m := range marks {
		if later := sort.Search(len(history), func(i int) bool { return history[i].Epoch > m.epoch }); later < len(history) {
			m.offset = min(m.offset, history[later].Start)
		}
		offset = max(offset, m.offset)
	}
	return offset
}

func sizeOf(segments []storage.SegmentInfo) (size int64) {
	for _, s := range segments {
		size += s.Size
	}
	return size
}

// pastLocalRetention returns how many of the oldest segments should leave the disk. The active one may be among them.
func pastLocalRetention(segments []storage.SegmentInfo, config *settings.Topic, now time.Time) int {
	ms, bytes := config.LocalRetention()
	excess := sizeOf(segments) - bytes
	for i, s := range segments {
		tooOld := ms >= 0 && now.UnixMilli()-s.NewestMs > ms
		tooMuch := bytes >= 0 && s.Size <= excess
		if !tooOld && !tooMuch {
			return i
		}
		excess -= s.Size
	}
	return len(segments)
}

// mustSeal keeps an idle partition's last records from staying on disk alone.
func mustSeal(segments []storage.SegmentInfo, config *settings.Topic, now time.Time) bool {
	active := segments[len(segments)-1]
	return active.Size > 0 && (now.UnixMilli()-active.NewestMs > config.SegmentMs || pastLocalRetention(segments, config, now) == len(segments))
}

// nextCopy returns the sealed segment that holds offset, and whether it is due to be copied.
func nextCopy(segments []storage.SegmentInfo, offset, stable int64, config *settings.Topic, now time.Time) (_ storage.SegmentInfo, due bool) {
	ms, bytes := config.CopyLag()
	for i, s := range segments[:len(segments)-1] {
		if s.End > offset && s.Size > 0 {
			old := ms == 0 || ms > 0 && now.UnixMilli()-s.NewestMs >= ms
			return s, s.End <= stable && (old || bytes >= 0 && sizeOf(segments[i+1:]) >= bytes)
		}
	}
	return storage.SegmentInfo{}, false
}
