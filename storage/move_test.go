package storage

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sazava/internal/metadata"
)

func reopenAtOnce(_ metadata.TopicPartition, between func()) bool {
	between()
	return true
}

func (n *node) awaitIn(dir string) {
	n.t.Helper()
	eventually(n.t, "the log is in "+dir, func() bool {
		home, _ := n.store.home(events)
		n.store.moves.mu.Lock()
		defer n.store.moves.mu.Unlock()
		return home != nil && home.Path() == dir && !n.store.moves.running
	})
	n.log = n.open(events, eventsID)
}

func TestAMoveSurvivesAPowerCutAtEveryFileOperation(t *testing.T) {
	t.Parallel()
	const records = 25
	start := func(t tester, disk *crashDisk) *node {
		n := newNode(t, "/a", "/b")
		n.fs, n.journaled = disk, true
		n.start()
		return n
	}
	disk, random := newCrashDisk(), rand.New(rand.NewPCG(1, 2))
	n := start(t, disk)
	fill(t, n.log, records-5)
	// The last records come while the replica is still open, after the first copy.
	var crashes []*crashDisk
	n.store.StartMoves(func(tp metadata.TopicPartition, between func()) bool {
		fill(t, n.log, 5)
		check(t, n.log.Sync())
		disk.mu.Lock()
		disk.rule = func(string, string) error {
			crashes = append(crashes, disk.afterPowerCut(loseAll), disk.afterPowerCut(keepAll), disk.afterPowerCut(byChance(random)))
			return nil
		}
		disk.mu.Unlock()
		return reopenAtOnce(tp, between)
	})
	check(t, n.store.MoveLog(events, "/b"))
	n.awaitIn("/b")
	wantRecords(t, n.log, 0, records)
	n.stop()

	seen := map[string]bool{}
	for _, crashed := range crashes {
		state := crashed.root.describe(new(strings.Builder), true)
		if seen[state] {
			continue
		}
		seen[state] = true
		again := start(located{t, crashed.String()}, crashed)
		wantRecords(again.t, again.log, 0, records)
		again.store.StartMoves(reopenAtOnce)
		// The move that the start resumes may be just between the two directories. Tools then ask again.
		eventually(t, "the move is taken", func() bool { return again.store.MoveLog(events, "/b") == nil })
		again.awaitIn("/b")
		fill(t, again.log, 1)
		wantRecords(again.t, again.log, 0, records+1)
		again.stop()
	}
	if len(seen) < 20 {
		t.Errorf("only %d states were tried", len(seen))
	}
}

func TestAMoveOffAFullDiskLosesNothingThatOnlyTheJournalHas(t *testing.T) {
	n := newNode(t, t.TempDir(), t.TempDir())
	n.journaled = true
	n.start()
	n.store.StartMoves(func(tp metadata.TopicPartition, between func()) bool {
		n.disk.obey(failing("write", filepath.Join(n.dirs[0], "events-0"), syscall.ENOSPC))
		fill(t, n.log, 3)
		check(t, n.store.dirs[0].journal.Sync())
		return reopenAtOnce(tp, between)
	})
	check(t, n.store.MoveLog(events, n.dirs[1]))
	n.awaitIn(n.dirs[0])
	wantRecords(t, n.log, 0, 3)
	n.kill()
	n.start()
	wantRecords(t, n.log, 0, 3)
}
