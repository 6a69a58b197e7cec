// Package replicatypes holds the values that callers exchange with package
// replication.
//
// # Invariants
//
//   - A Receipt is good only in the leader epoch that issued it: afterwards its
//     offsets may come to hold other records.
package replicatypes

import (
	"time"

	"sazava/storage/producers"

	"sazava/internal/metadata"
)

// AnyEpoch in place of a leader epoch skips the check.
const AnyEpoch int32 = -1

// A Write is one batch for a leader to append.
type Write struct {
	// Records is patched in place, and not kept.
	Records []byte
	AcksAll bool
	Origin  producers.Origin
	// Guard proves that the batch's transaction was verified.
	Guard         producers.Guard
	TransactionV2 bool
	// Sender and Ending are as in producers.AppendOptions.
	Sender producers.Sender
	Ending int64
	// TopicID, unless zero, is the topic that the writer means. A deleted one of the same name refuses.
	TopicID metadata.TopicID
	// LeaderEpoch is the epoch that the writer takes to be current, or AnyEpoch.
	LeaderEpoch int32
	Now         time.Time
}

// A Receipt says where a Write went. It may be acknowledged once it has settled.
type Receipt struct {
	BaseOffset int64
	// EndOffset is one past the batch's last offset.
	EndOffset      int64
	LogAppendTime  int64
	LogStartOffset int64
	LeaderEpoch    int32
	AcksAll        bool
}

// The timestamps that have a meaning of their own in an OffsetQuery.
const (
	Latest        int64 = -1
	Earliest      int64 = -2
	MaxTimestamp  int64 = -3
	EarliestLocal int64 = -4
	LatestTiered  int64 = -5
	PendingUpload int64 = -6
)

// An OffsetQuery asks for the first offset at or after a time.
type OffsetQuery struct {
	Timestamp int64
	// LeaderEpoch is the epoch that the caller takes to be current, or AnyEpoch.
	LeaderEpoch   int32
	ReadCommitted bool
	// Uncommitted reads to the log end, as replicas and debugging tools do.
	Uncommitted bool
	// AnyReplica lets a follower answer.
	AnyReplica bool
}

// A ListedOffset answers an OffsetQuery. Whatever is unknown is -1.
type ListedOffset struct {
	Offset      int64
	Timestamp   int64
	LeaderEpoch int32
}
