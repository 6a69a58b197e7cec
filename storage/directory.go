package storage

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/wake"
	"sazava/storage/internal/logdir"
	"sazava/storage/journal"
	"sazava/storage/vfs"
)

// A directory is a log directory with its logs.
type directory struct {
	*logdir.Dir
	store           *Store
	logger          zerolog.Logger
	env             Env
	journal         *journal.Journal[*Log]
	journalFilesMax int
	// retiring is taken before any Log's lock.
	retiring sync.Mutex
	// volume is nil where logs can only be synced one by one.
	volume vfs.Volume
	// stopNote is what the last clean stop wrote, or "".
	stopNote string
	// checkpointLost says that nothing is known of how far the logs were synced.
	checkpointLost bool
	// unopened says that the directory had failed before its logs were known.
	unopened bool

	failing, syncDue, checkpointDue, removalDue, verifyDue, seenDue wake.Signal
	// These can be read while meta.properties is being written.
	recordedRevision atomic.Int64
	recordedLevel    atomic.Int32

	// checkpointing is taken before mu, and after a Log's append lock.
	checkpointing sync.Mutex
	checkpointed  map[metadata.TopicPartition]logdir.Checkpoint
	spared        spareStarts

	mu      sync.Mutex
	entries map[metadata.TopicPartition]entry
	// owners says whose each folder is, by its name in lower case. It is empty on a disk that tells case.
	owners map[metadata.TopicPartition]metadata.TopicPartition

	// queueing is taken under a Log's locks, and mu outside them.
	queueing sync.Mutex
	toSync   map[*Log]struct{}
}

// An entry is a log that is in the directory, or should be.
type entry struct {
	id metadata.TopicID
	// log is nil until it is loaded or made. Until then, marks stands for it in checkpoints.
	log       *Log
	marks     logdir.Marks
	hasFolder bool
	// unlabelled is a folder whose topic id only the checkpoint knows.
	unlabelled bool
	// listed is the checkpoint's line, if that names another topic id than the folder.
	listed logdir.Checkpoint
	// configured is set once the log has its topic's settings. The defaults might delete what those keep.
	configured bool
}

func anyLog(entry) bool          { return true }
func configuredLog(e entry) bool { return e.configured }

// hasVanished reports whether records were stored in a folder that is gone.
func (e entry) hasVanished() bool {
	return !e.hasFolder && max(e.marks.HighWatermark, e.marks.RecoveryPoint) > 0
}

func (d *directory) entry(tp metadata.TopicPartition) (entry, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	e, ok := d.entries[tp]
	return e, ok
}

func (d *directory) put(tp metadata.TopicPartition, e entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.entries[tp] = e
}

func (d *directory) count() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.entries)
}

func (d *directory) logs(wanted func(entry) bool) []*Log {
	d.mu.Lock()
	defer d.mu.Unlock()
	logs := make([]*Log, 0, len(d.entries))
	for _, e := range d.entries {
		if e.log != nil && wanted(e) {
			logs = append(logs, e.log)
		}
	}
	return logs
}

func (d *directory) stored() []StoredLog {
	d.mu.Lock()
	defer d.mu.Unlock()
	logs := make([]StoredLog, 0, len(d.entries))
	for tp, e := range d.entries {
		stored := StoredLog{TopicPartition: tp, TopicID: e.id}
		if e.log != nil {
			stored.Size = e.log.Size()
		}
		logs = append(logs, stored)
	}
	slices.SortFunc(logs, func(a, b StoredLog) int { return a.Compare(b.TopicPartition) })
	return logs
}

// open returns the log of an entry, making it if it has no folder.
func (d *directory) open(tp metadata.TopicPartition, config *settings.Topic) (*Log, error) {
	if err := d.Err(); err != nil {
		return nil, err
	}
	e, _ := d.entry(tp)
	if e.log == nil {
		if err := d.takeName(tp); err != nil {
			return nil, err
		}
		log, err := d.create(tp, e, config)
		if err != nil {
			return nil, d.refuse(err)
		}
		e.log, e.hasFolder = log, true
	}
	if !e.configured {
		e.log.member = journal.Member[*Log]{Log: e.log, Key: journal.Key{TopicID: e.id, Partition: tp.Partition}, Topic: tp.Topic}
	}
	e.log.Configure(config)
	e.configured = true
	d.put(tp, e)
	if err := d.Err(); err != nil { // the failure may have been spread before the log was entered
		e.log.Fail(err)
		return nil, err
	}
	return e.log, nil
}

// relabel mends a folder's topic id when the checkpoint and the metadata agree on another.
func (d *directory) relabel(tp metadata.TopicPartition, id metadata.TopicID) error {
	e, _ := d.entry(tp)
	if e.log == nil || e.id == id || e.listed.TopicID != id || d.Err() != nil {
		return nil
	}
	d.logger.Warn().Stringer("partition", tp).Msg("mending a damaged topic id")
	if err := d.Relabel(tp, id); err != nil {
		return d.refuse(err)
	}
	if e.log.Offsets().End < e.listed.RecoveryPoint {
		e.log.MarkLost()
	}
	e.log.SetHighWatermark(e.listed.HighWatermark)
	d.report(e.log.AdvanceStart(e.listed.Start), "restore a log's start")
	e.id, e.listed = id, logdir.Checkpoint{}
	d.put(tp, e)
	return nil
}

func (d *directory) create(tp metadata.TopicPartition, e entry, config *settings.Topic) (*Log, error) {
	if kept, err := d.KeepAside(tp); err != nil {
		return nil, err
	} else if kept != "" {
		d.logger.Warn().Stringer("partition", tp).Str("movedTo", kept).
			Msg("a folder of no known topic was in a new log's way; remove it if it is not needed")
	}
	d.put(tp, entry{id: e.id})
	if err := d.dropOldCheckpoint(tp, e.id); err != nil {
		return nil, err
	}
	var log *Log
	err := d.MakeFolder(tp, e.id)
	if err == nil {
		log, err = createLog(&d.env, d.Folder(tp), config, d.Label(tp))
	}
	if err != nil {
		d.put(tp, e)
		return nil, errors.Join(err, d.store.options.FS.RemoveAll(d.Folder(tp)))
	}
	if e.hasVanished() {
		d.logger.Error().Stringer("partition", tp).Int64("highWatermark", e.marks.HighWatermark).
			Msg("a log's folder has vanished; it starts empty, and only another replica can bring its records back")
		log.MarkLost()
	}
	return log, nil
}

func (d *directory) delete(tp metadata.TopicPartition) error {
	e, ok := d.entry(tp)
	if !ok {
		return nil
	}
	if e.log != nil {
		e.log.Abandon()
		if err := d.voidDeleted(e.log); err != nil {
			return err
		}
		path, err := d.SetAside(tp)
		if IsShortage(err) { // a new name may take space
			path, err = "", d.Remove(tp)
		}
		if err != nil {
			return d.refuse(err)
		}
		if path != "" {
			d.discard([]string{path}, e.log.DeleteDelay())
		}
	}
	d.forget(tp)
	return nil
}

func (d *directory) forget(tp metadata.TopicPartition) {
	d.freeName(tp)
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.entries, tp)
}

func (d *directory) discard(paths []string, delay time.Duration) {
	for _, path := range paths {
		d.Discard(path, time.Now().Add(delay))
	}
	if delay == 0 {
		d.removalDue.Notify()
	}
}

// fail may be called under a Log's locks, so a worker tells the other logs.
func (d *directory) fail(cause error) {
	if d.Fail(cause) {
		d.logger.Error().Err(cause).Msg("a log directory has failed; its replicas are offline until the broker is restarted")
		d.failing.Notify()
	}
}

// refuse is for an error of a step that can be tried again: only a shortage passes.
func (d *directory) refuse(cause error) error {
	if IsShortage(cause) {
		d.Refused(cause)
		return fmt.Errorf("%w: %w", vfs.ErrDiskFull, cause)
	}
	d.fail(cause)
	return d.Err()
}
