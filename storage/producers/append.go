package producers

import (
	"time"
)

// An Origin is who wrote a batch.
type Origin int8

const (
	// Client batches get every check.
	Client Origin = iota
	// Coordinator batches may be markers, and have no sequence numbers.
	Coordinator
)

// A Guard proves that a producer's transaction was verified. Zero proves nothing.
type Guard uint64

// AppendOptions says on whose behalf a leader appends.
type AppendOptions struct {
	LeaderEpoch   int32
	Origin        Origin
	Guard         Guard
	TransactionV2 bool
	// AwaitsSync says that the writer is answered only once the batch is durable.
	AwaitsSync bool
	Now        time.Time
	// Sender is nil unless a client sent the batch.
	Sender Sender
	// Ending, unless 0, numbers a marker of the first protocol. It rises with each of a producer's transactions.
	Ending int64
}

// Appended says where a batch is. For a Duplicate that is where it went the first time.
type Appended struct {
	BaseOffset, EndOffset int64
	// LogAppendTime is -1 unless the topic stamps records itself.
	LogAppendTime  int64
	LogStartOffset int64
	Duplicate      bool
}
