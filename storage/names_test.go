package storage

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

// A caselessDisk keeps the case of the names in root, and ignores it when it looks one up.
type caselessDisk struct {
	vfs.OS
	root string
}

func (d caselessDisk) find(path string) string {
	inside, ok := strings.CutPrefix(path, d.root+"/")
	name, rest, _ := strings.Cut(inside, "/")
	entries, _ := os.ReadDir(d.root)
	for _, entry := range entries {
		if ok && strings.EqualFold(entry.Name(), name) {
			return filepath.Join(d.root, entry.Name(), rest)
		}
	}
	return path
}

func (d caselessDisk) OpenFile(name string, flag int) (vfs.File, error) {
	return d.OS.OpenFile(d.find(name), flag)
}
func (d caselessDisk) List(dir string) ([]vfs.Entry, error) { return d.OS.List(d.find(dir)) }
func (d caselessDisk) MkdirAll(dir string) error            { return d.OS.MkdirAll(d.find(dir)) }
func (d caselessDisk) RemoveAll(name string) error          { return d.OS.RemoveAll(d.find(name)) }
func (d caselessDisk) Rename(from, to string) error {
	return d.OS.Rename(d.find(from), d.find(to))
}

var (
	twin   = metadata.TopicPartition{Topic: "Events"}
	twinID = metadata.TopicID{2}
)

func TestADiskThatIgnoresCaseRefusesTheNewcomer(t *testing.T) {
	n := newNode(t, t.TempDir())
	n.fs = caselessDisk{root: n.dirs[0]}
	refused := func(tp metadata.TopicPartition, id metadata.TopicID) {
		t.Helper()
		_, err := n.store.OpenLog(tp, id, new(n.config))
		if _, ok := errors.AsType[*NameTakenError](err); !ok || !n.store.IgnoresCase() {
			t.Fatalf("opening %s gave %v", tp, err)
		}
		if got := n.store.NameCollisions(); len(got) != 1 || got[0] != tp.String() {
			t.Fatalf("the collisions are %q", got)
		}
	}
	n.start()
	fill(t, n.log, 3)
	refused(twin, twinID)
	n.checkpoint()
	n.kill()

	n.bind()
	refused(twin, twinID)
	check(t, n.store.DeleteLog(twin))
	refused(twin, twinID)
	wantRecords(t, n.open(events, eventsID), 0, 3)

	check(t, n.store.DeleteLog(events))
	fill(t, n.open(twin, twinID), 2)
	refused(events, metadata.TopicID{3})
	n.kill()
	n.bind()
	refused(events, metadata.TopicID{3})
	wantRecords(t, n.open(twin, twinID), 0, 2)
}

func TestADiskThatTellsCaseKeepsBoth(t *testing.T) {
	n := startNode(t)
	if _, err := os.Stat(filepath.Join(n.dirs[0], twin.String())); err == nil {
		t.Skip("this file system ignores case")
	}
	fill(t, n.log, 3)
	fill(t, n.open(twin, twinID), 2)
	n.kill()
	n.start()
	wantRecords(t, n.log, 0, 3)
	wantRecords(t, n.open(twin, twinID), 0, 2)
	if n.store.IgnoresCase() {
		t.Error("the disk is said to ignore case")
	}
}
