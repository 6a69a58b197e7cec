package metrics

import (
	"context"
	"strconv"
)

// collectWork gives what followers, the cleaner and transactions have yet to finish.
func collectWork(ctx context.Context, out sink, b *Broker) {
	lag := out.gauge("follower_lag_records", "Records of the partitions that this broker leads that another broker's replicas lack.", "follower")
	for follower, records := range b.FollowerLags() {
		lag.set(records, strconv.Itoa(int(follower)))
	}
	cleaner := b.Cleaner()
	out.counter("cleaner_passes_total", "Passes of compaction over a log.").set(cleaner.Passes)
	out.counter("cleaner_failures_total", "Passes that failed.").set(cleaner.Failures)
	out.counter("cleaner_removed_bytes_total", "Bytes that compaction removed.").set(cleaner.RemovedBytes)
	out.gauge("cleaner_due_logs", "Logs that were due for compaction when the cleaner last looked.").set(cleaner.Due)
	open, oldest := b.Transactions(ctx)
	out.gauge("open_transactions", "Transactions that this broker coordinates and that have not ended.").set(int64(open))
	out.gauge("oldest_open_transaction_seconds", "The age of the oldest of them, which holds read_committed consumers back.").setFloat(oldest.Seconds())
}
