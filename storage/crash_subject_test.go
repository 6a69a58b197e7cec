package storage

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"sazava/protocol/batch"
	"sazava/storage/producers"
)

// A promise is what a log must hold after a crash.
type promise struct {
	// written is all that was appended and not truncated. The log must be a run of it.
	written []batch.Batch
	// The log starts no later than startMax and no earlier than startMin, and ends no earlier than endMin.
	startMin, startMax, endMin int64
	// table is set for a compacted log, which may lack batches as long as it gives this.
	table map[string]string
	// spoiled is a log that was given a damaged batch, which its other replicas hold.
	spoiled bool
	mayLose bool
	// deleting is set while a deletion is unfinished. The next start orders it again.
	deleting bool
}

// A subject is a node on a crashDisk that keeps track of what it has been promised.
type subject struct {
	*compacted
	promise
	memory *crashDisk
	epoch  int32
}

func newSubject(t tester, template *node, disk *crashDisk) *subject {
	n := &node{t: t, dirs: []string{"/data"}, server: template.server, config: template.config, journaled: template.journaled, fs: disk}
	return &subject{compacted: &compacted{node: n, now: testTime, buffer: 1 << 20, sequences: map[int64]int32{}}, memory: disk}
}

// boot is startQuiet that may fail.
func (s *subject) boot() (err error) {
	s.log = nil
	if s.store, err = Open(s.options()); err != nil {
		return err
	}
	if err := s.store.bind("cluster", "store"); err != nil {
		return err
	}
	if err := s.allowJournal(); err != nil {
		return err
	}
	if s.deleting {
		return deletingLog(s)
	}
	s.log, err = s.store.OpenLog(events, eventsID, new(s.config))
	return err
}

// add appends count batches: plain ones, transactions of two producers with both outcomes, and new epochs.
func (s *subject) add(count int) error {
	for range count {
		end := s.log.Offsets().End
		if end%7 == 6 {
			s.epoch++
		}
		options := producers.AppendOptions{LeaderEpoch: s.epoch, Now: s.now, AwaitsSync: true}
		var builder batch.Builder
		builder.Add(s.now.UnixMilli()+end, fmt.Appendf(nil, "k%d", end%5), fmt.Appendf(nil, "%d in epoch %d", end, s.epoch))
		producer := &batch.Producer{ID: 1 + end/6%2, Transactional: true}
		for _, known := range s.log.Producers() {
			if known.ID == producer.ID {
				producer.BaseSequence = known.LastSequence + 1
			}
		}
		var b batch.Batch
		switch end % 6 {
		case 1, 2:
			options.Guard, _, _ = s.log.BeginVerification(producer.ID, 0, producer.BaseSequence, s.now)
			b = builder.Finish(producer)
		case 5:
			b, options.Origin = batch.Marker{ProducerID: producer.ID, Commit: end%18 == 17}.Batch(s.now.UnixMilli()), producers.Coordinator
		default:
			b = builder.Finish(nil)
		}
		s.written = append(slices.Clip(s.written), b)
		if _, err := s.log.Append(b, options); err != nil {
			return err
		}
		s.endMin = max(s.endMin, s.log.Offsets().Synced)
	}
	return nil
}

// sync does no more than a replica would, so that what the journal has is nowhere else.
func (s *subject) sync() (err error) {
	offsets := s.log.Offsets()
	if offsets.Journaled {
		err = s.store.dirs[0].journal.Sync()
	} else {
		err = s.log.Sync()
	}
	if synced := s.log.Offsets().Synced; err == nil && synced != offsets.End {
		s.t.Fatalf("a sync of %+v reached %d", offsets, synced)
	} else {
		s.endMin = max(s.endMin, synced)
	}
	return err
}

// commit syncs and commits all of the log, and stores that.
func (s *subject) commit() error {
	if err := s.sync(); err != nil {
		return err
	}
	s.log.SetHighWatermark(math.MaxInt64)
	return s.store.dirs[0].checkpoint()
}

func (s *subject) truncate(offset int64) error {
	s.endMin = min(s.endMin, offset)
	err := s.log.TruncateTo(offset)
	if err == nil {
		s.forgetTail()
	}
	return err
}

// forgetTail notes that what the log does not hold now must never come back.
func (s *subject) forgetTail() {
	end := s.log.Offsets().End
	s.written = slices.DeleteFunc(slices.Clone(s.written), func(b batch.Batch) bool { return b.BaseOffset() >= end })
	s.epoch++
}

func (s *subject) empty() error { return s.store.dirs[0].RemoveDue(time.Now()) }

// keepsPromise checks the log's batches, and that all it derives from them is as in a log that never crashed.
func (s *subject) keepsPromise(template *node) {
	t, offsets := s.t, s.log.Offsets()
	if offsets.Start < s.startMin || offsets.Start > s.startMax || offsets.End < s.endMin || s.log.LostRecords() && !s.mayLose {
		t.Fatalf("%+v, lost records: %t; want a start from %d to %d and an end from %d", offsets, s.log.LostRecords(), s.startMin, s.startMax, s.endMin)
	}
	if check(t, s.log.Scrub(noPause)); isDamaged(s.log) && !s.spoiled {
		t.Fatalf("the log is damaged: %+v on %s", s.log.segments[len(s.log.segments)-1].Holes, s.memory)
	}
	_, err := patchAll(s.log, s.written)
	check(t, err)
	want := slices.DeleteFunc(slices.Clone(s.written), func(b batch.Batch) bool { return b.BaseOffset() >= offsets.End })
	twin := newSubject(t, template, newCrashDisk())
	twin.config.SegmentBytes = 1 << 20
	check(t, twin.boot())
	if len(want) > 0 {
		check(t, twin.log.ResetTo(want[0].BaseOffset()))
		check(t, twin.log.AppendReplicated(slices.Concat(want...), math.MaxInt32, s.now))
	}
	if s.promise.table != nil {
		s.log.SetHighWatermark(math.MaxInt64)
		if got := s.compacted.table(); !maps.Equal(got, s.promise.table) || !slices.Equal(producersOf(s.log), producersOf(twin.log)) {
			t.Fatalf("the log gives %v and %v, want %v and %v", got, producersOf(s.log), s.promise.table, producersOf(twin.log))
		}
		return
	}
	want = slices.DeleteFunc(want, func(b batch.Batch) bool { return b.BaseOffset() < offsets.Start })
	if got := s.batches(); int64(len(got)) != offsets.End-offsets.Start || !bytes.Equal(slices.Concat(got...), slices.Concat(want...)) {
		t.Fatalf("%+v: the log holds\n%s\nwant\n%s", offsets, dump(t, got), dump(t, want))
	}
	if len(want) == 0 {
		return
	}
	if got, want := derivedFrom(t, s.log, offsets), derivedFrom(t, twin.log, offsets); got != want {
		t.Fatalf("%+v: the log derives\n%s\nwant\n%s", offsets, got, want)
	}
}

func producersOf(log *Log) []producers.ProducerInfo {
	producers := log.Producers()
	for i := range producers {
		producers[i].LastTimestamp = 0
	}
	return producers
}

func derivedFrom(t tester, log *Log, span Offsets) string {
	aborted, err := log.Aborted(span.Start, span.End)
	check(t, err)
	var epochs []int32
	for offset := span.Start; offset < span.End; offset++ {
		epochs = append(epochs, log.EpochAt(offset))
	}
	found, err := log.OffsetForTime(testTime.UnixMilli()+span.End-1, span.End)
	check(t, err)
	return fmt.Sprintf("producers %v, aborted %v, epochs %v, newest %v", producersOf(log), aborted, epochs, found)
}
