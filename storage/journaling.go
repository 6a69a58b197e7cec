package storage

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/wake"
	"sazava/storage/journal"
)

const (
	// The journal takes at most 1/16 of its volume, in files of 1/256 of it, within these bounds.
	journalFileBytesMin, journalFileBytesMax = 1 << 20, 8 << 20
	journalFilesMin, journalFilesMax         = 2, 32
	// journalAgeMax bounds how long an entry stays, so that a quiet broker has nothing to replay.
	journalAgeMax = 30 * time.Second
	// retireSyncersMax is low, so that the journal's own syncs do not queue behind those of many segments.
	retireSyncersMax = 2
	// shortageWait spaces the attempts to write a journal that finds no room, as on a file system that copies on write.
	shortageWait = 50 * time.Millisecond
)

func (d *directory) newJournal() {
	total, _, _ := d.Space() // A volume that does not tell gets the full size.
	total = cmp.Or(total, math.MaxInt64)
	fileBytes := cmp.Or(d.store.options.journalFileBytes, min(max(total/256, journalFileBytesMin), journalFileBytesMax))
	d.journalFilesMax = int(min(max(total/16/fileBytes, journalFilesMin), journalFilesMax))
	d.journal = journal.New[*Log](journal.Options{
		FS: d.store.options.FS, Dir: d.Path(), FileBytes: int(fileBytes), FilesMax: d.journalFilesMax,
		Spare: func(bytes int) bool { return total == math.MaxInt64 || d.Spare(bytes) },
	})
}

// journalAllowed holds once meta.properties keeps out the release that would not replay a journal.
func (d *directory) journalAllowed() bool { return d.recordedLevel.Load() >= int32(metadata.Level2) }

// JournalStats adds up those of all directories. It never waits.
func (s *Store) JournalStats() (sum journal.Stats) {
	for _, d := range s.dirs {
		stats := d.journal.Stats()
		sum = journal.Stats{Syncs: sum.Syncs + stats.Syncs, Bytes: sum.Bytes + stats.Bytes, Bypasses: sum.Bypasses + stats.Bypasses, Size: sum.Size + stats.Size}
	}
	return sum
}

// runJournal syncs as soon as the last sync has returned. The entries that came meanwhile share the next.
func (d *directory) runJournal(ctx context.Context) {
	defer context.AfterFunc(ctx, d.journal.SyncDue.Notify)()
	for ctx.Err() == nil && d.Err() == nil {
		<-d.journal.SyncDue
		if err := d.journal.Sync(); err != nil {
			_ = d.refuse(err) // It logs a failure, and a full directory is a trouble.
			_ = wake.Sleep(ctx, shortageWait)
		}
	}
}

// retireDue says whether to retire the journal's full files, and whether the current one too. The more
// files wait, the more each sync of a segment frees, so they wait until a quarter of the journal is full.
func retireDue(backlog journal.Backlog, filesMax int, roomShort bool, now time.Time) (due, all bool) {
	all = !backlog.Since.IsZero() && now.Sub(backlog.Since) >= journalAgeMax
	return all || backlog.Files >= max(filesMax/4, 1) || roomShort && backlog.Files > 0, all
}

func (d *directory) tendJournal() {
	if d.Err() != nil {
		return
	}
	backlog := d.journal.Backlog()
	roomShort := backlog.Files > 0 && !d.Spare(journalFileBytesMax)
	if due, all := retireDue(backlog, d.journalFilesMax, roomShort, time.Now()); due {
		err := d.retireJournal(all)
		if all || roomShort {
			err = cmp.Or(err, d.journal.Shrink(1))
		}
		d.report(err, "free room in the journal")
	}
}

// retireJournal syncs the segments that the journal's full files cover, or all its files, and frees those.
func (d *directory) retireJournal(all bool) (err error) {
	d.retiring.Lock()
	defer d.retiring.Unlock()
	// A void needs a file that takes entries. With no room for another, the current one is sealed only if it can be freed.
	if all && !d.Spare(journalFileBytesMax) {
		covered := d.logs(func(e entry) bool { return e.configured && d.journal.Covers(&e.log.member, math.MaxInt64) })
		if err := d.syncLogs(covered, retireSyncersMax); err != nil {
			return err
		}
	}
	if all {
		err = d.journal.Seal()
	}
	var unsynced error
	if err == nil {
		err = d.journal.Retire(func(logs []*Log) error {
			for _, log := range logs {
				log.awaitWriter() // An append makes its entry before the log's end moves, and Sync goes by that end.
			}
			unsynced = d.syncLogs(logs, retireSyncersMax)
			return unsynced
		})
	}
	if err != nil && unsynced == nil { // A log has dealt with its own error.
		return d.refuse(err)
	}
	return err
}

// emptyJournal leaves no file. Every log must be synced or closed, and none written meanwhile.
func (d *directory) emptyJournal() error {
	if err := d.retireJournal(true); err != nil {
		return err
	}
	return d.journal.Shrink(0)
}

// syncLogs passes over the logs that were deleted. One that has failed still needs its entries.
func (d *directory) syncLogs(logs []*Log, syncersMax int) error {
	if d.volume != nil && len(logs) > aloneMax {
		var begun []volumeSync
		logs = slices.DeleteFunc(logs, func(log *Log) bool {
			v, ok := log.beginVolumeSync()
			if ok = ok && d.volume.Holds(log.Folder()); ok {
				begun = append(begun, v)
			}
			return ok
		})
		if err := d.volume.Sync(); err != nil {
			return d.refuse(err)
		}
		for _, v := range begun {
			if !v.finish() {
				logs = append(logs, v.log)
			}
		}
	}
	err := tryEach(logs, syncersMax, func(log *Log) error {
		if err := log.Sync(); !errors.Is(err, ErrClosed) {
			return err
		}
		return nil
	})
	return cmp.Or(d.Err(), err)
}

// voidDeleted keeps a replay from bringing back a log that is closed.
func (d *directory) voidDeleted(log *Log) error {
	err := d.journal.Void(&log.member, math.MaxInt64)
	if errors.Is(err, journal.ErrNoRoom) {
		return d.retireJournal(true)
	} else if err != nil {
		return d.refuse(err)
	}
	return nil
}
