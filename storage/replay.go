package storage

import (
	"fmt"
	"os"
	"path/filepath"

	"sazava/internal/metadata"
	"sazava/storage/internal/logdir"
	"sazava/storage/internal/segment"
	"sazava/storage/journal"
	"sazava/storage/vfs"
)

// replayJournal writes to the segments what a crash has kept from them. It comes before any log is loaded.
func (d *directory) replayJournal() error {
	var bytes int
	passedOver := map[metadata.TopicPartition]bool{}
	err := d.journal.Replay(func(e journal.Entry) error {
		tp := metadata.TopicPartition{Topic: e.Topic, Partition: e.Partition}
		home, err := d.homeOf(tp, e.TopicID)
		if home == nil && err == nil && !passedOver[tp] {
			passedOver[tp] = true
			d.logger.Error().Stringer("partition", tp).Msg("the journal holds records of a log whose folder has gone, or is another topic's now")
		}
		if home == nil || err != nil {
			return err
		}
		bytes += len(e.Batches)
		path := filepath.Join(home.Folder(tp), segment.Name(e.Segment, segment.LogSuffix))
		return home.Spend(func() error {
			return vfs.With(d.store.options.FS, path, os.O_WRONLY|os.O_CREATE, func(file vfs.File) error {
				_, err := file.WriteAt(e.Batches, e.Position)
				return err
			})
		})
	})
	if err != nil {
		return fmt.Errorf("replay the journal: %w", err)
	}
	if bytes > 0 {
		d.logger.Info().Int("bytes", bytes).Msg("replayed the journal")
	}
	return nil
}

// homeOf returns the directory that has a log's folder, which may have been moved since the crash. It makes
// a folder that was never synced. It returns nil for one that has gone, with records that the journal lacks.
func (d *directory) homeOf(tp metadata.TopicPartition, id metadata.TopicID) (*directory, error) {
	for _, other := range d.store.dirs {
		if e, _ := other.entry(tp); e.hasFolder && (e.id == id || e.listed.TopicID == id) {
			if err := other.Err(); err != nil {
				return nil, err
			}
			return other, nil
		}
	}
	e, _ := d.entry(tp)
	// A folder with no label is this log's, whatever the checkpoint says: a deleted log's entries are void.
	if e.hasFolder && !e.unlabelled || e.id == id && e.marks.RecoveryPoint > 0 || logdir.CheckName(tp) != nil {
		return nil, nil
	}
	if err := d.takeName(tp); err != nil {
		return nil, err
	}
	if e.id != id {
		e = entry{id: id}
	}
	// The checkpoint of a directory that had the replica before may still list it.
	for _, other := range d.store.dirs {
		if twin, ok := other.entry(tp); ok && other != d && twin.id == id {
			other.forget(tp)
		}
	}
	e.hasFolder = true
	d.put(tp, e)
	return d, d.Spend(func() error { return d.MakeFolder(tp, id) })
}

// syncLoaded makes durable what recovery has found, which after kill -9 or a replay is only in the page cache.
func (d *directory) syncLoaded() error {
	return d.syncLogs(d.logs(func(e entry) bool {
		offsets := e.log.Offsets()
		return offsets.Synced < offsets.End || e.log.recovered()
	}), closersMax)
}
