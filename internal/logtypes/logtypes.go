// Package logtypes holds the values that callers exchange with package storage.
//
// # Invariants
//
//   - An end offset is one past the last record.
//   - Start <= LastStable <= HighWatermark <= End.
package logtypes

import (
	"errors"
	"time"

	"sazava/internal/metadata"
	"sazava/protocol/records"
)

var (
	// ErrOutOfRange is an offset below the log's start or above its end.
	ErrOutOfRange = errors.New("offset is out of range")
	// ErrNotMade comes with the cause when a replica has no log, and none could be made.
	ErrNotMade = errors.New("the log could not be made")
	// ErrDiskFull refuses a write, and passes once there is room again.
	ErrDiskFull = errors.New("the log directory is short of free space")
	// ErrFailed is for good: the log's directory had an I/O error.
	ErrFailed = errors.New("the log directory has failed")
	// ErrNeedsMending is a log that stopped halfway through a change of its files. Mend brings it back.
	ErrNeedsMending = errors.New("the log must be loaded again")
	// ErrClosed is a log that was deleted, or whose broker is stopping.
	ErrClosed = errors.New("the log is closed")
	// ErrCorrupt is stored or replicated bytes that are no valid run of batches.
	ErrCorrupt = errors.New("corrupt log")
	// ErrLargerThanSegment is a batch that no segment of the topic can hold.
	ErrLargerThanSegment = errors.New("the batch is larger than segment.bytes")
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
	Now           time.Time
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

// Offsets is a log's marks at one instant. Records below Synced survive a power cut.
type Offsets struct{ Start, LastStable, HighWatermark, End, Synced int64 }

// A Read is a run of whole batches.
type Read struct {
	Region records.Region
	// Next is the offset to read from after Region.
	Next int64
	// More reports that records below the limit were left out.
	More bool
}

// A TimedOffset is a record's offset and timestamp. Both are -1 if there is none.
type TimedOffset struct{ Offset, Timestamp int64 }

// ProducerInfo is what a log knows of one producer. Whatever is unknown is -1.
type ProducerInfo struct {
	ID               int64
	Epoch            int16
	LastSequence     int32
	LastTimestamp    int64
	CoordinatorEpoch int32
	// TransactionStart is the first offset of the open transaction.
	TransactionStart int64
}

// Identity is what the log directories say of the broker that last used them.
type Identity struct {
	// ClusterID and StoreID are empty when every directory is new.
	ClusterID, StoreID string
	DirectoryID        string
	CleanStop          bool
	HighestBrokerEpoch int64
	// Revision is that of the last bookmark that the broker wrote to etcd.
	Revision int64
}

// A StoredLog is a log on disk.
type StoredLog struct {
	metadata.TopicPartition
	TopicID metadata.TopicID
	Size    int64
}

// DirInfo describes one log directory.
type DirInfo struct {
	Path string
	// Err is set if the directory has failed.
	Err                     error
	TotalBytes, UsableBytes int64
	// Logs are in order of topic and partition.
	Logs []StoredLog
}
