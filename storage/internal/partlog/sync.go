package partlog

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"sazava/internal/logtypes"
	"sazava/internal/vfs"
	"sazava/storage/internal/epochs"
	"sazava/storage/internal/segment"
)

// unsynced is what, besides batches, a power cut could still undo.
type unsynced struct {
	// files were written whole, and dir has new names.
	files []string
	dir   bool
	// folder is set until the log's own name is durable.
	folder bool
	epochs bool
	// since is when the oldest unsynced batch was appended.
	since time.Time
}

// A syncJob is the work that makes the log durable up to end.
type syncJob struct {
	end      int64
	segments []segment.Segment
	unsynced unsynced
	epochs   epochs.History
}

// Sync makes every batch appended so far durable. Callers that wait together share one fsync.
func (l *Log) Sync() error {
	wanted := l.Offsets().End
	l.syncing.Lock()
	defer l.syncing.Unlock()
	if job, err := l.planSync(wanted, false); err != nil || job == nil {
		return err
	} else if err := l.runSync(job, false); err != nil {
		return l.fail(err) // never retried: a second fsync would succeed over the lost pages
	}
	return nil
}

// planSync returns nil if the log is durable up to wanted. The epoch file is
// due only when recovery will no longer read the batches that it describes.
func (l *Log) planSync(wanted int64, closing bool) (*syncJob, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := slices.IndexFunc(l.segments, func(s segment.Segment) bool { return s.Base >= l.sealedSyncedBelow })
	if first < 0 {
		first = len(l.segments) - 1
	}
	rolled := first < len(l.segments)-1
	if l.err != nil || l.synced >= wanted && !rolled && !closing {
		return nil, l.err
	}
	job := &syncJob{end: l.active().Next, segments: slices.Clone(l.segments[first:]), unsynced: l.unsynced, epochs: l.epochs}
	job.unsynced.epochs = l.unsynced.epochs && (rolled || closing || l.unsynced.dir)
	l.unsynced = unsynced{epochs: l.unsynced.epochs && !job.unsynced.epochs}
	return job, nil
}

func (l *Log) runSync(job *syncJob, closing bool) error {
	active := &job.segments[len(job.segments)-1]
	for i := range job.segments {
		s, err := &job.segments[i], error(nil)
		switch {
		case s != active || closing && (job.unsynced.dir || !job.unsynced.since.IsZero()) && s.Size > 0:
			err = s.Sync()
		case !closing:
			err = s.Data.Sync()
		}
		if err != nil {
			return err
		}
	}
	if err := l.syncMetadata(job); err != nil {
		return err
	}
	l.sealedSyncedBelow = active.Base
	l.mu.Lock()
	defer l.mu.Unlock()
	l.synced = max(l.synced, job.end)
	return nil
}

func (l *Log) syncMetadata(job *syncJob) (err error) {
	for _, path := range job.unsynced.files {
		if err := vfs.SyncFile(l.fs(), path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if job.unsynced.epochs {
		err = vfs.ReplaceFile(l.fs(), l.path(epochsFile), job.epochs.Encode())
	} else if job.unsynced.dir {
		err = l.fs().SyncDir(l.dir)
	}
	if err == nil && job.unsynced.folder {
		err = l.fs().SyncDir(filepath.Dir(l.dir))
	}
	return err
}

// Tend does what appends put off: it writes waiting index entries, and syncs once flush.ms has passed.
func (l *Log) Tend(now time.Time) error {
	l.mu.Lock()
	since := l.unsynced.since
	l.mu.Unlock()
	if !since.IsZero() && now.Sub(since).Milliseconds() >= l.config.Load().FlushMs {
		l.env.SyncSoon(l)
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	return l.changeActive((*segment.Segment).FlushIndexes)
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
	if err := l.changeActive((*segment.Segment).Seal); err != nil {
		return err
	}
	if end := l.active().Next; end > 0 && !slices.Contains(l.snapshots, end) {
		if err := l.writeSnapshot(end); err != nil {
			return err
		}
	}
	job, err := l.planSync(l.active().Next, true)
	if err != nil {
		return err
	}
	return l.runSync(job, true)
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
	_ = l.stop(logtypes.ErrClosed) // an earlier reason stands
	for i := range l.segments {
		l.segments[i].Retire()
	}
}
