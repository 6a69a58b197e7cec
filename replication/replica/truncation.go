package replica

import "github.com/twmb/franz-go/pkg/kerr"

// A History is the leader epochs of one log.
type History interface {
	// EndOfEpoch returns the largest epoch not above the given one, and the
	// offset at which it ends. Both are -1 for an epoch above all that it knows.
	EndOfEpoch(epoch int32) (int32, int64)
}

// A Fork is the last epoch that a leader may share with a reader, and where it ends.
type Fork struct {
	Epoch int32
	End   int64
}

// Locate judges a reader whose log ends at offset, in lastEpoch if that is not
// negative, against a log that runs from start to end.
func Locate(log History, start, end int64, lastEpoch int32, offset int64) (fork Fork, diverges bool, err error) {
	if offset < start {
		return fork, false, kerr.OffsetOutOfRange
	}
	if lastEpoch >= 0 {
		fork.Epoch, fork.End = log.EndOfEpoch(lastEpoch)
		if fork.Epoch < 0 || fork.End < 0 {
			return fork, false, kerr.OffsetOutOfRange
		}
		if fork.Epoch < lastEpoch || fork.End < offset {
			return fork, true, nil
		}
	}
	if offset > end {
		return fork, false, kerr.OffsetOutOfRange
	}
	return fork, false, nil
}

// Unverifiable reports whether a follower that is out of sync has only records
// below its leader's start. No epoch shows whether those fork, so it must drop them.
func (r *Replica) Unverifiable(fetch Fetch, start int64) bool {
	return fetch.End == start && max(fetch.Start, 0) < start && !r.InSync(fetch.Broker)
}

// Cut returns where a follower whose log ends at end truncates on hearing of a
// fork. It must then ask again: the epoch that is left last may fork too.
func Cut(log History, end int64, fork Fork) int64 {
	if _, ownEnd := log.EndOfEpoch(fork.Epoch); ownEnd >= 0 {
		end = min(end, ownEnd)
	}
	return min(end, fork.End)
}
