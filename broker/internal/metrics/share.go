package metrics

import "sazava/coordinator/share"

// collectShares gives what share groups have done in the partitions that this broker leads.
func collectShares(out sink, s share.Stats) {
	out.gauge("share_sessions", "Share consumers that fetch from this broker.").set(int64(s.Sessions))
	out.gauge("share_partitions", "Pairs of share group and partition whose delivery state this broker has loaded.").set(int64(s.Partitions))
	deliveries := out.counter("share_deliveries_total", "Records that were handed to share consumers.", "delivery")
	deliveries.set(s.Delivered-s.Redelivered, "first")
	deliveries.set(s.Redelivered, "repeat")
	outcomes := out.counter("share_outcomes_total", "How those deliveries ended.", "outcome")
	outcomes.set(s.Accepted, "accepted")
	outcomes.set(s.Released, "released")
	outcomes.set(s.Rejected, "rejected")
	outcomes.set(s.Expired, "expired")
	out.counter("share_exhausted_records_total", "Records that were given up at the delivery limit.").set(s.Exhausted)
	out.counter("share_deleted_records_total", "Records that retention or DeleteRecords removed before a share group had finished them.").set(s.Deleted)
	out.counter("share_dead_letters_total", "Dead letters that were written.").set(s.DeadLetters)
}
