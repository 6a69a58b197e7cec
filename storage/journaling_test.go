package storage

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"sazava/internal/metadata"
	"sazava/protocol/batch"
	"sazava/storage/journal"
	"sazava/storage/producers"
)

func journaledSubject(t *testing.T) (s *subject, template *node) {
	template = newNode(t)
	template.journaled, template.config.SegmentBytes = true, 1<<20
	s = newSubject(t, template, newCrashDisk())
	check(t, s.boot())
	return s, template
}

func TestManyLogsShareOneWriteAndOneSync(t *testing.T) {
	s, _ := journaledSubject(t)
	var logs []*Log
	for i := range int32(8) {
		logs = append(logs, s.open(metadata.TopicPartition{Topic: "t", Partition: i}, eventsID))
	}
	fill(t, s.log, 1) // which makes the journal's file
	check(t, s.sync())
	var operations []string
	s.memory.rule = func(op, path string) error {
		if op != "open" {
			operations = append(operations, op+" "+path)
		}
		return nil
	}
	for _, log := range logs {
		fill(t, log, 1)
	}
	check(t, s.store.dirs[0].journal.Sync())
	for _, log := range logs {
		if wantRecords(t, log, 0, 1); log.Offsets().Synced != 1 {
			t.Fatalf("a log has %+v", log.Offsets())
		}
	}
	if got := strings.Join(operations, ", "); got != "write /data/journal.1, sync /data/journal.1" {
		t.Errorf("appending to eight logs, and reading them, took: %s", got)
	}
}

func TestRetiringManyLogsSyncsTheVolumeOnce(t *testing.T) {
	s, template := journaledSubject(t)
	names := s.crowd()
	syncs := 0
	s.memory.rule = func(op, path string) error {
		if op == "sync" && (path == "the volume" || strings.Contains(path, "/many-")) {
			syncs++
		}
		return nil
	}
	check(t, s.store.dirs[0].emptyJournal())
	next := newSubject(t, template, s.memory.afterPowerCut(loseAll))
	if check(t, next.boot()); syncs != 1 {
		t.Errorf("%d syncs", syncs)
	}
	for _, name := range names {
		wantRecords(t, next.open(name, eventsID), 0, 1)
	}
}

func TestThereIsNoJournalBelowLevelTwoOrAfterACleanStop(t *testing.T) {
	for journaled, want := range map[bool]int{false: 0, true: 1} {
		n := newNode(t, t.TempDir())
		n.journaled = journaled
		n.start()
		fill(t, n.log, 3)
		during, _ := filepath.Glob(n.dirs[0] + "/journal*")
		n.stop()
		if after, _ := filepath.Glob(n.dirs[0] + "/journal*"); len(during) != want || len(after) > 0 {
			t.Errorf("at level 2: %t; the journal is %q, and then %q", journaled, during, after)
		}
	}
}

func TestTheJournalFollowsAFolderThatWasMovedAfterACrash(t *testing.T) {
	n := newNode(t, t.TempDir(), t.TempDir())
	n.journaled = true
	n.startQuiet()
	fill(t, n.log, 3)
	check(t, n.store.dirs[0].journal.Sync())
	n.kill()
	check(t, os.Rename(filepath.Join(n.dirs[0], "events-0"), filepath.Join(n.dirs[1], "events-0")))
	n.start()
	wantRecords(t, n.log, 0, 3)
}

func TestTheJournalDoesNotHideAFolderThatHasVanished(t *testing.T) {
	n := newNode(t, t.TempDir())
	n.journaled = true
	n.startQuiet()
	fill(t, n.log, 3)
	n.checkpoint()
	fill(t, n.log, 3)
	check(t, n.store.dirs[0].journal.Sync())
	n.kill()
	check(t, os.RemoveAll(filepath.Join(n.dirs[0], "events-0")))
	if n.start(); !n.log.LostRecords() || n.log.Offsets().End != 0 {
		t.Errorf("the log has %+v", n.log.Offsets())
	}
}

func TestWhenTheJournalIsRetired(t *testing.T) {
	for _, c := range []struct {
		files               int
		age                 time.Duration
		roomShort, due, all bool
	}{
		{files: 7, age: time.Second},
		{files: 8, age: time.Second, due: true},
		{files: 1, age: time.Second, roomShort: true, due: true},
		{age: journalAgeMax, due: true, all: true},
	} {
		due, all := retireDue(journal.Backlog{Files: c.files, Since: testTime}, 32, c.roomShort, testTime.Add(c.age))
		if due != c.due || all != c.all {
			t.Errorf("%+v gives %t and %t", c, due, all)
		}
	}
}

func TestAFailedSyncOfTheJournalFailsTheDirectory(t *testing.T) {
	s, _ := journaledSubject(t)
	fill(t, s.log, 1)
	d := s.store.dirs[0]
	s.memory.rule = func(op, _ string) error {
		if op == "sync" {
			return syscall.ENOSPC // The pages are dropped whatever the reason.
		}
		return nil
	}
	d.runJournal(t.Context())
	s.memory.rule = nil
	fill(t, s.log, 1)
	if d.journal.Sync() == nil || d.Err() == nil || s.log.Offsets().Synced > 0 {
		t.Errorf("the directory has %v, and the log %+v", d.Err(), s.log.Offsets())
	}
}

func TestAnEntryIsNotRetiredBeforeItsAppendHasEnded(t *testing.T) {
	s, template := journaledSubject(t)
	fill(t, s.log, 1)
	check(t, s.log.Sync())
	var builder batch.Builder
	builder.Add(testTime.UnixMilli()+1, nil, valueAt(1))
	b, retired := builder.Finish(nil), make(chan error, 1)
	b.SetBaseOffset(1)
	b.SetLeaderEpoch(0)
	s.log.writing.Lock()
	check(t, s.log.write(b, 1, true, testTime, func(batch.Batch) (*producers.Aborted, error) {
		s.log.mu.Unlock()
		defer s.log.mu.Lock()
		go func() { retired <- s.store.dirs[0].emptyJournal() }()
		select {
		case err := <-retired:
			retired <- err
		case <-time.After(100 * time.Millisecond): // It waits for this append, as it should.
		}
		return nil, nil
	}))
	s.log.writing.Unlock()
	check(t, <-retired)
	next := newSubject(t, template, s.memory.afterPowerCut(loseAll))
	check(t, next.boot())
	wantRecords(t, next.log, 0, 2)
}

func TestARecreatedTopicKeepsItsRecordsWhenAPowerCutTakesItsLabel(t *testing.T) {
	s, template := journaledSubject(t)
	fill(t, s.log, 5)
	check(t, s.commit())
	successor := metadata.TopicID{2}
	fill(t, s.open(events, successor), 3)
	// The file system commits the folder's name by itself, long before the label's bytes.
	check(t, errors.Join(s.store.dirs[0].journal.Sync(), s.memory.SyncDir("/data")))

	next := newNode(t, "/data")
	next.fs, next.config, next.journaled = s.memory.afterPowerCut(loseAll), template.config, true
	next.bind()
	wantRecords(t, next.open(events, successor), 0, 3)
}

func TestAReplicaThatCameBackToAnotherDirectoryKeepsItsRecords(t *testing.T) {
	disk := newCrashDisk()
	n := newNode(t, "/a", "/b")
	n.fs, n.journaled, n.config.SegmentBytes = disk, true, 1<<20
	n.startQuiet()
	place := func(d *directory) {
		check(t, n.store.DeleteLog(events))
		n.store.moves.wish(events, d)
		fill(t, n.open(events, eventsID), 3)
		check(t, d.journal.Sync())
	}
	place(n.store.dirs[1])
	check(t, n.store.dirs[1].checkpoint())
	place(n.store.dirs[0])

	next := newNode(t, "/a", "/b")
	next.fs, next.journaled = disk.afterPowerCut(loseAll), true
	next.start()
	wantRecords(t, next.log, 0, 3)
}

func TestADiskWithNoByteFreeStillDeletesALogThatIsInTheJournal(t *testing.T) {
	n := newNode(t, t.TempDir())
	n.journaled = true
	n.startQuiet()
	other := metadata.TopicPartition{Topic: "other"}
	fill(t, n.log, 1)
	fill(t, n.open(other, metadata.TopicID{2}), 1)
	n.disk.usable.Store(0)
	n.disk.obey(failing("write", ".log", syscall.ENOSPC))
	wantError(t, n.store.dirs[0].retireJournal(true), "no space")
	check(t, n.store.DeleteLog(other))
}

func TestNoEntryCountsUntilARecoveredLogIsSynced(t *testing.T) {
	d := durability{bypassedTo: 5, journaled: 6, recovered: true}
	if d.advance(5); d.durable != 5 {
		t.Errorf("durable to %d", d.durable)
	}
}
