package producers

import (
	"slices"

	"sazava/protocol/batch"
)

// Aborted is an entry of a segment's index of aborted transactions.
type Aborted struct {
	ProducerID  int64
	FirstOffset int64
	// LastOffset is that of the marker.
	LastOffset int64
	// LastStableOffset is below every transaction that ends later.
	LastStableOffset int64
}

// transactions keeps the first offsets of those that are unstable.
type transactions struct {
	open []int64 // ascending
	// ended wait for the high watermark. Both of their offsets ascend: one that
	// lies within a later one never decides the last stable offset, and is dropped.
	ended []span
}

type span struct{ first, marker int64 }

func (t *transactions) begin(first int64) { t.open = append(t.open, first) }

func (t *transactions) end(first, marker int64) {
	if i, found := slices.BinarySearch(t.open, first); found {
		t.open = slices.Delete(t.open, i, i+1)
	}
	for len(t.ended) > 0 && t.ended[len(t.ended)-1].first > first {
		t.ended = t.ended[:len(t.ended)-1]
	}
	t.ended = append(t.ended, span{first, marker})
}

// firstOpen returns where the oldest open transaction starts, or limit if that is lower.
func (t *transactions) firstOpen(limit int64) int64 {
	if len(t.open) > 0 {
		return min(t.open[0], limit)
	}
	return limit
}

func (s *State) end(p *producer, marker batch.Marker, offset int64) *Aborted {
	first := p.transactionStart
	p.transactionStart, p.coordinatorEpoch = none, marker.CoordinatorEpoch
	if first == none {
		return nil
	}
	s.transactions.end(first, offset)
	if marker.Commit {
		return nil
	}
	return &Aborted{marker.ProducerID, first, offset, s.transactions.firstOpen(offset + 1)}
}

// LastStable returns the offset below which every transaction's outcome is
// committed. It forgets those whose marker is below highWatermark, so that must
// not fall, and the caller must hold its lock as for a change. The result may be
// below the log's start.
func (s *State) LastStable(highWatermark int64) int64 {
	t := &s.transactions
	settled := 0
	for settled < len(t.ended) && t.ended[settled].marker < highWatermark {
		settled++
	}
	if settled == len(t.ended) {
		t.ended = t.ended[:0]
		return t.firstOpen(highWatermark)
	}
	t.ended = t.ended[settled:]
	return t.firstOpen(min(highWatermark, t.ended[0].first))
}

// FirstOpen returns where the oldest open transaction starts, or limit if that is lower.
func (s *State) FirstOpen(limit int64) int64 { return s.transactions.firstOpen(limit) }
