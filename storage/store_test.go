package storage

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

// contents maps every path under dir to what it holds.
func contents(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(path)
		}
		found[path] = string(content)
		return err
	}))
	return found
}

func TestForeignDirectoryIsRefusedUntouched(t *testing.T) {
	editMeta := func(from, to string) func(*node) {
		return func(n *node) {
			editFile(n.t, filepath.Join(n.dirs[0], "meta.properties"), func(text []byte) []byte {
				return []byte(strings.Replace(string(text), from, to, 1))
			})
		}
	}
	for name, test := range map[string]struct {
		prepare func(*node)
		words   []string
	}{
		"another node":    {editMeta("node.id=1", "node.id=7"), []string{"node.id=7", "log.dirs"}},
		"another cluster": {editMeta("cluster.id=cluster", "cluster.id=other"), []string{`cluster "other"`, "log.dirs"}},
		"another store":   {editMeta("store.id=store", "store.id=other"), []string{"store other", "log.dirs"}},
		"newer format":    {editMeta("sazava.format=1", "sazava.format=3"), []string{"format 3", "newer Sazava"}},
		"Kafka's":         {editMeta("sazava.format=1", "version=1"), []string{"Apache Kafka", "log.dirs"}},
		"damaged":         {editMeta("node.id=1", "node.id=x"), []string{"meta.properties is damaged"}},
		"nobody's":        {func(n *node) { check(n.t, os.Remove(filepath.Join(n.dirs[0], "meta.properties"))) }, []string{"events-0", "log.dirs"}},
		"named twice":     {func(n *node) { n.dirs = append(n.dirs, n.dirs[0]+"/") }, []string{"twice"}},
		"in use": {func(n *node) {
			other, err := Open(n.options())
			check(n.t, err)
			n.t.Cleanup(func() { check(n.t, other.Close()) })
		}, []string{"another process", "log.dirs"}},
		"unwritable": {func(n *node) {
			n.disk.obey(func(op, path string) error {
				if _, err := os.Stat(path); err != nil && op == "open" {
					return syscall.EACCES
				}
				return nil
			})
		}, []string{"permission denied", "log.dirs"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := startNode(t)
			fill(t, n.log, 3)
			n.stop()
			test.prepare(n)
			before := contents(t, n.dirs[0])
			store, err := Open(n.options())
			if err == nil {
				err = store.Bind("cluster", "store")
				check(t, store.Close())
			}
			wantError(t, err, append(test.words, n.dirs[0])...)
			if !maps.Equal(before, contents(t, n.dirs[0])) {
				t.Error("the directory was changed")
			}
		})
	}
}

func TestOthersFilesAreLeftAlone(t *testing.T) {
	n := newNode(t, t.TempDir())
	keep := func(folders ...string) {
		for _, folder := range folders {
			check(t, os.MkdirAll(filepath.Join(n.dirs[0], folder), 0o755))
			check(t, os.WriteFile(filepath.Join(n.dirs[0], folder, "mine"), nil, 0o644))
		}
	}
	keep("lost+found", "__metadata", ".snapshot", "to-delete")
	n.start()
	n.stop()
	keep("backup-2024")
	n.start()
	if stored := n.store.Stored(); len(stored) != 1 || stored[0].TopicPartition != events {
		t.Errorf("stored: %v", stored)
	}
	backup := metadata.TopicPartition{Topic: "backup", Partition: 2024}
	n.open(backup, metadata.TopicID{2})
	check(t, n.store.DeleteLog(backup))
	n.stop()
	n.start()
	if kept, _ := filepath.Glob(filepath.Join(n.dirs[0], "*", "mine")); len(kept) != 5 {
		t.Errorf("kept only %q", kept)
	}
}

func TestIdentity(t *testing.T) {
	n := startNode(t)
	first := n.store.Identity()
	if first.ClusterID != "" || first.CleanStop || first.DirectoryID == "" {
		t.Fatalf("a new directory has %+v", first)
	}
	want := Identity{ClusterID: "cluster", StoreID: "store", DirectoryID: first.DirectoryID, HighestBrokerEpoch: 9}
	for _, want.CleanStop = range []bool{true, false, true} {
		check(t, errors.Join(n.store.RecordBrokerEpoch(9), n.store.RecordBrokerEpoch(4)))
		if want.CleanStop {
			n.stop()
		} else {
			n.kill()
		}
		if n.start(); n.store.Identity() != want {
			t.Fatalf("got %+v, want %+v", n.store.Identity(), want)
		}
	}
	for _, dirs := range [][]string{{n.dirs[0], t.TempDir()}, {t.TempDir()}} {
		n.stop()
		n.dirs = dirs
		if n.start(); n.store.Identity().CleanStop || n.store.Identity().DirectoryID == first.DirectoryID {
			t.Fatalf("other disks have %+v", n.store.Identity())
		}
	}
}

func TestOnlyAReadyBrokerCanStopCleanlyAfterACrash(t *testing.T) {
	n := startNode(t)
	check(t, n.store.RecordBrokerEpoch(1))
	n.kill()
	for range 3 {
		if n.start(); n.store.Identity().CleanStop {
			t.Fatal("a start that was given up hides the crash from the cluster")
		}
		n.stop()
	}
	n.start()
	check(t, n.store.RecordBrokerEpoch(2))
	for range 2 {
		n.stop()
		if n.start(); !n.store.Identity().CleanStop {
			t.Fatal("a crash that the cluster knows of is still on record")
		}
	}
}

func TestNamesStayInTheDirectory(t *testing.T) {
	n := startNode(t)
	for _, tp := range []metadata.TopicPartition{
		{Topic: "../up"}, {Topic: "a/b"}, {Topic: ""}, {Topic: "a\x00"}, {Topic: "a\n"}, {Topic: "a", Partition: -1},
		{Topic: strings.Repeat("x", 249), Partition: 100000},
	} {
		_, err := n.store.OpenLog(tp, eventsID, &n.config)
		wantError(t, err, "cannot be the name")
	}
	longest := metadata.TopicPartition{Topic: strings.Repeat("x", 249), Partition: 99999}
	fill(t, n.open(longest, eventsID), 1)
	check(t, n.store.DeleteLog(longest))
	eventually(t, "the folder has gone", func() bool {
		left, _ := filepath.Glob(filepath.Join(n.dirs[0], "x*"))
		return len(left) == 0
	})
}

func TestRecreatedLogInheritsNothing(t *testing.T) {
	for _, id := range []metadata.TopicID{eventsID, {2}} {
		n := startNode(t)
		old := n.log
		fill(t, old, 30)
		n.checkpoint()
		if id == eventsID { // moved to another broker, and back
			check(t, n.store.DeleteLog(events))
		}
		fill(t, n.open(events, id), 2)
		if err := appendOne(old); !errors.Is(err, ErrClosed) {
			t.Errorf("the old log answers %v", err)
		}
		n.kill()
		n.bind()
		log := n.open(events, id)
		if wantRecords(t, log, 0, 2); log.LostRecords() || log.Offsets().HighWatermark != 0 {
			t.Errorf("the new log has %+v, and lost records: %t", log.Offsets(), log.LostRecords())
		}
	}
}

func TestFailedDirectoryTakesOnlyItsOwnLogs(t *testing.T) {
	n := newNode(t, t.TempDir(), t.TempDir())
	n.start()
	partition := func(i int32) metadata.TopicPartition { return metadata.TopicPartition{Topic: "events", Partition: i} }
	elsewhere, beside := n.open(partition(1), eventsID), n.open(partition(2), eventsID)
	told := make(chan struct{}, 1)
	beside.OnChange(func() { told <- struct{}{} })
	fill(t, n.log, 2)

	n.disk.obey(failing("sync", n.dirs[0], syscall.ENOSPC))
	wantError(t, n.log.Sync(), "has failed")
	n.disk.heal()
	<-told
	_, reopened := n.store.OpenLog(events, eventsID, &n.config)
	for _, err := range []error{n.log.Sync(), appendOne(beside), reopened, n.store.DescribeDirs()[0].Err} {
		if !errors.Is(err, vfs.ErrFailed) {
			t.Errorf("got %v from the failed directory", err)
		}
	}
	fill(t, elsewhere, 1)
	fill(t, n.open(partition(3), eventsID), 1)
	if info := n.store.DescribeDirs()[1]; info.Err != nil || len(info.Logs) != 2 || info.Logs[0].Size != elsewhere.Size() {
		t.Errorf("the good directory has %+v", info)
	}

	check(t, n.store.RecordBrokerEpoch(1))
	n.stop()
	if n.start(); n.store.Identity().CleanStop {
		t.Error("the stop counts as clean")
	}
	wantRecords(t, n.log, 0, 2)
}

func TestStartWithADirectoryThatCannotBeOpened(t *testing.T) {
	for name, fault := range map[string]struct{ op, file string }{
		"missing":    {"mkdir", ""},
		"unreadable": {"open", "meta.properties"},
		"unwritable": {"open", ".write-probe"},
		"a bad log":  {"open", "events-1"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, t.TempDir(), t.TempDir())
			n.start()
			stranded := metadata.TopicPartition{Topic: "events", Partition: 1}
			fill(t, n.log, 2)
			fill(t, n.open(stranded, eventsID), 3)
			n.stop()
			before := contents(t, n.dirs[1])

			n.disk.obey(failing(fault.op, filepath.Join(n.dirs[1], fault.file), syscall.EIO))
			n.bind()
			n.store.Expect(events, eventsID)
			n.store.Expect(stranded, eventsID)
			_, err := n.store.OpenLog(stranded, eventsID, &n.config)
			if !errors.Is(err, vfs.ErrFailed) || n.store.DescribeDirs()[1].Err == nil || n.store.Identity().CleanStop {
				t.Errorf("its log answers %v, with %+v and %+v", err, n.store.DescribeDirs(), n.store.Identity())
			}
			wantRecords(t, n.open(events, eventsID), 0, 2)
			fill(t, n.open(metadata.TopicPartition{Topic: "new"}, metadata.TopicID{2}), 1)
			if n.stop(); !maps.Equal(before, contents(t, n.dirs[1])) {
				t.Error("the directory was changed")
			}

			n.disk.heal()
			n.start()
			wantRecords(t, n.open(stranded, eventsID), 0, 3)
		})
	}
}

func TestOneDirectoryOfAnotherUserStopsTheStart(t *testing.T) {
	other, n := startNode(t), newNode(t, t.TempDir())
	n.dirs = append(n.dirs, other.dirs[0])
	_, err := Open(n.options())
	wantError(t, err, "another process", other.dirs[0])

	other.stop()
	stranger := n.options()
	stranger.NodeID++
	_, err = Open(stranger)
	wantError(t, err, "belongs to node 1", other.dirs[0])
}

func TestStoreFailsWithItsLastDirectory(t *testing.T) {
	n := startNode(t)
	n.disk.obey(failing("write", "", syscall.EIO))
	wantError(t, appendOne(n.log), "has failed")
	wantError(t, <-n.store.Failed(), n.dirs[0])
}

func TestFolderMovesBetweenDirectories(t *testing.T) {
	n := newNode(t, t.TempDir(), t.TempDir())
	n.start()
	fill(t, n.log, 30)
	n.checkpoint()
	check(t, n.log.AdvanceStart(3))
	n.stop()
	from := filepath.Join(n.dirs[0], "events-0")
	check(t, os.CopyFS(filepath.Join(n.dirs[1], "events-0"), os.DirFS(from)))
	_, err := Open(n.options())
	wantError(t, err, "copies of one log")

	check(t, os.RemoveAll(from))
	n.start()
	if wantRecords(t, n.log, 3, 30); n.log.LostRecords() {
		t.Error("records count as lost")
	}
}

func TestShortagesPass(t *testing.T) {
	n := newNode(t, t.TempDir())
	n.startQuiet()
	fill(t, n.log, 3)
	untilRefused := func() (err error) {
		for i := 0; err == nil && i < 100; i++ {
			err = appendOne(n.log)
		}
		return err
	}
	for _, shortage := range []func(){
		func() {
			n.disk.usable.Store(256<<20 + 200)
			check(t, n.store.dirs[0].TendSpace())
			fill(t, n.log, 2)
			n.disk.usable.Store(255 << 20)
		},
		func() { n.disk.obey(failing("write", ".log", syscall.ENOSPC)) },
		func() { n.disk.obey(failing("write", ".snapshot", syscall.ENOSPC)) },
		func() { n.disk.obey(failing("open", ".log", syscall.EMFILE)) },
	} {
		if shortage(); !errors.Is(untilRefused(), vfs.ErrDiskFull) {
			t.Fatalf("appends end in %v", untilRefused())
		}
		n.disk.usable.Store(1 << 30)
		n.disk.heal()
		fill(t, n.log, 1)
	}
	n.disk.obey(failing("open", "", syscall.EMFILE))
	wantError(t, n.log.Sync(), "too many open files")
	n.disk.heal()
	n.checkpoint()
	end := n.log.Offsets().End
	n.kill()
	n.start()
	wantRecords(t, n.log, 0, end)
}

func TestStoredLogsAreSorted(t *testing.T) {
	n := startNode(t)
	for _, i := range []int32{10, 2} {
		n.open(metadata.TopicPartition{Topic: "a-1", Partition: i}, metadata.TopicID{2})
	}
	n.kill()
	n.bind()
	var got []string
	for _, stored := range n.store.Stored() {
		got = append(got, stored.String()+" "+stored.TopicID.String()[:2])
	}
	if want := []string{"a-1-2 Ag", "a-1-10 Ag", "events-0 AQ"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
