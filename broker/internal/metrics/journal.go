package metrics

import "sazava/storage/journal"

func collectJournal(out sink, stats journal.Stats) {
	out.counter("journal_syncs_total", "Syncs of the journals, each of which serves all writes that wait.").set(stats.Syncs)
	out.counter("journal_written_bytes_total", "Bytes written to the journals.").set(stats.Bytes)
	out.counter("journal_bypasses_total", "Small appends that found a journal full, and waited for a sync of their own segment.").set(stats.Bypasses)
	out.gauge("journal_size_bytes", "What the journals' files take.").set(stats.Size)
}
