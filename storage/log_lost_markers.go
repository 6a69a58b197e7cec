package storage

import (
	"errors"
	"math"
	"slices"
	"time"

	"sazava/protocol/batch"
	"sazava/storage/internal/segment"
	"sazava/storage/producers"
)

// decidedBelow returns the first offset, from offset on, of a transaction whose marker may be in a hole.
func (l *Log) decidedBelow(offset int64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.damage.undecided {
		if offset < r.to {
			return max(offset, r.from)
		}
	}
	return math.MaxInt64
}

// recoverMarkers saves what it can of transaction markers, since the loss of one would change what readers see of sound records.
func (l *Log) recoverMarkers(s *segment.Segment, h segment.Hole, damaged []byte, f *filling) error {
	if marker, ok := batch.RecoverMarker(damaged); ok && h.To == h.From+1 {
		f.addOwn(marker, h.From)
	}
	known := l.Producers()
	err := s.EachAbort(h.From, func(a segment.Abort) bool {
		marker := batch.Marker{ProducerID: a.ProducerID}
		if i := slices.IndexFunc(known, func(p producers.ProducerInfo) bool { return p.ID == a.ProducerID }); i >= 0 {
			marker.ProducerEpoch, marker.CoordinatorEpoch = known[i].Epoch, known[i].CoordinatorEpoch
		}
		if a.LastOffset < f.below {
			f.addOwn(marker.Batch(s.MaxTimestamp), a.LastOffset)
		}
		return a.LastOffset < f.below
	})
	if err != nil || !f.epochsKnown { // What follows needs a state that was derived while the hole was sound.
		return err
	}
	return l.recoverCommits(s, h, f)
}

// recoverCommits writes a marker for each transaction that was open at the hole, has since
// committed, and would without it stay open or share the fate of the producer's next one.
func (l *Log) recoverCommits(s *segment.Segment, h segment.Hole, f *filling) error {
	committed, err := l.openAt(s, h)
	if err != nil {
		return err
	}
	for _, p := range l.Producers() {
		committed = slices.DeleteFunc(committed, func(t producers.ProducerInfo) bool { return t.TransactionStart == p.TransactionStart })
	}
	_, err = l.eachSegment(h.From, func(later *segment.Segment) (bool, error) {
		return true, later.EachAbort(h.From, func(a segment.Abort) bool {
			committed = slices.DeleteFunc(committed, func(t producers.ProducerInfo) bool { return t.ID == a.ProducerID && a.FirstOffset < h.From })
			return true
		})
	})
	if err != nil {
		return err
	}
	unmarked, err := l.withoutLaterCommit(committed, h)
	offset := min(h.To, f.below)
	for _, t := range unmarked {
		offset = f.lastFreeBelow(offset)
		if offset >= h.From {
			marker := batch.Marker{ProducerID: t.ID, ProducerEpoch: t.Epoch, CoordinatorEpoch: t.CoordinatorEpoch, Commit: true}
			f.addOwn(marker.Batch(s.MaxTimestamp), offset)
		}
	}
	return err
}

// openAt returns the producers whose transactions were open where the hole begins.
func (l *Log) openAt(s *segment.Segment, h segment.Hole) ([]producers.ProducerInfo, error) {
	state, _, err := l.stateAt(s.Base)
	c, now := s.Scan(0), time.Now()
	for err == nil && c.Next() && c.Position < h.Position {
		b := c.Header
		if b.IsControl() {
			b, err = c.Batch()
		}
		if err == nil {
			_, err = state.Replay(b, now)
		}
	}
	if err = errors.Join(err, c.Err); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(state.Describe(), func(p producers.ProducerInfo) bool { return p.TransactionStart < 0 }), nil
}

// withoutLaterCommit returns those producers whose first marker after the hole is an abort, or missing.
func (l *Log) withoutLaterCommit(pending []producers.ProducerInfo, h segment.Hole) (unmarked []producers.ProducerInfo, err error) {
	_, err = l.eachSegment(h.To, func(s *segment.Segment) (bool, error) {
		c := s.Scan(0)
		for len(pending) > 0 && c.Next() {
			i := slices.IndexFunc(pending, func(p producers.ProducerInfo) bool { return p.ID == c.Header.ProducerID() })
			if i < 0 || !c.Header.IsControl() || c.Header.BaseOffset() < h.To {
				continue
			}
			b, err := c.Batch()
			if err != nil {
				return false, err
			}
			if marker, err := b.Marker(); err != nil || !marker.Commit {
				unmarked = append(unmarked, pending[i])
			}
			pending = slices.Delete(pending, i, i+1)
		}
		return len(pending) > 0, c.Err
	})
	if err != nil {
		return nil, err
	}
	return append(unmarked, pending...), nil
}
