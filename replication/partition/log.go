package partition

import (
	"time"

	"sazava/internal/settings"
	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage"
	"sazava/storage/producers"
	"sazava/storage/tier"
)

// Log is what a replica needs of a *storage.Log.
type Log interface {
	appender
	reader
	trimmer
	epochHistory
	retainer
	diskHealth
	repairer
	tier.Log
}

// An appender takes batches, as the leader or from it.
type appender interface {
	Check(buf []byte, origin producers.Origin, now time.Time) (batch.Batch, error)
	Append(batch.Batch, producers.AppendOptions) (producers.Appended, error)
	AppendReplicated(buf []byte, leaderEpoch int32, now time.Time) error
	Sync() error
	BeginVerification(producerID int64, epoch int16, firstSequence int32, now time.Time) (producers.Guard, bool, error)
}

// A reader serves fetches and queries.
type reader interface {
	Offsets() storage.Offsets
	Read(offset, limit int64, maxBytes int, atLeastOne bool) (storage.Read, error)
	ReadForConsumer(offset, limit int64, maxBytes int, atLeastOne bool) (storage.Read, error)
	Aborted(from, to int64) ([]records.AbortedTransaction, error)
	OffsetForTime(timestamp, limit int64) (records.TimedOffset, error)
	MaxTimestampOffset(limit int64) (records.TimedOffset, error)
	Producers() []producers.ProducerInfo
}

// A trimmer moves the log's marks, and cuts it.
type trimmer interface {
	SetHighWatermark(int64)
	AdvanceStart(int64) error
	SyncStart() error
	TruncateTo(int64) error
	ResetTo(start int64) error
	RestartAbove(storage.Prefix) error
}

// An epochHistory knows where each leader epoch begins.
type epochHistory interface {
	BeginEpoch(epoch int32) (int64, error)
	LastEpoch() int32
	EndOfEpoch(epoch int32) (int32, int64)
	EpochAt(offset int64) int32
}

// A retainer decides what retention and compaction may remove.
type retainer interface {
	Configure(*settings.Topic)
	CleanedThrough() int64
	SetRemovalBound(int64)
	SetFollowing(bool)
	SetLeaderTime(time.Time)
}

// A diskHealth says whether the log can be used.
type diskHealth interface {
	Err() error
	LostRecords() bool
	ForgetLoss()
	Disk() string
	Full() bool
	Mend() error
}

// A repairer finds damaged records, and takes copies for them.
type repairer interface {
	Damage(offset int64) (storage.Damage, bool)
	Patch(storage.Patch) (storage.Patched, error)
	UnsureTail() (from int64, unsure bool)
	Suspect(offset int64)
	Distrust()
}
