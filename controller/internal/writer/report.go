package writer

import (
	"github.com/rs/zerolog"

	"sazava/controller/reconcile"
	"sazava/internal/metadata"
)

// maxNamed bounds the partitions that one log line names.
const maxNamed = 10

// report logs a round's changes of leader, one line for each kind.
func (w *Writer) report(stored []reconcile.Write) {
	var offline []reconcile.Write
	elected := map[metadata.Election][]reconcile.Write{}
	for _, write := range stored {
		switch write.After.Leader {
		case write.Before.Leader:
		case metadata.NoLeader:
			offline = append(offline, write)
		default:
			election := write.After.Election
			if election == metadata.BestLogElection && write.Before.Election == metadata.AdoptedElection {
				election = metadata.AdoptedElection
			}
			elected[election] = append(elected[election], write)
		}
	}
	w.logWrites(zerolog.InfoLevel, elected[metadata.CleanElection], "elected new leaders")
	w.logWrites(zerolog.InfoLevel, elected[metadata.AdoptedElection], "elected the longest of the logs that Kafka counted on")
	w.logWrites(zerolog.WarnLevel, elected[metadata.BestLogElection],
		"elected the longest logs after all in-sync replicas crashed; records that none had synced may be lost")
	w.logWrites(zerolog.WarnLevel, elected[metadata.UncleanElection], "elected leaders that were out of sync; acknowledged records may be lost")
	w.logWrites(zerolog.WarnLevel, offline, "partitions are offline until a replica that has all their records is back")
}

func (w *Writer) logWrites(level zerolog.Level, writes []reconcile.Write, message string) {
	if len(writes) == 0 {
		return
	}
	var names []string
	for _, write := range writes[:min(len(writes), maxNamed)] {
		names = append(names, metadata.TopicPartition{Topic: write.Topic.Name, Partition: write.Index}.String())
	}
	w.Logger.WithLevel(level).Int("count", len(writes)).Strs("partitions", names).Msg(message)
}
