package share

import (
	"errors"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/share/delivery"
	"sazava/internal/kafkaerr"
	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/replication/partition"
	"sazava/storage"
)

const (
	// firstReadBytes is read while nothing is known of a partition's records, and readBytesMin at the least.
	firstReadBytes, readBytesMin = 1 << 20, 32 << 10
	// readsMax bounds one turn under the queue's lock, where reads find only markers and aborted records.
	readsMax = 16
	// batchesMax bounds what one read looks at.
	batchesMax = 4096
)

// acquire looks for records for an entry, and leaves them in its answer.
func (q *queue) acquire(e *entry, f *fetch) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.gone != nil || q.delivery == nil || q.unstored != nil {
		return q.gone
	}
	err := q.acquireFromLog(e, f)
	switch {
	case errors.Is(err, kerr.OffsetOutOfRange): // the log's start has moved meanwhile
		e.Changed(true)
		err = nil
	case errors.Is(err, kerr.NotLeaderForPartition), errors.Is(err, kerr.FencedLeaderEpoch), errors.Is(err, kerr.UnknownLeaderEpoch):
		q.drop(kerr.NotLeaderForPartition)
		return q.gone
	}
	if len(e.acquired) > 0 && e.write == nil {
		e.write = q.wantWrite()
	}
	if q.gone == nil {
		q.settle()
	}
	return err
}

func (q *queue) acquireFromLog(e *entry, f *fetch) error {
	rules := q.rules()
	reader := partition.Reader{ID: -1, LeaderOnly: true, ReadCommitted: q.config.ReadCommitted}
	cursor := partition.Cursor{LeaderEpoch: q.leaderEpoch, LastEpoch: -1, Offset: q.replica.Offsets().HighWatermark}
	var answer records.FetchedPartition
	view, err := q.replica.Inspect(&reader, &cursor, false, &e.watch, &answer, f.now)
	if err != nil {
		return err
	}
	q.delivery.Trim(answer.LogStartOffset)
	for reads, last := 0, int64(-1); reads < readsMax; reads++ {
		from, ok := q.delivery.Next(rules)
		if !ok || from >= view.Limit || from == last {
			return nil
		}
		last, answer.Aborted = from, nil
		more, err := q.replica.Read(&reader, from, view, q.readBytes(min(f.ask.MaxRecords, rules.Window), f.bytesLeft), f.served == 0, &answer)
		if err != nil {
			return err
		}
		if answer.Records.Size > 0 && f.holdsOut(e, answer.Records.Size, more) {
			answer.Records.Release()
			return nil
		}
		if err := q.acquireFrom(e, f, from, &answer); err != nil || len(e.acquired) > 0 {
			q.replica.CountSent(&reader, e.records.Size)
			return err
		}
		if answer.Records.Size == 0 {
			e.changed.Store(true) // the reply is too full for its first batch, or that is still in the object store
		}
	}
	e.Changed(true)
	return nil
}

// readBytes guesses what holds that many records, since all that is read must be looked at.
func (q *queue) readBytes(count int64, limit int) int {
	guess := int64(firstReadBytes)
	if q.recordBytes > 0 {
		guess = max(count*q.recordBytes*5/4+2*q.batchBytes, readBytesMin)
	}
	return int(max(min(guess, int64(limit)), 0))
}

// A scan is the batches of one read, with where each starts in it and where the last ends.
type scan struct {
	batches   []delivery.Batch
	positions []int
}

var scans = sync.Pool{New: func() any { return new(scan) }}

// acquireFrom takes over the answer's records, and keeps the part from the first batch that was acquired to the last.
func (q *queue) acquireFrom(e *entry, f *fetch, from int64, answer *records.FetchedPartition) error {
	s, _ := scans.Get().(*scan)
	defer scans.Put(s)
	region := answer.Records
	if err := s.read(region, answer.Aborted); err != nil || len(s.batches) == 0 {
		region.Release()
		return err
	}
	size, offsets := int64(s.positions[len(s.batches)]), int64(0)
	for _, b := range s.batches {
		offsets += b.Last - b.First + 1
	}
	q.recordBytes, q.batchBytes = size/max(offsets, 1)+1, size/int64(len(s.batches))
	e.acquired = q.delivery.Acquire(f.ask, from, s.batches, q.config.rules, f.now)
	if len(e.acquired) == 0 {
		region.Release()
		return nil
	}
	first, last := s.positions[s.indexOf(e.acquired[0].First)], s.positions[s.indexOf(e.acquired[len(e.acquired)-1].Last)+1]
	region.Position, region.Size = region.Position+int64(first), last-first
	e.records = region
	return nil
}

func (s *scan) indexOf(offset int64) int {
	return slices.IndexFunc(s.batches, func(b delivery.Batch) bool { return b.Last >= offset })
}

// read takes the aborted transactions that overlap the region, by first offset.
func (s *scan) read(region records.Region, aborted []records.AbortedTransaction) error {
	s.batches, s.positions = s.batches[:0], append(s.positions[:0], 0)
	var aborting map[int64]bool
	if len(aborted) > 0 {
		aborting = map[int64]bool{}
	}
	err := storage.EachHeader(region, func(b batch.Batch, at int) bool {
		for ; len(aborted) > 0 && aborted[0].FirstOffset <= b.LastOffset(); aborted = aborted[1:] {
			aborting[aborted[0].ProducerID] = true
		}
		void := b.IsControl() || b.RecordCount() == 0 || b.IsTransactional() && aborting[b.ProducerID()]
		if b.IsControl() {
			delete(aborting, b.ProducerID())
		}
		s.batches, s.positions = append(s.batches, delivery.Batch{First: b.BaseOffset(), Last: b.LastOffset(), Void: void}), append(s.positions, at+b.Size())
		return len(s.batches) < batchesMax
	})
	switch {
	case !region.Intact():
		return kerr.NotLeaderForPartition
	case err != nil:
		return kafkaerr.Wrap(kerr.KafkaStorageError, err)
	}
	return nil
}
