package storage

import (
	"slices"

	"sazava/storage/vfs"
)

// stagedEpochsFile is the name that vfs.ReplaceFile uses too, so at most one is ever left behind.
const stagedEpochsFile = epochsFile + ".tmp"

// A Closing is Close in steps that make no fsync, so that many logs can share
// two syncs of their volume. The order is BeginClose, a sync, Publish, a sync, End.
type Closing struct {
	log *Log
	// job is nil for an empty log.
	job    *syncJob
	staged bool
}

// Folder returns the path of the log's files.
func (l *Log) Folder() string { return l.dir }

// Changed reports whether Close has files to write or sync.
func (l *Log) Changed() bool {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	end := l.active().Next
	return end > 0 && (l.unsynced.dir || l.synced < end || !slices.Contains(l.snapshots, end))
}

// BeginClose writes all that Close does, and takes the log out of use.
func (l *Log) BeginClose() (Closing, error) {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	defer l.retire()
	c := Closing{log: l}
	end, err := l.writeClosingFiles()
	if err != nil || end == 0 {
		return c, err
	}
	if c.job, err = l.planSync(end, true); err != nil || slices.Equal(c.job.epochs, l.storedEpochs) {
		return c, err
	}
	if err := vfs.WriteFile(l.fs(), l.path(stagedEpochsFile), c.job.epochs.Encode()); err != nil {
		return c, l.refuse(err)
	}
	c.staged = true
	return c, nil
}

// Publish puts the new epoch file in place. It has no checksum, so it must be durable by now.
func (c Closing) Publish() error {
	if !c.staged {
		return nil
	}
	return c.log.fs().Rename(c.log.path(stagedEpochsFile), c.log.path(epochsFile))
}

// End notes that all of the log is durable.
func (c Closing) End() {
	if c.job != nil {
		c.log.syncing.Lock()
		defer c.log.syncing.Unlock()
		c.log.finishSync(c.job, true)
	}
}
