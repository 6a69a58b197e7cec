package storage

import (
	"errors"
	"syscall"
	"testing"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/storage/vfs"
)

// Such a replica reports an empty log in an election, so the error must never come for one that has records.
func TestOnlyALogThatDoesNotExistIsNotMade(t *testing.T) {
	n := newNode(t, t.TempDir())
	n.startQuiet()
	fill(t, n.log, 3)
	defaults, _, err := settings.FromMap(nil)
	check(t, err)
	old := n.store.Stored()[0]

	n.disk.obey(func(string, string) error { return syscall.ENOSPC })
	defer n.disk.heal()
	_, err = n.store.OpenLog(metadata.TopicPartition{Topic: "new"}, metadata.TopicID{9}, defaults.Topic(nil))
	if !errors.Is(err, ErrNotMade) || !errors.Is(err, vfs.ErrDiskFull) {
		t.Errorf("a new log on a full disk gave %v", err)
	}
	if _, err := n.store.OpenLog(old.TopicPartition, old.TopicID, defaults.Topic(nil)); err != nil {
		t.Errorf("an old log on a full disk gave %v", err)
	}
}
