package storage

import (
	"errors"
	"maps"
	"slices"

	"sazava/internal/metadata"
	"sazava/storage/internal/logdir"
)

const (
	// incompleteNote is left by a clean stop of logs that may lack records. It spares
	// them recovery, and matches no directory id, so the cluster does not count on them.
	incompleteNote = "incomplete"
)

// checkpoint durably stores every log's marks, unless none has moved.
func (d *directory) checkpoint() error {
	d.checkpointing.Lock()
	defer d.checkpointing.Unlock()
	if err := d.Err(); err != nil {
		return err
	}
	current := d.currentCheckpoints()
	if err := d.storeSpareStarts(startsOf(current)); err != nil {
		return err
	}
	if maps.Equal(current, d.checkpointed) {
		return nil
	}
	if err := d.WriteCheckpoints(slices.SortedFunc(maps.Values(current), byPartition)); err != nil {
		return err
	}
	d.checkpointed = current
	return nil
}

func byPartition(a, b logdir.Checkpoint) int { return a.Compare(b.TopicPartition) }

func (d *directory) currentCheckpoints() map[metadata.TopicPartition]logdir.Checkpoint {
	d.mu.Lock()
	defer d.mu.Unlock()
	current := make(map[metadata.TopicPartition]logdir.Checkpoint, len(d.entries))
	for tp, e := range d.entries {
		if e.log != nil {
			e.marks = e.log.checkpointMarks()
		}
		current[tp] = logdir.Checkpoint{TopicPartition: tp, TopicID: e.id, Marks: e.marks}
	}
	return current
}

// dropOldCheckpoint keeps the marks of a replica that was deleted or lost from vouching for its successor.
func (d *directory) dropOldCheckpoint(tp metadata.TopicPartition, id metadata.TopicID) error {
	d.checkpointing.Lock()
	old := d.checkpointed[tp]
	d.checkpointing.Unlock()
	if old.TopicID != id || old.Marks == (logdir.Marks{}) {
		return nil
	}
	return d.checkpoint()
}

// storeStart lets one checkpoint serve all the logs whose starts a request has moved.
func (d *directory) storeStart(tp metadata.TopicPartition, start int64) error {
	d.checkpointing.Lock()
	stored := d.checkpointed[tp]
	d.checkpointing.Unlock()
	if e, _ := d.entry(tp); stored.TopicID == e.id && stored.Start >= start {
		return nil
	}
	if err := d.checkpoint(); err != nil {
		return d.refuse(err)
	}
	return nil
}

// stopCleanly closes the logs, and writes the marker last.
func (d *directory) stopCleanly() error {
	d.MakeRoom()
	d.recordSeen()
	if err := d.closeLogs(aloneMax); err != nil {
		return err
	}
	if err := errors.Join(d.emptyJournal(), d.checkpoint()); err != nil {
		return err
	}
	if d.lacksRecords() {
		return d.MarkCleanStop(incompleteNote)
	}
	return d.MarkCleanStop(d.store.identity.DirectoryID)
}

// lacksRecords reports a possible loss that the cluster has not learned of yet.
func (d *directory) lacksRecords() bool {
	if !d.store.identity.CleanStop && !d.store.admitted.Load() {
		return true
	}
	return len(d.logs(func(e entry) bool { return e.log.LostRecords() })) > 0
}
