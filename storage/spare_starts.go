package storage

import (
	"errors"
	"slices"

	"sazava/internal/metadata"
	"sazava/protocol/records"
	"sazava/storage/internal/logdir"
)

// spareStarts is what the directory's second copy of the log starts holds.
type spareStarts struct {
	starts     []logdir.Checkpoint
	unreadable bool
}

// startsOf returns what is known of the trimmed logs if only their starts are.
func startsOf(checkpoints map[metadata.TopicPartition]logdir.Checkpoint) (starts []logdir.Checkpoint) {
	for _, c := range checkpoints {
		if c.Start > 0 {
			c.Marks = logdir.Marks{Start: c.Start, HighWatermark: c.Start}
			starts = append(starts, c)
		}
	}
	slices.SortFunc(starts, byPartition)
	return starts
}

// storeSpareStarts waits for Level2. A release of Level1 could lower a start and leave the copy as it was, which would then hide live records.
func (d *directory) storeSpareStarts(starts []logdir.Checkpoint) error {
	if d.recordedLevel.Load() < int32(metadata.Level2) || !d.spared.unreadable && slices.Equal(starts, d.spared.starts) {
		return nil
	}
	if err := d.WriteStarts(starts); err != nil {
		return err
	}
	d.spared = spareStarts{starts: starts}
	return nil
}

// readCheckpoints falls back on the spare starts, so that damage brings no deleted record back.
func (d *directory) readCheckpoints() ([]logdir.Checkpoint, error) {
	starts, err := d.ReadStarts()
	if d.spared = (spareStarts{starts, err != nil}); err != nil {
		d.logger.Warn().Err(err).Msg("cannot read the second copy of the log starts, which is written anew")
	}
	checkpoints, err := d.ReadCheckpoints()
	if errors.Is(err, records.ErrCorrupt) || err == nil && len(checkpoints) == 0 && len(starts) > 0 {
		d.logger.Warn().Err(err).Msg("the checkpoint is damaged or missing; every log is checked in full")
		d.stopNote, d.checkpointLost = "", true
		return starts, nil
	}
	return checkpoints, err
}
