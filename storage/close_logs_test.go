package storage

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

type crashVolume struct{ disk *crashDisk }

func (d *crashDisk) OpenVolume(string) (vfs.Volume, error) { return crashVolume{d}, nil }

func (crashVolume) Close() error { return nil }

func (crashVolume) Holds(dir string) bool { return !strings.Contains(dir, "elsewhere") }

func (v crashVolume) Sync() error {
	return v.disk.do("sync", "the volume", func() error { v.disk.root.syncTree(); return nil })
}

func (i *inode) syncTree() {
	i.durable, i.unsynced = i.clone(), nil
	for _, child := range i.names {
		child.syncTree()
	}
}

// crowd adds enough changed logs for a stop to sync the volume, and one that lies on another.
func (s *subject) crowd() (names []metadata.TopicPartition) {
	for i := range aloneMax + 1 {
		names = append(names, metadata.TopicPartition{Topic: "many", Partition: int32(i)})
	}
	names = append(names, metadata.TopicPartition{Topic: "elsewhere"})
	for _, name := range names {
		log, err := s.store.OpenLog(name, eventsID, new(s.config))
		check(s.t, err)
		fill(s.t, log, 1)
	}
	return names
}

func TestManyLogsShareTheSyncsOfACleanStop(t *testing.T) {
	template := newNode(t)
	s := newSubject(t, template, newCrashDisk())
	check(t, s.boot())
	names := s.crowd()
	syncs := map[string]int{}
	s.memory.rule = func(op, path string) error {
		for _, part := range []string{"the volume", "/many-", "/elsewhere-"} {
			if op == "sync" && strings.Contains(path, part) {
				syncs[part]++
			}
		}
		return nil
	}
	check(t, s.store.RecordBrokerEpoch(1))
	check(t, s.store.dirs[0].stopCleanly())
	if syncs["the volume"] != 2 || syncs["/many-"] != 0 || syncs["/elsewhere-"] == 0 {
		t.Errorf("the stop made these syncs: %v", syncs)
	}

	next := newSubject(t, template, s.memory.afterPowerCut(loseAll))
	if check(t, next.boot()); !next.store.Identity().CleanStop {
		t.Error("the stop does not count as clean")
	}
	for _, name := range names {
		log, err := next.store.OpenLog(name, eventsID, new(s.config))
		if check(t, err); log.Offsets().End != 1 || log.Offsets().Synced != 1 || log.Changed() {
			t.Fatalf("%v has %+v after a power cut, and needs syncing: %t", name, log.Offsets(), log.Changed())
		}
	}
}

func TestAStopIsNotCleanIfASyncOfTheVolumeFails(t *testing.T) {
	for failing := range 2 {
		s := newSubject(t, newNode(t), newCrashDisk())
		check(t, s.boot())
		s.crowd()
		syncs := 0
		s.memory.rule = func(_, path string) error {
			if path != "the volume" {
				return nil
			}
			if syncs++; syncs == failing+1 {
				return syscall.EIO
			}
			return nil
		}
		err := s.store.dirs[0].stopCleanly()
		if note, _ := s.store.dirs[0].CleanStop(); !errors.Is(err, syscall.EIO) || note != "" {
			t.Errorf("sync %d failed, and the stop gave %v and left %q", failing+1, err, note)
		}
	}
}

func TestPowerLossWhileLogsCloseTogether(t *testing.T) {
	template, random := newNode(t), rand.New(rand.NewPCG(5, 6))
	s := newSubject(t, template, newCrashDisk())
	check(t, s.run([]step{booting, adding(24), committing, adding(7)}))
	fates := append([]fate{loseAll, keepAll}, slices.Repeat([]fate{byChance(random)}, 4)...)
	var crashes []crash
	s.memory.rule = func(op, path string) error {
		for _, fate := range fates {
			if op != "open" {
				crashes = append(crashes, crash{s.promise, s.memory.afterPowerCut(fate), fmt.Sprint("before ", op, " ", path)})
			}
		}
		return nil
	}
	check(t, s.store.dirs[0].closeLogs(0))
	s.endMin = 31
	check(t, errors.Join(s.store.dirs[0].checkpoint(), s.store.dirs[0].MarkCleanStop(s.store.identity.DirectoryID)))
	check(t, s.memory.rule("the end of", "the stop"))
	for _, c := range crashes {
		c.recover(t, template)
	}
}

func TestTendingAnIdleLogAllocatesNothing(t *testing.T) {
	n := startRoomyNode(t, t.TempDir())
	if allocations := testing.AllocsPerRun(100, func() { check(t, n.log.Tend(testTime)) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
