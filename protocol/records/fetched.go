package records

import (
	"time"

	"sazava/internal/metadata"
)

// CompactionTag is the tagged field, far above those that Kafka assigns, in
// which replicas exchange how far they have compacted, as a big-endian int64.
const CompactionTag = 10_000

// Fetched is the answer to a Fetch request, with its records still on disk.
type Fetched struct {
	Err            error
	SessionID      int32
	ThrottleMillis int32
	// Parked is how long the request waited for records.
	Parked time.Duration
	// Partitions of one topic are adjacent.
	Partitions []FetchedPartition
}

// FetchedPartition is one partition's part of Fetched. Start from NewFetchedPartition.
type FetchedPartition struct {
	Topic     string
	TopicID   metadata.TopicID
	Partition int32
	Err       error

	HighWatermark    int64
	LastStableOffset int64
	LogStartOffset   int64

	// DivergingEpoch and DivergingEndOffset tell a reader where its log forks.
	DivergingEpoch     int32
	DivergingEndOffset int64
	// LeaderID and LeaderEpoch name the current leader beside a leadership error.
	LeaderID    int32
	LeaderEpoch int32

	PreferredReadReplica int32
	// RemovalBound tells a follower below which offset every replica has
	// compacted its log. It is sent, under CompactionTag, only when positive.
	RemovalBound int64
	// LeaderTime is sent to a follower, under ClockTag, when it is positive.
	LeaderTime int64
	// Aborted is nil unless the reader asked for committed records only.
	Aborted []AbortedTransaction
	Records Region
}

// AbortedTransaction tells a read_committed consumer which records to skip.
type AbortedTransaction struct {
	ProducerID  int64
	FirstOffset int64
}

// NewFetchedPartition returns an answer in which every number is Kafka's "none".
func NewFetchedPartition(topic string, id metadata.TopicID, partition int32) FetchedPartition {
	return FetchedPartition{
		Topic: topic, TopicID: id, Partition: partition,
		HighWatermark: -1, LastStableOffset: -1, LogStartOffset: -1,
		DivergingEpoch: -1, DivergingEndOffset: -1,
		LeaderID: -1, LeaderEpoch: -1, PreferredReadReplica: -1,
	}
}

// Release gives up the references of all partitions.
func (f *Fetched) Release() {
	for i := range f.Partitions {
		f.Partitions[i].Records.Release()
		f.Partitions[i].Records = Region{}
	}
}
