package metrics

import (
	"cmp"
	"slices"
	"strconv"

	"sazava/storage/tier"
)

// pendingSeriesMax is how many partitions, of those with the most that waits to be copied, have a series.
const pendingSeriesMax = 100

func collectTier(out sink, b *Broker, names bool) {
	if b.Tier == nil {
		return
	}
	stats := b.Tier.Stats()
	out.counter("tier_copied_bytes_total", "Bytes of segments that were copied to the object store.").set(stats.CopiedBytes)
	out.counter("tier_fetched_bytes_total", "Bytes that were downloaded for consumers.").set(stats.FetchedBytes)
	out.counter("tier_deleted_objects_total", "Objects that retention, DeleteRecords and the deletion of topics have deleted.").set(stats.DeletedObjects)
	out.counter("tier_errors_total", "Copies, deletions, listings and downloads that failed.").set(stats.Errors)
	out.gauge("tier_cache_bytes", "The memory that downloads take.").set(stats.CacheBytes)

	var total tier.Usage
	var waiting []tier.Usage
	for replica := range b.Tiered {
		if usage, leads := replica.Usage(); leads {
			total.RemoteBytes, total.PendingBytes = total.RemoteBytes+usage.RemoteBytes, total.PendingBytes+usage.PendingBytes
			if usage.PendingBytes > 0 && names {
				waiting = append(waiting, usage)
			}
		}
	}
	out.gauge("tier_remote_bytes", "What the partitions that this broker leads have in the object store.").set(total.RemoteBytes)
	pending := out.gauge("tier_pending_bytes", "Sealed segments of a partition that this broker leads that are not copied yet.", "topic", "partition")
	slices.SortFunc(waiting, func(a, b tier.Usage) int { return cmp.Compare(b.PendingBytes, a.PendingBytes) })
	for _, usage := range waiting[:min(len(waiting), pendingSeriesMax)] {
		pending.set(usage.PendingBytes, usage.Name.Topic, strconv.Itoa(int(usage.Name.Partition)))
		total.PendingBytes -= usage.PendingBytes
	}
	pending.set(total.PendingBytes, other, other)
}
