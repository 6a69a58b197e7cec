package storage

import (
	"slices"

	"sazava/internal/metadata"
)

// KeepStrays sets aside, for the operator, the logs that metadata restored at a
// revision does not give this broker: they may be of topics that are younger
// than the backup. It passes over directories that have been used since. Call
// it after Bind and before RecordBrokerEpoch.
func (s *Store) KeepStrays(image *metadata.Image, restoredAt int64) error {
	for _, d := range s.dirs {
		if d.Meta().BrokerEpoch >= restoredAt {
			continue
		}
		for _, log := range d.stored() {
			topic, state := image.Topic(log.Topic), image.Partition(log.Topic, log.Partition)
			held := state != nil && topic.ID == log.TopicID && slices.Contains(state.Replicas, s.options.NodeID)
			if !held && d.Err() == nil {
				d.keep(log.TopicPartition)
			}
		}
	}
	return s.errIfAllFailed()
}

func (d *directory) keep(tp metadata.TopicPartition) {
	if e, _ := d.entry(tp); e.log != nil {
		e.log.Abandon()
	}
	var kept string
	if d.checkName(tp) == nil { // Otherwise the folder is another log's.
		var err error
		if kept, err = d.KeepAside(tp); err != nil {
			d.fail(err)
			return
		}
	}
	d.freeName(tp)
	if kept != "" {
		d.logger.Warn().Stringer("partition", tp).Str("movedTo", kept).
			Msg("the restored metadata does not give this broker a log that it has; the log is kept until you remove it")
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.entries, tp)
}
