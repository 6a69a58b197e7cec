package delivery

import "cmp"

// A State is how far a record's delivery has come. The numbers are those that Kafka stores.
type State int8

// The states of a record.
const (
	Available State = iota
	Acquired
	Acknowledged
	// Archiving waits for its dead letter to be written.
	Archiving
	Archived
)

// IsFinished reports whether nothing is left to do for the record.
func (s State) IsFinished() bool { return s == Acknowledged || s == Archived }

// A Range is offsets, both ends included, that have one state and delivery count.
type Range struct {
	First, Last int64
	State       State
	Count       int16
}

// Len returns the number of offsets.
func (r Range) Len() int64 { return r.Last - r.First + 1 }

// supersedes orders two things that were stored for one offset by which happened later.
func (r Range) supersedes(other Range) bool {
	return cmp.Or(cmp.Compare(r.State.stage(), other.State.stage()), cmp.Compare(r.Count, other.Count), cmp.Compare(r.State, other.State)) > 0
}

func (s State) stage() int {
	switch {
	case s.IsFinished():
		return 2
	case s == Archiving:
		return 1
	}
	return 0
}

// Stored is the form in which delivery state is kept, or a change to it. An offset that no range has was never delivered.
type Stored struct {
	// Start is NoStart until the group first reads the partition.
	Start int64
	// Ranges ascend, do not overlap, and lie at or above Start.
	Ranges []Range
}

// NoStart leaves it to share.auto.offset.reset where a group starts.
const NoStart int64 = -1

// Merge returns s with a change applied, and leaves both as they are. The change's ranges may be in any order.
func (s Stored) Merge(change Stored) Stored {
	merged := Stored{Start: max(s.Start, change.Start), Ranges: overlayAll(s.Ranges, change.Ranges)}
	for len(merged.Ranges) > 0 && merged.Start >= 0 {
		first := &merged.Ranges[0]
		if first.Last >= merged.Start && (first.First > merged.Start || !first.State.IsFinished()) {
			first.First = max(first.First, merged.Start)
			break
		}
		merged.Start, merged.Ranges = max(merged.Start, first.Last+1), merged.Ranges[1:]
	}
	return merged
}

// Finished counts the finished offsets at or above the start.
func (s Stored) Finished() (count int64) {
	for _, r := range s.Ranges {
		if r.State.IsFinished() {
			count += r.Len()
		}
	}
	return count
}

// overlayAll takes one pass for each ascending run of changes, and always returns new memory.
func overlayAll(base, changes []Range) []Range {
	for {
		n := min(1, len(changes))
		for n < len(changes) && changes[n].First > changes[n-1].Last {
			n++
		}
		base, changes = overlay(base, changes[:n]), changes[n:]
		if len(changes) == 0 {
			return base
		}
	}
}

// overlay merges two ascending lists. Where they overlap, what happened later wins.
func overlay(a, b []Range) []Range {
	merged := make([]Range, 0, len(a)+len(b))
	for next := int64(0); len(a) > 0 || len(b) > 0; {
		if len(a) == 0 || len(b) > 0 && max(b[0].First, next) < max(a[0].First, next) {
			a, b = b, a
		}
		piece := a[0]
		piece.First = max(piece.First, next)
		switch {
		case len(b) == 0:
		case b[0].First > piece.First:
			piece.Last = min(piece.Last, b[0].First-1)
		default:
			piece.Last = min(piece.Last, b[0].Last)
			if b[0].supersedes(piece) {
				piece.State, piece.Count = b[0].State, b[0].Count
			}
		}
		merged, next = appendRange(merged, piece), piece.Last+1
		if a[0].Last < next {
			a = a[1:]
		}
		if len(b) > 0 && b[0].Last < next {
			b = b[1:]
		}
	}
	return merged
}

// appendRange joins r to the last range if it continues that.
func appendRange(ranges []Range, r Range) []Range {
	if n := len(ranges) - 1; n >= 0 && ranges[n].Last+1 == r.First && ranges[n].State == r.State && ranges[n].Count == r.Count {
		ranges[n].Last = r.Last
		return ranges
	}
	return append(ranges, r)
}
