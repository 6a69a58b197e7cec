package cleaner

import (
	"sazava/protocol/batch"
	"sazava/storage/internal/segment"
)

// windowOffsets bounds the aborted transactions that are in memory at once.
const windowOffsets = 1 << 14

// An abortWindow holds the aborted transactions that overlap a stretch of the
// log. It only moves forward.
type abortWindow struct {
	segments   []segment.Segment
	end        int64
	byProducer map[int64][]segment.Abort // oldest first
}

// find returns the aborted transaction that b is part of, as data or as its marker.
func (w *abortWindow) find(b batch.Batch) (_ segment.Abort, aborted bool, _ error) {
	if !b.IsTransactional() {
		return segment.Abort{}, false, nil
	}
	if b.BaseOffset() >= w.end {
		if err := w.moveTo(b.BaseOffset()); err != nil {
			return segment.Abort{}, false, err
		}
	}
	aborts := w.byProducer[b.ProducerID()]
	for len(aborts) > 0 && aborts[0].LastOffset < b.BaseOffset() {
		aborts = aborts[1:]
		w.byProducer[b.ProducerID()] = aborts
	}
	if len(aborts) == 0 || aborts[0].FirstOffset > b.LastOffset() {
		return segment.Abort{}, false, nil
	}
	return aborts[0], true, nil
}

func (w *abortWindow) moveTo(offset int64) error {
	for w.segments[0].Next <= offset {
		w.segments = w.segments[1:]
	}
	w.end, w.byProducer = offset+windowOffsets, map[int64][]segment.Abort{}
	for i, more := 0, true; more && i < len(w.segments); i++ {
		err := w.segments[i].EachAbort(offset, func(a segment.Abort) bool {
			if a.FirstOffset < w.end {
				w.byProducer[a.ProducerID] = append(w.byProducer[a.ProducerID], a)
			}
			more = a.LastStable < w.end
			return more
		})
		if err != nil {
			return err
		}
	}
	return nil
}
