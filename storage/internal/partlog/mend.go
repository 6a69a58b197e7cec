package partlog

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"sazava/internal/logtypes"
)

// Mend sets aside a damaged segment and all later ones, and loads the log from
// its files, as a start would. The log has then LostRecords. After
// ErrNeedsMending, call it again. A log that had stopped by itself is only
// loaded, since nobody has said that there is another copy.
func (l *Log) Mend() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	l.damage.givenUp = l.damage.givenUp || l.err == nil
	l.mu.Unlock()
	if err := l.stop(logtypes.ErrNeedsMending); !errors.Is(err, logtypes.ErrNeedsMending) {
		return err
	}
	l.MarkLost()
	for i := range l.segments {
		l.segments[i].Retire()
	}
	err := l.setDamagedAside()
	if err == nil {
		err = l.reload()
	}
	switch {
	case IsShortage(err):
		return errors.Join(logtypes.ErrNeedsMending, err)
	case isDamage(err): // not even recovery can read it
		return l.stop(errors.Join(logtypes.ErrFailed, err))
	case err != nil:
		return l.fail(err)
	}
	return nil
}

// setDamagedAside only renames, so it takes no space.
func (l *Log) setDamagedAside() error {
	l.mu.Lock()
	first := l.firstDamagedLocked()
	if first >= 0 && !l.damage.givenUp {
		l.damage.suspect, l.damage.suspected = l.segments[first].Base, true // loading forgets the damage
		first = -1
	}
	if first >= 0 && l.highWatermark > l.damage.aside.committed {
		l.damage.aside.committed, l.damage.aside.epochs = l.highWatermark, l.epochs
	}
	l.mu.Unlock()
	if first < 0 {
		return nil
	}
	// The checkpoint is written even if an earlier attempt has moved the marks.
	if err := errors.Join(l.rewindMarks(l.segments[first].Base), l.env.CheckpointNow()); err != nil {
		return err
	}
	ending := damagedEnding()
	for _, s := range slices.Backward(l.segments[first:]) { // the newest first, so that a crash leaves no hole
		if err := l.fs().Rename(s.Data.Path(), s.Data.Path()+ending); err == nil {
			l.mu.Lock()
			l.damage.aside.add(asideFile{s.Base, s.Next, ending})
			l.mu.Unlock()
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := l.fs().SyncDir(l.dir); err != nil {
			return err
		}
	}
	return nil
}

// reload needs syncing and writing held.
func (l *Log) reload() error {
	if err := l.env.CheckpointNow(); err != nil {
		return err
	}
	env, offsets := *l.env, l.Offsets()
	env.SyncSoon = func(*Log) {}
	checkpoint := Checkpoint{RecoveryPoint: offsets.Synced, HighWatermark: offsets.HighWatermark, Start: offsets.Start}
	loaded, err := Open(&env, l.dir, l.config.Load(), checkpoint, time.Now(), l.unsynced.files...)
	if err != nil {
		return err
	}
	l.sealedSyncedBelow, l.storedEpochs = loaded.sealedSyncedBelow, loaded.storedEpochs
	l.firstTimestamp, l.snapshots = loaded.firstTimestamp, loaded.snapshots

	l.mu.Lock()
	l.segments, l.epochs, l.producers, l.marks = loaded.segments, loaded.epochs, loaded.producers, recentMarks{}
	l.start, l.highWatermark, l.synced, l.unsynced = loaded.start, loaded.highWatermark, loaded.synced, loaded.unsynced
	l.compaction.progress, l.damage.files = loaded.compaction.progress, nil
	l.generation += 2
	l.mu.Unlock()
	// A recovery point above the cut would vouch for whatever is appended next.
	if err := l.env.CheckpointNow(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(l.err, logtypes.ErrNeedsMending) {
		l.err, l.damage.givenUp = nil, false
	}
	l.env.VerifySoon()
	l.env.SyncSoon(l)
	return l.err
}
