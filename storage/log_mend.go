package storage

import (
	"errors"
	"time"

	"sazava/storage/vfs"
)

// Mend loads a log that has stopped with ErrNeedsMending from its files, as a start
// would. The log has then LostRecords. After ErrNeedsMending, call it again.
func (l *Log) Mend() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.stop(ErrNeedsMending); !errors.Is(err, ErrNeedsMending) {
		return err
	}
	l.MarkLost()
	err := l.active().Data.Flush()
	if err == nil {
		for i := range l.segments {
			l.segments[i].Retire()
		}
		err = l.reload()
	}
	switch {
	case IsShortage(err):
		return errors.Join(ErrNeedsMending, err)
	case isDamage(err): // not even recovery can read it
		return l.stop(errors.Join(vfs.ErrFailed, err))
	case err != nil:
		return l.fail(err)
	}
	return nil
}

// reload needs syncing and writing held.
func (l *Log) reload() error {
	if err := l.env.CheckpointNow(); err != nil {
		return err
	}
	env, marks := *l.env, l.checkpointMarks()
	env.SyncSoon = func(*Log) {}
	checkpoint := Checkpoint{RecoveryPoint: marks.RecoveryPoint, HighWatermark: marks.HighWatermark, Start: marks.Start}
	loaded, err := openLog(&env, l.dir, l.config.Load(), checkpoint, time.Now(), l.unsynced.files...)
	if err != nil {
		return err
	}
	l.sealedSyncedBelow, l.storedEpochs = loaded.sealedSyncedBelow, loaded.storedEpochs
	l.firstTimestamp, l.snapshots, l.prefix = loaded.firstTimestamp, loaded.snapshots, loaded.prefix

	l.mu.Lock()
	l.segments, l.epochs, l.producers, l.marks = loaded.segments, loaded.epochs, loaded.producers, recentMarks{}
	l.start, l.highWatermark, l.synced, l.unsynced = loaded.start, loaded.highWatermark, loaded.synced, loaded.unsynced
	l.compaction.progress, l.damage = loaded.compaction.progress, loaded.damage
	l.durability = durability{bypassedTo: l.active().Next, recovered: true, onSynced: l.durability.onSynced}
	l.generation += 2
	l.mu.Unlock()
	// A recovery point above the cut would vouch for whatever is appended next.
	if err := l.env.CheckpointNow(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(l.err, ErrNeedsMending) {
		l.err = nil
	}
	l.env.SyncSoon(l)
	return l.err
}
