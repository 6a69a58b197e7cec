package settings

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

// Share is the broker's settings for share groups (KIP-932). Fields are named after their keys.
type Share struct {
	GroupShareSessionTimeout, GroupShareMinSessionTimeout, GroupShareMaxSessionTimeout                            time.Duration
	GroupShareHeartbeatInterval, GroupShareMinHeartbeatInterval, GroupShareMaxHeartbeatInterval                   time.Duration
	GroupShareAssignmentInterval, GroupShareMinAssignmentInterval, GroupShareMaxAssignmentInterval                time.Duration
	GroupShareRecordLockDuration, GroupShareMinRecordLockDuration, GroupShareMaxRecordLockDuration                time.Duration
	GroupShareDeliveryCountLimit, GroupShareMinDeliveryCountLimit, GroupShareMaxDeliveryCountLimit                int32
	GroupSharePartitionMaxRecordLocks, GroupShareMinPartitionMaxRecordLocks, GroupShareMaxPartitionMaxRecordLocks int32
	GroupShareMaxSize, GroupShareMaxShareSessions                                                                 int32

	DeadLetterAutoCreateTopicsEnable bool
	DeadLetterTopicNamePrefix        string

	ShareCoordinatorWriteTimeout             time.Duration
	ShareCoordinatorUpdateRecordsPerSnapshot int32
	ShareCoordinatorStateTopicPruneInterval  time.Duration
}

// The widest bounds that a broker may set.
const (
	deliveryCountMost = 25
	recordLocksMost   = 10_000
)

func (s *Server) shareRows() []setting {
	const lower, upper = "Its lower bound.", "Its upper bound."
	state := s.internalTopic(metadata.ShareStateTopic)
	return []setting{
		row("group.share.session.timeout.ms", "45000", millis(&s.GroupShareSessionTimeout, 1), "Default of the group setting `share.session.timeout.ms`."),
		row("group.share.min.session.timeout.ms", "45000", millis(&s.GroupShareMinSessionTimeout, 1), lower),
		row("group.share.max.session.timeout.ms", "60000", millis(&s.GroupShareMaxSessionTimeout, 1), upper),
		row("group.share.heartbeat.interval.ms", "5000", millis(&s.GroupShareHeartbeatInterval, 1), "Default of the group setting `share.heartbeat.interval.ms`."),
		row("group.share.min.heartbeat.interval.ms", "5000", millis(&s.GroupShareMinHeartbeatInterval, 1), lower),
		row("group.share.max.heartbeat.interval.ms", "15000", millis(&s.GroupShareMaxHeartbeatInterval, 1), upper),
		row("group.share.assignment.interval.ms", "1000", millis(&s.GroupShareAssignmentInterval, 0), "Default of the group setting `share.assignment.interval.ms`.").dynamic(),
		row("group.share.min.assignment.interval.ms", "0", millis(&s.GroupShareMinAssignmentInterval, 0), lower),
		row("group.share.max.assignment.interval.ms", "15000", millis(&s.GroupShareMaxAssignmentInterval, 0), upper),
		row("group.share.record.lock.duration.ms", "30000", millis(&s.GroupShareRecordLockDuration, 1000), "Default of the group setting `share.record.lock.duration.ms`."),
		row("group.share.min.record.lock.duration.ms", "15000", millis(&s.GroupShareMinRecordLockDuration, 1000), lower),
		row("group.share.max.record.lock.duration.ms", "60000", millis(&s.GroupShareMaxRecordLockDuration, 1000), upper),
		row("group.share.delivery.count.limit", "5", between(&s.GroupShareDeliveryCountLimit, 2, deliveryCountMost), "Default of the group setting `share.delivery.count.limit`."),
		row("group.share.min.delivery.count.limit", "2", between(&s.GroupShareMinDeliveryCountLimit, 2, deliveryCountMost), lower),
		row("group.share.max.delivery.count.limit", "10", between(&s.GroupShareMaxDeliveryCountLimit, 2, deliveryCountMost), upper),
		row("group.share.partition.max.record.locks", "2000", between(&s.GroupSharePartitionMaxRecordLocks, 100, recordLocksMost), "Default of the group setting `share.partition.max.record.locks`."),
		row("group.share.min.partition.max.record.locks", "100", between(&s.GroupShareMinPartitionMaxRecordLocks, 100, recordLocksMost), lower),
		row("group.share.max.partition.max.record.locks", "4000", between(&s.GroupShareMaxPartitionMaxRecordLocks, 100, recordLocksMost), upper),
		row("group.share.max.size", "200", between(&s.GroupShareMaxSize, 1, 1000), "The most members of a share group."),
		row("group.share.max.share.sessions", "2000", integer(&s.GroupShareMaxShareSessions, 1), "The most share consumers that fetch from this broker."),
		row("group.share.assignors", "simple", simpleAssignor(), "The assignor of share groups."),
		row("errors.deadletterqueue.auto.create.topics.enable", "false", boolean(&s.DeadLetterAutoCreateTopicsEnable), "Whether a dead-letter topic that is missing is created.").dynamic(),
		row("errors.deadletterqueue.topic.name.prefix", "dlq.", anyText(&s.DeadLetterTopicNamePrefix), "What the name of a dead-letter topic must start with.").dynamic(),
		row("share.coordinator.state.topic.num.partitions", "50", integer(&state.numPartitions, 1), "Partitions of `__share_group_state` when it is created."),
		row("share.coordinator.state.topic.replication.factor", "3", short(&state.replicationFactor, 1),
			"Its replicas. If given, share groups wait for that many brokers. If not, the topic starts on the brokers there are and widens to three."),
		row("share.coordinator.state.topic.min.isr", "2", integer(&state.minISR, 1), "Its `min.insync.replicas`."),
		row("share.coordinator.state.topic.segment.bytes", "104857600", integer(&state.segmentBytes, segmentLeast), "Its segment size."),
		row("share.coordinator.state.topic.prune.interval.ms", "300000", millis(&s.ShareCoordinatorStateTopicPruneInterval, 1), "How often the records in it that are no longer needed are deleted."),
		row("share.coordinator.snapshot.update.records.per.snapshot", "500", integer(&s.ShareCoordinatorUpdateRecordsPerSnapshot, 0), "How many changes of a partition's delivery state are stored before it is stored whole again."),
		row("share.coordinator.write.timeout.ms", "5000", millis(&s.ShareCoordinatorWriteTimeout, 1), "How long an acknowledgement may wait for its delivery state to be stored."),
	}
}

// simpleAssignor also takes the class name under which Kafka knows it.
func simpleAssignor() value {
	return value{kmsg.ConfigTypeList, "simple", func(text string) bool {
		return text == "simple" || text == "org.apache.kafka.coordinator.group.assignor.SimpleAssignor"
	}}
}

// ShareGroup is the effective settings of a share group.
type ShareGroup struct {
	SessionTimeout, HeartbeatInterval, AssignmentInterval time.Duration
	RecordLockDuration                                    time.Duration
	DeliveryCountLimit, PartitionMaxRecordLocks           int32
	AutoOffsetReset                                       OffsetReset
	ReadCommitted, RenewAcknowledgeEnable                 bool
	// DeadLetterTopic is empty for none.
	DeadLetterTopic      string
	DeadLetterCopyRecord bool
}

// An OffsetReset says where a share group starts in a partition. The zero OffsetReset is latest.
type OffsetReset struct {
	Earliest, ByDuration bool
	Ago                  time.Duration
}

func (g *ShareGroup) table() []setting {
	return []setting{
		row("share.session.timeout.ms", "45000", millis(&g.SessionTimeout, 1), "A member of a share group that is silent for this long is removed.").from("group.share.session.timeout.ms"),
		row("share.heartbeat.interval.ms", "5000", millis(&g.HeartbeatInterval, 1), "How often its members are told to send a heartbeat.").from("group.share.heartbeat.interval.ms"),
		row("share.assignment.interval.ms", "1000", millis(&g.AssignmentInterval, 0), "The least time between two assignments. A member that has no partitions does not wait for it.").from("group.share.assignment.interval.ms"),
		row("share.record.lock.duration.ms", "30000", millis(&g.RecordLockDuration, 1000), "How long a consumer may hold a record before it is delivered again.").from("group.share.record.lock.duration.ms"),
		row("share.delivery.count.limit", "5", integer(&g.DeliveryCountLimit, 2), "How often a record is delivered before it is given up.").from("group.share.delivery.count.limit"),
		row("share.partition.max.record.locks", "2000", integer(&g.PartitionMaxRecordLocks, 100), "How far delivery in a partition may run ahead of its oldest unfinished record.").from("group.share.partition.max.record.locks"),
		row("share.auto.offset.reset", "latest", offsetReset(&g.AutoOffsetReset), "Where the group starts in a topic that it has never read."),
		row("share.isolation.level", "read_uncommitted", anyCase(either(&g.ReadCommitted, "read_uncommitted", "read_committed")), "Whether records of open and aborted transactions are delivered."),
		row("share.renew.acknowledge.enable", "true", boolean(&g.RenewAcknowledgeEnable), "Whether a consumer may renew its locks."),
		row("errors.deadletterqueue.topic.name", "", deadLetterTopic(&g.DeadLetterTopic), "The topic that gets a dead letter for each record that is rejected or given up."),
		row("errors.deadletterqueue.copy.record.enable", "false", boolean(&g.DeadLetterCopyRecord), "Whether a dead letter has the record's key and value."),
	}
}

func offsetReset(field *OffsetReset) value {
	return parsed(field, kmsg.ConfigTypeString, "latest, earliest, or by_duration: and a span such as PT1H", func(text string) (OffsetReset, bool) {
		if span, found := strings.CutPrefix(text, "by_duration:"); found {
			ago, ok := ParseISODuration(span)
			return OffsetReset{ByDuration: true, Ago: ago}, ok
		}
		return OffsetReset{Earliest: text == "earliest"}, text == "earliest" || text == "latest"
	})
}

func deadLetterTopic(field *string) value {
	return parsed(field, kmsg.ConfigTypeString, "empty, or a topic's name that does not start with __", func(text string) (string, bool) {
		return text, text == "" || metadata.ValidateTopicName(text) == nil && !strings.HasPrefix(text, "__")
	})
}

// ShareGroup returns the effective settings of a share group with the given overrides.
func (s *Share) ShareGroup(overrides map[string]string) ShareGroup {
	group := ShareGroup{
		SessionTimeout: s.GroupShareSessionTimeout, HeartbeatInterval: s.GroupShareHeartbeatInterval, AssignmentInterval: s.GroupShareAssignmentInterval,
		RecordLockDuration: s.GroupShareRecordLockDuration, DeliveryCountLimit: s.GroupShareDeliveryCountLimit,
		PartitionMaxRecordLocks: s.GroupSharePartitionMaxRecordLocks, RenewAcknowledgeEnable: true,
	}
	if len(overrides) == 0 {
		return group
	}
	overridden := group // a copy, so that only this path allocates
	override(overridden.table(), overrides)
	return overridden
}

func (g *ShareGroup) check(s *Server, prefix string) error {
	within := groupBounds{prefix, "share"}
	err := errors.Join(
		within.time("session.timeout.ms", s.GroupShareMinSessionTimeout, g.SessionTimeout, s.GroupShareMaxSessionTimeout),
		within.time("heartbeat.interval.ms", s.GroupShareMinHeartbeatInterval, g.HeartbeatInterval, s.GroupShareMaxHeartbeatInterval),
		within.time("assignment.interval.ms", s.GroupShareMinAssignmentInterval, g.AssignmentInterval, s.GroupShareMaxAssignmentInterval),
		within.time("record.lock.duration.ms", s.GroupShareMinRecordLockDuration, g.RecordLockDuration, s.GroupShareMaxRecordLockDuration),
		within.count("delivery.count.limit", int64(s.GroupShareMinDeliveryCountLimit), int64(g.DeliveryCountLimit), int64(s.GroupShareMaxDeliveryCountLimit)),
		within.count("partition.max.record.locks",
			int64(s.GroupShareMinPartitionMaxRecordLocks), int64(g.PartitionMaxRecordLocks), int64(s.GroupShareMaxPartitionMaxRecordLocks)),
	)
	if err == nil && g.HeartbeatInterval >= g.SessionTimeout {
		return fmt.Errorf("%[1]sshare.heartbeat.interval.ms must be below %[1]sshare.session.timeout.ms", prefix)
	}
	return err
}
