package partition

import "context"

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
	// Context, unless nil, ends a wait for the object store early.
	Context context.Context
}

// A ListedOffset answers an OffsetQuery. Whatever is unknown is -1.
type ListedOffset struct {
	Offset      int64
	Timestamp   int64
	LeaderEpoch int32
}
