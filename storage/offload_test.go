package storage

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"

	"sazava/internal/settings"
	"sazava/storage/epochs"
	"sazava/storage/producers"
)

func offloading(through int64) step {
	return func(s *subject) error {
		return s.log.Offload(through, epochs.Entry{Epoch: s.log.EpochAt(through - 1), Start: through - 1})
	}
}

// tieredSubject has 48 committed records, and returns what a new replica would begin with after its second segment.
func tieredSubject(t tester, journaled bool) (*subject, *node, Prefix) {
	template := newNode(t)
	template.journaled, template.config.RemoteStorage, template.config.RetentionBytes = journaled, true, 0
	template.config.RetentionMs, template.config.SegmentMs = -1, math.MaxInt64/2
	s := newSubject(t, template, newCrashDisk())
	check(t, s.run([]step{booting, adding(48), committing, deletingBelow(3)}))
	x, err := s.log.Extract(s.log.segments[1].Base, s.log.segments[1].Next)
	check(t, err)
	x.Region.Release()
	return s, template, x.Prefix
}

// wantBothTiers fails unless the log is the written one from offset 3 at the latest, as far as it goes.
func (s *subject) wantBothTiers(history epochs.History, endMin int64) {
	at := s.log.Offsets()
	if at.Start > 3 || at.End < endMin || at.HighWatermark < at.LocalStart || s.log.LostRecords() && !s.mayLose {
		s.t.Fatalf("%+v, lost records: %t", at, s.log.LostRecords())
	}
	for offset := max(at.Start, 3); offset < at.End; offset++ {
		if got := s.log.EpochAt(offset); got != history.At(offset) {
			s.t.Fatalf("%+v: offset %d has epoch %d, want %d", at, offset, got, history.At(offset))
		}
	}
	got, err := readBatches(s.log, at.LocalStart, 200)
	if check(s.t, err); !bytes.Equal(slices.Concat(got...), slices.Concat(s.written[at.LocalStart:at.End]...)) {
		s.t.Fatalf("%+v: the log holds\n%s", at, dump(s.t, got))
	}
	if _, err := s.log.Read(at.Start, at.End, 100, true); at.Start < at.LocalStart && !errors.Is(err, ErrOffloaded) {
		s.t.Fatalf("%+v: a read at the start gives %v", at, err)
	}
}

func TestACrashAtAnyStepOfTieringNeverRaisesTheStart(t *testing.T) {
	for _, name := range []string{"offload", "restart above", "truncate into the prefix"} {
		for _, journaled := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", journal ", journaled), func(t *testing.T) {
				t.Parallel()
				crashWhileTiering(t, name, journaled)
			})
		}
	}
}

func crashWhileTiering(t *testing.T, name string, journaled bool) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, fault := range []syscall.Errno{syscall.EIO, syscall.ENOSPC} {
		for nth := 1; ; nth++ {
			s, template, prefix := tieredSubject(t, journaled)
			history, wanted, endMin := s.log.Epochs(), producersOf(s.log), int64(0)
			work := []step{offloading(20), emptying, offloading(40), func(s *subject) error { return s.log.Retain(s.now) }}
			switch name {
			case "offload":
				endMin = 48
			case "restart above":
				work = []step{offloading(10), func(s *subject) error { return s.log.RestartAbove(prefix) }, func(s *subject) error {
					return s.log.AppendReplicated(slices.Concat(s.written[prefix.End:]...), math.MaxInt32, s.now)
				}, committing}
			default:
				work = []step{offloading(30), func(s *subject) error { return s.log.TruncateTo(10) }}
			}
			where, err := s.failAt(nth, fault, work)
			if where == "" {
				if check(t, err); name != "truncate into the prefix" && (s.log.Offsets().LocalStart < 10 || s.log.Offsets().End != 48) {
					t.Fatalf("the work left %+v", s.log.Offsets())
				}
			}
			for _, fate := range []fate{loseAll, keepAll, byChance(random)} {
				next := newSubject(located{t, where}, template, s.memory.afterPowerCut(fate))
				next.written = s.written
				check(next.t, next.boot())
				next.wantBothTiers(history, endMin)
				if next.log.Offsets().End == 48 && !slices.Equal(producersOf(next.log), wanted) {
					next.t.Fatalf("the producers are %v, want %v", producersOf(next.log), wanted)
				}
			}
			if where == "" {
				break
			}
		}
	}
}

func TestOffloadKeepsWhatTheCopiesOfAnotherHistoryWouldReplace(t *testing.T) {
	s, _, _ := tieredSubject(t, false)
	check(t, s.log.Offload(40, epochs.Entry{Epoch: s.log.EpochAt(39) + 1, Start: 39}))
	check(t, s.log.Retain(s.now))
	if at := s.log.Offsets(); at.LocalStart != 3 {
		t.Fatalf("%+v", at)
	}
}

func TestAnExtractHasTheSameProducersWithoutItsSnapshot(t *testing.T) {
	s, _, want := tieredSubject(t, false)
	check(t, s.log.dropSnapshots(func(offset int64) bool { return offset == want.End }))
	got, err := s.log.snapshotAt(want.End)
	check(t, err)
	describe := func(snapshot []byte) []producers.ProducerInfo {
		state, err := producers.Restore(snapshot, s.now)
		check(t, err)
		return state.Describe()
	}
	if len(describe(got)) == 0 || !slices.Equal(describe(got), describe(want.Producers)) {
		t.Fatalf("got %v, want %v", describe(got), describe(want.Producers))
	}
}

func TestTheStartOutlivesADamagedPrefixOrCheckpoint(t *testing.T) {
	for _, file := range []string{"/events-0/" + prefixFile, "/log-checkpoint"} {
		n := startNode(t)
		n.configure(func(c *settings.Topic) { c.RemoteStorage = true })
		fill(t, n.log, 40)
		n.checkpoint()
		check(t, n.log.Offload(30, epochs.Entry{Start: 29}))
		n.stop()
		check(t, os.WriteFile(n.dirs[0]+file, []byte("start 25\n"), 0o644))
		if n.start(); n.log.Offsets().Start != 0 || n.log.Offsets().LocalStart < 20 || n.log.EpochAt(0) != 0 {
			t.Errorf("without %s: %+v, epochs %v", file, n.log.Offsets(), n.log.Epochs())
		}
	}
}
