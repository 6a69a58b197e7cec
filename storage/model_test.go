package storage

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"sazava/protocol/batch"
	"sazava/protocol/records"
)

// A model is a log as a list of batches. It keeps those below start, which a crash may show again.
type model struct {
	batches                   []batch.Batch
	start, highWatermark, end int64
	// removed is what compaction took out, last when the high watermark was at settled.
	removed []batch.Batch
	settled int64
}

// written returns the batches as if compaction had taken none out.
func (m *model) written() []batch.Batch {
	return slices.SortedFunc(slices.Values(slices.Concat(m.batches, m.removed)), func(a, b batch.Batch) int { return cmp.Compare(a.BaseOffset(), b.BaseOffset()) })
}

func (m *model) add(b batch.Batch) {
	m.batches, m.end = append(m.batches, bytes.Clone(b)), b.LastOffset()+1
}

// from returns the batches that end at or after offset.
func (m *model) from(offset int64) []batch.Batch {
	if i := slices.IndexFunc(m.batches, func(b batch.Batch) bool { return b.LastOffset() >= offset }); i >= 0 {
		return m.batches[i:]
	}
	return nil
}

func (m *model) endAt(end int64) {
	m.batches = m.batches[:len(m.batches)-len(m.from(end))]
	m.start, m.highWatermark, m.end = min(m.start, end), min(m.highWatermark, end), end
}

// times returns the records from start and below limit.
func (m *model) times(limit int64) (found []records.TimedOffset) {
	for _, b := range m.from(m.start) {
		for r := range b.Records() {
			if m.start <= r.Offset && r.Offset < limit {
				found = append(found, records.TimedOffset{Offset: r.Offset, Timestamp: r.Timestamp})
			}
		}
	}
	return found
}

func (m *model) offsetForTime(timestamp, limit int64) records.TimedOffset {
	for _, r := range m.times(limit) {
		if r.Timestamp >= timestamp {
			return r
		}
	}
	return records.TimedOffset{Offset: -1, Timestamp: -1}
}

func (m *model) maxTimestampOffset(limit int64) records.TimedOffset {
	highest := records.TimedOffset{Offset: -1, Timestamp: -1}
	for _, r := range m.times(limit) {
		if r.Timestamp > highest.Timestamp {
			highest = r
		}
	}
	return highest
}

// A transaction's marker is at math.MaxInt64 while it is open.
type transaction struct {
	producerID, first, marker int64
	aborted                   bool
}

func (m *model) transactions() (all []transaction) {
	open := map[int64]int{}
	for _, b := range m.written() {
		switch i, isOpen := open[b.ProducerID()]; {
		case b.IsControl() && isOpen:
			marker, _ := b.Marker()
			all[i].marker, all[i].aborted = b.BaseOffset(), !marker.Commit
			delete(open, b.ProducerID())
		case b.IsTransactional() && !b.IsControl() && !isOpen:
			open[b.ProducerID()] = len(all)
			all = append(all, transaction{producerID: b.ProducerID(), first: b.BaseOffset(), marker: math.MaxInt64})
		}
	}
	return all
}

// lastStable counts a transaction as open unless its marker is below decided.
func (m *model) lastStable(decided int64) int64 {
	stable := m.highWatermark
	for _, t := range m.transactions() {
		if t.marker >= decided {
			stable = min(stable, t.first)
		}
	}
	return max(stable, m.start)
}

func (m *model) aborted(from, to int64) (found []records.AbortedTransaction) {
	for _, t := range m.transactions() {
		if t.aborted && t.marker >= from && t.first < to {
			found = append(found, records.AbortedTransaction{ProducerID: t.producerID, FirstOffset: t.first})
		}
	}
	return found
}

// lastOf returns a producer's last batch of data, or nil.
func (m *model) lastOf(producerID int64) batch.Batch {
	for _, b := range slices.Backward(m.written()) {
		if b.ProducerID() == producerID && !b.IsControl() {
			return b
		}
	}
	return nil
}
