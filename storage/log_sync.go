package storage

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"sazava/storage/epochs"
	"sazava/storage/internal/segment"
	"sazava/storage/vfs"
)

// unsynced is what, besides batches, a power cut could still undo.
type unsynced struct {
	// files were written whole, and dir has new names.
	files []string
	dir   bool
	// folder is set until the log's own name is durable.
	folder bool
	// since is when the oldest unsynced batch was appended.
	since time.Time
}

// A syncJob is the work that makes the log durable up to the end of its last segment.
type syncJob struct {
	segments []segment.Segment
	unsynced unsynced
	epochs   epochs.History
	closing  bool
}

// Sync makes every batch appended so far durable in its segment. Callers that wait together share one fsync.
func (l *Log) Sync() error {
	wanted := l.Offsets().End
	l.syncing.Lock()
	defer l.syncing.Unlock()
	return l.sync(wanted, false)
}

// sync makes the log durable up to wanted, and its sealed segments whole. The caller holds syncing.
func (l *Log) sync(wanted int64, closing bool) error {
	job, err := l.planSync(wanted, closing)
	if job == nil {
		return err
	}
	if err = l.syncSegments(job); err == nil {
		err = l.syncMetadata(job)
	}
	l.finishSync(job, err == nil)
	if err != nil {
		return l.refuse(err) // a failed fsync is never retried: the second would succeed over the lost pages
	}
	return nil
}

// planSync returns nil if there is nothing to do.
func (l *Log) planSync(wanted int64, closing bool) (*syncJob, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := len(l.segments) - 1
	for first > 0 && l.segments[first-1].Base >= l.sealedSyncedBelow {
		first--
	}
	if l.err != nil || l.synced >= wanted && first == len(l.segments)-1 && !closing && !l.durability.recovered {
		return nil, l.err
	}
	job := &syncJob{
		segments: slices.Clone(l.segments[first:]), unsynced: l.unsynced, epochs: l.epochs.Before(l.active().Next), closing: closing,
	}
	l.unsynced = unsynced{}
	return job, nil
}

func (l *Log) finishSync(job *syncJob, done bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if active := &job.segments[len(job.segments)-1]; done {
		l.sealedSyncedBelow, l.synced = active.Base, max(l.synced, active.Next)
		l.durability.recovered = false
		l.durability.advance(l.synced)
		return
	}
	l.unsynced = unsynced{
		files: append(job.unsynced.files, l.unsynced.files...), dir: true, folder: job.unsynced.folder,
		since: cmp.Or(job.unsynced.since, l.unsynced.since),
	}
}

// syncSegments leaves out the active segment's indexes, which recovery rebuilds, unless the log is closing.
func (l *Log) syncSegments(job *syncJob) error {
	last := len(job.segments) - 1
	for i := range job.segments[:last] {
		if err := job.segments[i].Sync(); err != nil {
			return err
		}
	}
	switch {
	case !job.closing:
		return job.segments[last].Data.Sync()
	case job.unsynced.dir || !job.unsynced.since.IsZero():
		return job.segments[last].Sync()
	}
	return nil
}

func (l *Log) syncMetadata(job *syncJob) (err error) {
	for _, path := range job.unsynced.files {
		if err := vfs.SyncFile(l.fs(), path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// The epoch file is due only when recovery will no longer read the batches that it describes.
	if (job.closing || len(job.segments) > 1) && !slices.Equal(job.epochs, l.storedEpochs) {
		if err = vfs.ReplaceFile(l.fs(), l.path(epochsFile), job.epochs.Encode()); err == nil {
			l.storedEpochs = job.epochs
		}
	} else if job.unsynced.dir {
		err = l.fs().SyncDir(l.dir)
	}
	if err == nil && job.unsynced.folder {
		err = l.fs().SyncDir(filepath.Dir(l.dir))
	}
	return err
}

// overdueLocked reports whether a batch has waited flush.ms for its fsync.
func (l *Log) overdueLocked(now time.Time) bool {
	return l.synced < l.durability.bypassedTo && !l.unsynced.since.IsZero() && now.Sub(l.unsynced.since).Milliseconds() >= l.config.Load().FlushMs
}

// Tend does what appends and reads put off: it writes waiting batches and index entries,
// syncs once flush.ms has passed, and tells of damage.
func (l *Log) Tend(now time.Time) error {
	l.mu.Lock()
	overdue, untold, pending := l.overdueLocked(now), l.untold, l.active().NeedsTending()
	l.untold = false
	l.mu.Unlock()
	if untold {
		l.notify()
	}
	if overdue {
		l.env.SyncSoon(l)
	}
	l.age(now)
	if !pending { // Most logs are idle, and all are tended twice a second.
		return l.Err()
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.changeActive((*segment.Segment).Tend)
}

// changeActive runs a step that can be tried again on the active segment. The caller holds writing.
func (l *Log) changeActive(step func(*segment.Segment) error) error {
	if err := l.Err(); err != nil {
		return err
	}
	active := *l.active()
	if err := step(&active); err != nil {
		return l.refuse(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	*l.active() = active
	return nil
}

// Close leaves the files such that Open need not read the batches.
func (l *Log) Close() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	defer l.retire()
	return l.makeWhole()
}

// closeToMove is Close that also leaves the journal. After an error the log is still open, and has lost nothing.
func (l *Log) closeToMove() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	err := l.makeWhole()
	if err == nil {
		err = l.leaveJournal()
	}
	if err == nil {
		l.retire()
	}
	return err
}

// makeWhole needs syncing and writing held.
func (l *Log) makeWhole() error {
	end, err := l.writeClosingFiles()
	if err != nil || end == 0 {
		return err // a log that is empty is made again if it is lost
	}
	return l.sync(end, true)
}

// writeClosingFiles completes the indexes and the producers' snapshot. The caller holds writing.
func (l *Log) writeClosingFiles() (end int64, err error) {
	end = l.active().Next
	if err := l.changeActive((*segment.Segment).Seal); err != nil || end == 0 {
		return end, err
	}
	return end, l.writeSnapshot(end)
}

// Abandon closes the log without a write, before its folder is deleted.
func (l *Log) Abandon() {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	l.retire()
}

func (l *Log) retire() {
	_ = l.stop(ErrClosed) // an earlier reason stands
	for i := range l.segments {
		l.segments[i].Retire()
	}
}
