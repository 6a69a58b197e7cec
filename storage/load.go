package storage

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"sazava/internal/metadata"
	"sazava/internal/wake"
	"sazava/storage/internal/logdir"
)

const (
	// loadersMax is how many logs of one directory recover at once.
	loadersMax   = 8
	repairAdvice = "repair it, or take it out of log.dirs"
)

func (s *Store) openDirectory(path string) (*directory, error) {
	dir, err := logdir.Open(s.options.FS, path, s.options.NodeID)
	if err != nil {
		return nil, err
	}
	d := &directory{
		Dir: dir, store: s, logger: s.options.Logger.With().Str("directory", path).Logger(),
		failing: wake.NewSignal(), syncDue: wake.NewSignal(), checkpointDue: wake.NewSignal(), removalDue: wake.NewSignal(),
		verifyDue: wake.NewSignal(), seenDue: wake.NewSignal(),
		checkpointed: make(map[metadata.TopicPartition]logdir.Checkpoint),
		entries:      make(map[metadata.TopicPartition]entry),
		toSync:       make(map[*Log]struct{}),
	}
	d.newJournal()
	d.recordedLevel.Store(int32(dir.Meta().Level))
	d.env = Env{
		Journal: d.journal, JournalAllowed: d.journalAllowed,
		Path: path, VerifySoon: d.verifyDue.Notify,
		Files: s.files, Logger: s.options.Logger, Fail: d.fail, SyncSoon: d.syncSoon,
		Reserve: d.Reserve, Spare: d.Spare, Refused: d.Refused, Full: d.Full,
		CheckpointSoon: d.checkpointDue.Notify, CheckpointNow: d.checkpoint, StoreStart: d.storeStart, Discard: d.discard,
	}
	return d, nil
}

func (d *directory) surveyOrFail() error {
	if d.Err() == nil {
		if err := d.survey(); logdir.IsFault(err) {
			d.Fail(fmt.Errorf("%w: %s", err, repairAdvice))
		} else if err != nil {
			return fmt.Errorf("log directory %q: %w: %s", d.Path(), err, repairAdvice)
		}
	}
	d.unopened = d.Err() != nil
	if d.unopened {
		d.stopNote = ""
		clear(d.entries)
	}
	return nil
}

func (d *directory) checkCluster(clusterID, storeID string) error {
	meta := d.Meta()
	if meta.ClusterID == "" || meta.ClusterID == clusterID && meta.StoreID == storeID {
		return nil
	}
	return fmt.Errorf("log directory %q belongs to cluster %q (store %s), not to %q (store %s): take it out of log.dirs, or start it with its own cluster's metadata",
		d.Path(), meta.ClusterID, meta.StoreID, clusterID, storeID)
}

// survey learns which logs the directory has and should have, and writes nothing.
func (d *directory) survey() (err error) {
	if d.stopNote, err = d.CleanStop(); err != nil {
		return err
	}
	checkpoints, err := d.readCheckpoints()
	if err != nil {
		return err
	}
	for _, c := range checkpoints {
		d.checkpointed[c.TopicPartition] = c
		d.entries[c.TopicPartition] = entry{id: c.TopicID, marks: c.Marks}
	}
	folders, err := d.Folders()
	for _, tp := range folders {
		if err == nil {
			err = d.surveyFolder(tp)
		}
	}
	return err
}

func (d *directory) surveyFolder(tp metadata.TopicPartition) error {
	e, listed := d.entries[tp]
	id, labelled, err := d.TopicID(tp)
	switch {
	case err != nil:
		return err
	case !labelled && !listed:
		d.logger.Warn().Stringer("folder", tp).Msg("leaving alone a folder that is named like a partition but has no topic id")
		return nil
	case labelled && id != e.id:
		e = entry{id: id, listed: d.checkpointed[tp]}
	}
	e.hasFolder, e.unlabelled = true, !labelled
	d.entries[tp] = e
	return d.takeName(tp)
}

// load opens every log that has a folder, and recovers those that no clean stop vouches for.
func (d *directory) load() {
	if err := d.DiscardLeftovers(); err != nil {
		d.fail(err)
	}
	started, vouched := time.Now(), maps.Clone(d.checkpointed)
	inParallel(slices.Collect(maps.Keys(d.entries)), loadersMax, func(tp metadata.TopicPartition) {
		e, _ := d.entry(tp)
		if !e.hasFolder || d.Err() != nil {
			return
		}
		log, err := d.loadLog(tp, e, d.stopNote != "" && vouched[tp].TopicID == e.id)
		if err != nil {
			d.fail(fmt.Errorf("load %s: %w", tp, err))
			return
		}
		e.log = log
		d.put(tp, e)
	})
	if d.Err() == nil {
		if err := d.Spend(d.syncLoaded); err != nil {
			d.fail(err)
		}
	}
	// A recovery point above a log that was cut would vouch for whatever is appended next.
	if err := d.checkpoint(); err != nil {
		d.fail(err)
	}
	if count := d.count(); count > 0 && d.stopNote == "" && d.Err() == nil {
		d.logger.Info().Int("logs", count).Dur("took", time.Since(started)).Msg("recovered from an unclean stop")
	}
}

func (d *directory) loadLog(tp metadata.TopicPartition, e entry, clean bool) (*Log, error) {
	if e.unlabelled {
		if err := d.MakeFolder(tp, e.id); err != nil {
			return nil, err
		}
	}
	checkpoint := Checkpoint{
		Start: e.marks.Start, HighWatermark: e.marks.HighWatermark, RecoveryPoint: e.marks.RecoveryPoint,
		Clean: clean, Doubtful: d.checkpointLost,
	}
	return openLog(&d.env, d.Folder(tp), d.store.options.Settings().Topic(nil), checkpoint, time.Now(), d.Label(tp))
}

func inParallel[T any](items []T, limit int, do func(T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { do(item); return nil })
	}
	_ = group.Wait() // none fails
}
