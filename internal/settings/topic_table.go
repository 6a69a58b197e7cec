package settings

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	minuteMs = 60_000
	hourMs   = 60 * minuteMs
)

// table returns every topic setting, bound to the fields of t.
func (t *Topic) table() []setting {
	return slices.Concat(t.retiredRows(), t.retentionRows(), t.segmentRows(), t.recordRows(), t.replicaRows(), t.tierRows(), noEffectTopicRows())
}

func (t *Topic) retentionRows() []setting {
	return []setting{
		row("cleanup.policy", "delete", cleanupPolicy(t), "`delete` drops old segments, and `compact` keeps each key's last record. Empty keeps everything.").from("log.cleanup.policy"),
		row("retention.ms", "604800000", long(&t.RetentionMs, -1), "A segment whose newest record is this old is deleted; -1 means never.").
			fromAny(inherited{"log.retention.ms", unset, 1}, inherited{"log.retention.minutes", unset, minuteMs}, inherited{"log.retention.hours", "168", hourMs}),
		row("retention.bytes", "-1", long(&t.RetentionBytes, anyLong), "A partition's oldest segments are deleted while this much would remain; -1 means no limit.").from("log.retention.bytes"),
		row("file.delete.delay.ms", "60000", long(&t.FileDeleteDelayMs, 0), "How long a deleted segment's files stay on disk.").from("log.segment.delete.delay.ms"),
		row("delete.retention.ms", "86400000", long(&t.DeleteRetentionMs, 0), "How long tombstones and transaction markers survive their first compaction.").from("log.cleaner.delete.retention.ms"),
		row("min.compaction.lag.ms", "0", long(&t.MinCompactionLagMs, 0), "Records younger than this are not compacted.").from("log.cleaner.min.compaction.lag.ms"),
		row("max.compaction.lag.ms", maxLong, long(&t.MaxCompactionLagMs, 1), "Records older than this are compacted, whatever the dirty ratio.").from("log.cleaner.max.compaction.lag.ms"),
		row("min.cleanable.dirty.ratio", "0.5", ratio(&t.MinCleanableDirtyRatio), "The share of a log that must be uncompacted before compaction starts.").from("log.cleaner.min.cleanable.ratio"),
	}
}

func (t *Topic) segmentRows() []setting {
	return []setting{
		row("segment.bytes", "1073741824", integer(&t.SegmentBytes, 14), "The size at which a new segment is started. A larger batch is refused.").from("log.segment.bytes"),
		row("segment.ms", "604800000", long(&t.SegmentMs, 1), "The age at which a new segment is started.").
			fromAny(inherited{"log.roll.ms", unset, 0}, inherited{"log.roll.hours", "168", hourMs}),
		row("segment.jitter.ms", "0", long(&t.SegmentJitterMs, 0), "Up to this much is taken off `segment.ms`, so that partitions do not roll together.").
			fromAny(inherited{"log.roll.jitter.ms", unset, 0}, inherited{"log.roll.jitter.hours", "0", hourMs}),
		row("segment.index.bytes", "10485760", integer(&t.SegmentIndexBytes, 4), "The index size at which a new segment is started.").from("log.index.size.max.bytes"),
		row("index.interval.bytes", "4096", integer(&t.IndexIntervalBytes, 0), "The bytes of log between index entries.").from("log.index.interval.bytes"),
		row("write.caching", "false", boolean(&t.WriteCaching),
			"Whether `acks=all` is answered once the record is in the page cache of every in-sync replica, as in Kafka, and not on its disk.").from("log.write.caching"),
		row("flush.messages", maxLong, long(&t.FlushMessages, 1), "The log is synced to disk after this many records. With 1, `acks=1` waits for the leader's sync, and `acks=all` for every in-sync replica's.").from("log.flush.interval.messages"),
		row("flush.ms", maxLong, long(&t.FlushMs, 0), "The log is synced to disk when it has held unsynced records for this long.").
			fromAny(inherited{"log.flush.interval.ms", unset, 0}, inherited{"log.flush.scheduler.interval.ms", maxLong, 0}),
	}
}

func (t *Topic) recordRows() []setting {
	return []setting{
		row("max.message.bytes", "1048588", integer(&t.MaxMessageBytes, 0), "The largest batch, as stored.").from("message.max.bytes"),
		row("errors.deadletterqueue.group.enable", "false", boolean(&t.TakesDeadLetters), "Whether share groups may write their dead letters to this topic."),
		row("max.decompressed.message.bytes", "2147483639", between(&t.MaxDecompressedBytes, 1, math.MaxInt32-8), "The largest record in a compressed batch, once decompressed.").from("max.decompressed.message.bytes"),
		row("compression.type", "producer", oneOf(&t.CompressionType, "producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"), "The codec of stored batches; `producer` keeps them as sent.").from("compression.type"),
		row("compression.gzip.level", "-1", gzipLevel(&t.GzipLevel), "The level at which the broker compresses with gzip.").from("compression.gzip.level"),
		row("compression.lz4.level", "9", between(&t.Lz4Level, 1, 17), "The level at which the broker compresses with lz4.").from("compression.lz4.level"),
		row("compression.zstd.level", "3", between(&t.ZstdLevel, -131072, 22), "The level at which the broker compresses with zstd.").from("compression.zstd.level"),
		row("message.timestamp.type", "CreateTime", either(&t.LogAppendTime, "CreateTime", "LogAppendTime"), "Whether records carry the producer's time or the broker's.").from("log.message.timestamp.type"),
		row("message.timestamp.before.max.ms", maxLong, long(&t.TimestampBeforeMaxMs, 0), "How far a producer's timestamp may lie in the past.").from("log.message.timestamp.before.max.ms"),
		row("message.timestamp.after.max.ms", "3600000", long(&t.TimestampAfterMaxMs, 0), "How far a producer's timestamp may lie in the future.").from("log.message.timestamp.after.max.ms"),
	}
}

func (t *Topic) replicaRows() []setting {
	return []setting{
		row("min.insync.replicas", unset, integer(&t.MinInSyncReplicas, 1), "With fewer in-sync replicas, `acks=all` is refused and consumers see nothing new. It never counts for more than the partition's replicas. Unset, it is 2 for a partition of three replicas or more, and otherwise 1.").from("min.insync.replicas").clusterOnly(),
		row("unclean.leader.election.enable", "false", boolean(&t.UncleanLeaderElection), "Whether a replica that may lack acknowledged records can lead when no other is left.").from("unclean.leader.election.enable").clusterOnly(),
		row("leader.replication.throttled.replicas", "", throttledReplicas(&t.LeaderThrottledReplicas), "The replicas that `leader.replication.throttled.rate` applies to."),
		row("follower.replication.throttled.replicas", "", throttledReplicas(&t.FollowerThrottledReplicas), "The replicas that `follower.replication.throttled.rate` applies to."),
	}
}

func noEffectTopicRows() []setting {
	return []setting{
		row("preallocate", "false", boolean(new(bool)), "Segments grow as they are written, so that an idle partition costs no disk.").from("log.preallocate").ignored(),
	}
}

// topicDefaultRows derives the broker settings that topics inherit. As in
// Kafka, only the strongest of a family can change at run time.
func topicDefaultRows() []setting {
	var rows []setting
	for _, topic := range new(Topic).table() {
		for i, source := range topic.inherits {
			derived := row(source.key, source.def, source.valueLike(topic.value), "Default of `"+topic.key+"`.")
			derived.inherits = topic.inherits[i+1:]
			switch {
			case i > 0:
				derived.doc = "Used if `" + topic.inherits[i-1].key + "` is not given."
			case topic.scope == clusterWide:
				derived = derived.clusterOnly()
			default:
				derived = derived.dynamic()
			}
			if topic.noEffect {
				derived.noEffect, derived.doc = true, topic.doc
			}
			rows = append(rows, derived)
		}
	}
	return rows
}

// valueLike accepts what the topic setting would, once converted to its unit.
func (i inherited) valueLike(topic value) value {
	if i.millis == 0 {
		return topic
	}
	kind := kmsg.ConfigTypeInt
	if i.millis == 1 {
		kind = kmsg.ConfigTypeLong
	}
	return value{kind, topic.accepts, func(text string) bool { return topic.store(i.convert(text)) }}
}

// convert turns the broker setting's text into the topic setting's. Any
// negative time means "never", which a topic spells -1.
func (i inherited) convert(text string) string {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if i.millis == 0 || err != nil {
		return text
	}
	return strconv.FormatInt(max(scale(n, i.millis), -1), 10)
}

func cleanupPolicy(t *Topic) value {
	var policies []string
	v := someOf(&policies, "delete", "compact")
	return value{v.kind, v.accepts, func(text string) bool {
		if !v.store(text) {
			return false
		}
		t.Delete, t.Compact = slices.Contains(policies, "delete"), slices.Contains(policies, "compact")
		return true
	}}
}

func gzipLevel(field *int32) value {
	return parsed(field, kmsg.ConfigTypeInt, "a whole number from 1 to 9, or -1 for gzip's default", func(text string) (int32, bool) {
		level, err := strconv.ParseInt(text, 10, 32)
		return int32(level), err == nil && (level == -1 || 1 <= level && level <= 9)
	})
}

func throttledReplicas(field *ThrottledReplicas) value {
	return parsed(field, kmsg.ConfigTypeList, "* or a list of partition:broker", func(text string) (ThrottledReplicas, bool) {
		if text == "*" {
			return ThrottledReplicas{All: true}, true
		}
		var throttled ThrottledReplicas
		for _, item := range items(text) {
			left, right, _ := strings.Cut(item, ":")
			partition, partitionOK := parseID(left)
			broker, brokerOK := parseID(right)
			if !partitionOK || !brokerOK {
				return throttled, false
			}
			throttled.Replicas = append(throttled.Replicas, Replica{partition, broker})
		}
		return throttled, true
	})
}

func parseID(text string) (int32, bool) {
	id, err := strconv.ParseUint(text, 10, 31)
	return int32(id), err == nil
}
