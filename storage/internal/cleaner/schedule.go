package cleaner

import (
	"fmt"
	"math"

	"sazava/internal/settings"
	"sazava/storage/internal/segment"
)

// Progress is what passes have done to a log, and what they have left to do.
type Progress struct {
	// Through is the offset below which no key has two records.
	Through int64
	// RevisitAt is the Unix time in milliseconds at which waiting tombstones or
	// markers are worth a pass of their own.
	RevisitAt int64
	// HeldAt is the first offset of one that waits only for other replicas.
	HeldAt int64
}

// never is a RevisitAt or HeldAt with nothing to wait for.
const never = math.MaxInt64

const progressFormat = "version 1\nthrough %d\nrevisit %d\nheld %d\n"

// Encode returns the contents of the checkpoint file.
func (p Progress) Encode() []byte {
	return fmt.Appendf(nil, progressFormat, p.Through, p.RevisitAt, p.HeldAt)
}

// DecodeProgress takes anything unreadable for no progress, which costs one early pass.
func DecodeProgress(text []byte) (p Progress) {
	if _, err := fmt.Sscanf(string(text), progressFormat, &p.Through, &p.RevisitAt, &p.HeldAt); err != nil {
		return Progress{}
	}
	return p
}

// A View is a log at one instant. Times are Unix milliseconds.
type View struct {
	// Segments is the whole log. The last one is active.
	Segments []segment.Segment
	Topic    *settings.Topic
	Progress Progress
	// LastStable bounds cleaning, and RemovalBound the removal of tombstones and markers.
	LastStable, RemovalBound int64
	Now                      int64
}

// cleanable returns the segments that a pass covers, and the first of them that no pass has.
func (v *View) cleanable() (segments []segment.Segment, firstDirty int) {
	count := 0
	for _, s := range v.Segments[:len(v.Segments)-1] {
		clean := s.Next <= v.Progress.Through
		young := v.Topic.MinCompactionLagMs > 0 && s.MaxTimestamp > v.Now-v.Topic.MinCompactionLagMs
		// A copy would close over a hole, whose records another replica may still supply.
		if s.Next > v.LastStable || young && !clean || len(s.Holes) > 0 {
			break
		}
		if count++; clean {
			firstDirty = count
		}
	}
	return v.Segments[:count], firstDirty
}

// bound is the RemovalBound, which may date from before this replica was truncated.
func (v *View) bound() int64 { return min(v.RemovalBound, v.Progress.Through) }

// Due reports whether the log wants a pass, and what share of it is dirty. It
// reads one header if the topic has a maximum lag.
func (v *View) Due() (due bool, dirtyRatio float64, err error) {
	segments, firstDirty := v.cleanable()
	if !v.Topic.Compact || len(segments) == 0 || v.LastStable < v.Progress.Through {
		return false, 0, nil
	}
	if firstDirty == len(segments) {
		return v.revisitDue(), 0, nil
	}
	dirtyRatio = float64(size(segments[firstDirty:])) / float64(max(size(segments), 1))
	if due = dirtyRatio >= v.Topic.MinCleanableDirtyRatio || v.revisitDue(); due || v.Topic.MaxCompactionLagMs == never {
		return due, dirtyRatio, nil
	}
	first, ok, err := segments[firstDirty].First()
	return ok && v.Overdue(first.MaxTimestamp()), dirtyRatio, err
}

func (v *View) revisitDue() bool {
	return v.Progress.Through > 0 && (v.Now >= v.Progress.RevisitAt || v.bound() > v.Progress.HeldAt)
}

// Overdue reports whether a record of that time must not stay uncompacted any longer.
func (v *View) Overdue(timestamp int64) bool { return v.Now-timestamp > v.Topic.MaxCompactionLagMs }

// tailBytesMin is the least that is worth a pass over a coordinator's log.
const tailBytesMin = 1 << 20

// TailOutgrown reports whether the active segment has outgrown the rest of the
// log. Rolling it then keeps a log within about twice its live records, for
// work in step with what is written.
func (v *View) TailOutgrown() bool {
	last := len(v.Segments) - 1
	return v.Segments[last].Size >= max(tailBytesMin, size(v.Segments[:last]))
}

func size(segments []segment.Segment) (total int64) {
	for i := range segments {
		total += segments[i].Size
	}
	return total
}
