package storage

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"sazava/internal/settings"
	"sazava/storage/epochs"
	"sazava/storage/internal/segment"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

// A Checkpoint is what was last stored of a log's Offsets. It may be far behind.
type Checkpoint struct {
	RecoveryPoint, HighWatermark, Start int64
	// Clean says that the log was closed, and not opened since.
	Clean bool
	// Doubtful has every batch checked, and all that is cut kept, whatever the offsets say.
	Doubtful bool
}

// createLog starts an empty log in a new folder. Nothing is synced until the
// first Sync, which also covers the folder and the files named in alsoSync.
func createLog(env *Env, dir string, config *settings.Topic, alsoSync ...string) (*Log, error) {
	l := &Log{
		env: env, dir: dir, producers: new(producers.State),
		segments: []segment.Segment{segment.At(env.Files, dir, 0, "")},
		unsynced: unsynced{files: alsoSync, dir: true, folder: true},
	}
	l.config.Store(config)
	return l, l.active().Create()
}

// openLog loads a log. Unless the checkpoint is clean, it checks every batch in
// the segments that reach past the recovery point, and cuts off a torn tail.
func openLog(env *Env, dir string, config *settings.Topic, checkpoint Checkpoint, now time.Time, alsoSync ...string) (*Log, error) {
	l, err := loadFiles(env, dir, config, checkpoint, now, alsoSync)
	if isDamage(err) {
		env.Logger.Warn().Err(err).Str("log", dir).Msg("checking all of a damaged log")
		checkpoint.Clean, checkpoint.Doubtful = false, true
		return loadFiles(env, dir, config, checkpoint, now, alsoSync)
	}
	return l, err
}

func loadFiles(env *Env, dir string, config *settings.Topic, checkpoint Checkpoint, now time.Time, alsoSync []string) (*Log, error) {
	l := &Log{
		env: env, dir: dir, sealedSyncedBelow: math.MaxInt64,
		start: checkpoint.Start, highWatermark: checkpoint.HighWatermark, synced: checkpoint.RecoveryPoint,
	}
	l.config.Store(config)
	if err := l.loadPrefix(); err != nil {
		return nil, err
	}
	if err := l.listFiles(); err != nil {
		return nil, err
	}
	trusted, err := l.loadSegments(checkpoint)
	if err == nil {
		err = l.active().NoteLinks()
	}
	if err == nil {
		err = l.loadDerived(trusted, now)
	}
	if err == nil {
		err = l.rewindCompaction(l.active().Next)
	}
	if err != nil {
		l.retire()
		return nil, err
	}
	l.doubtTail()
	l.damage.loadedEnd, l.durability.bypassedTo = l.active().Next, l.active().Next
	l.durability.recovered = !checkpoint.Clean
	l.damage.checked = checked{freshFrom: l.active().Next, nextFreshFrom: l.active().Next}
	if l.active().Next < checkpoint.RecoveryPoint {
		l.lostRecords = true
		env.Logger.Error().Str("log", dir).Int64("end", l.active().Next).Int64("synced", checkpoint.RecoveryPoint).
			Msg("a log has lost records that were on disk; it will refetch them if another replica has them")
	}
	if !checkpoint.Clean || l.synced < l.active().Next || l.active().Next == 0 {
		l.unsynced.files = append(l.unsynced.files, alsoSync...)
		l.unsynced.dir, l.unsynced.folder, l.unsynced.since = true, true, now
	}
	if l.sealedSyncedBelow < l.active().Base {
		env.SyncSoon(l)
	}
	return l, nil
}

// listFiles finds the segments and snapshots, and removes what waited for removal.
func (l *Log) listFiles() error {
	entries, err := l.resumeCompaction()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if base, ok := segment.ParseName(entry.Name, segment.LogSuffix); ok {
			l.segments = append(l.segments, segment.At(l.env.Files, l.dir, base, ""))
		} else if offset, ok := segment.ParseName(entry.Name, snapshotSuffix); ok {
			l.snapshots = append(l.snapshots, offset)
		} else if offset, ok := segment.ParseName(entry.Name, gapsSuffix); ok {
			l.compaction.gapsBelow = offset
		}
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name, deletedSuffix) || l.isOrphan(entry.Name) {
			err = errors.Join(err, l.fs().RemoveAll(l.path(entry.Name)))
		}
	}
	if len(l.segments) == 0 {
		l.segments = append(l.segments, segment.At(l.env.Files, l.dir, l.start, ""))
		err = errors.Join(err, l.active().Create())
	}
	return err
}

// isOrphan reports whether name is an index of a segment that a crash left half made or half deleted.
func (l *Log) isOrphan(name string) bool {
	for _, suffix := range []string{segment.IndexSuffix, segment.TimeIndexSuffix, segment.TxnIndexSuffix} {
		if base, ok := segment.ParseName(name, suffix); ok {
			_, found := slices.BinarySearchFunc(l.segments, base, func(s segment.Segment, base int64) int { return cmp.Compare(s.Base, base) })
			return !found
		}
	}
	return false
}

// loadDerived replays batches from trusted on, or from further back where a file that would spare that is damaged.
func (l *Log) loadDerived(trusted int64, now time.Time) error {
	rebuiltFrom := trusted
	for i := range l.segments {
		if err := l.segments[i].LoadAborts(); errors.Is(err, segment.ErrBadIndex) {
			trusted = min(trusted, l.segments[i].Base)
		} else if err != nil {
			return err
		}
	}
	text, err := vfs.ReadFile(l.fs(), l.path(epochsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if l.storedEpochs, err = epochs.Decode(text); err != nil || l.overstatesEpoch(l.storedEpochs.Before(trusted)) {
		trusted = min(trusted, l.segments[0].Base)
	}
	state, err := l.derive(l.segments, l.storedEpochs, trusted, rebuiltFrom, now)
	if err == nil {
		l.adopt(l.segments, state)
	}
	return err
}

// overstatesEpoch reports whether the newest epoch of a file that has no checksum is above
// that of its batch. With it the log would pass for the best of all replicas.
func (l *Log) overstatesEpoch(history epochs.History) bool {
	if len(history) == 0 {
		return false
	}
	last := history[len(history)-1]
	i := l.indexLocked(last.Start)
	if i == len(l.segments) {
		return false
	}
	// The last batch is a second witness, since it may be the first that is damaged.
	epoch, err := l.segments[i].EpochAt(last.Start)
	end := l.active().Next
	if i = l.indexLocked(end - 1); i < len(l.segments) {
		if newest, err := l.segments[i].EpochAt(end - 1); err == nil && newest >= last.Epoch {
			return false
		}
	}
	return err == nil && epoch < last.Epoch
}
