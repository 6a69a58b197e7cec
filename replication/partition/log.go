package partition

import (
	"time"

	"sazava/internal/logtypes"
	"sazava/internal/settings"
	"sazava/protocol/batch"
	"sazava/protocol/records"
)

// Log is what a replica needs of a *storage.Log.
type Log interface {
	Configure(*settings.Topic)
	Err() error
	LostRecords() bool
	ForgetLoss()
	Disk() string
	Full() bool
	Damage(offset int64) (logtypes.Damage, bool)
	Patch(logtypes.Patch) (logtypes.Patched, error)
	UnsureTail() (from int64, unsure bool)
	Suspect(offset int64)
	Distrust()
	Mend() error

	Check(buf []byte, origin logtypes.Origin, now time.Time) (batch.Batch, error)
	Append(batch.Batch, logtypes.AppendOptions) (logtypes.Appended, error)
	AppendReplicated(buf []byte, leaderEpoch int32, now time.Time) error
	Sync() error
	BeginVerification(producerID int64, epoch int16, firstSequence int32, now time.Time) (logtypes.Guard, bool, error)

	Offsets() logtypes.Offsets
	Read(offset, limit int64, maxBytes int, atLeastOne bool) (logtypes.Read, error)
	ReadForConsumer(offset, limit int64, maxBytes int, atLeastOne bool) (logtypes.Read, error)
	Aborted(from, to int64) ([]records.AbortedTransaction, error)
	OffsetForTime(timestamp, limit int64) (logtypes.TimedOffset, error)
	MaxTimestampOffset(limit int64) (logtypes.TimedOffset, error)
	Producers() []logtypes.ProducerInfo

	SetHighWatermark(int64)
	AdvanceStart(int64) error
	TruncateTo(int64) error
	ResetTo(start int64) error

	BeginEpoch(epoch int32) (int64, error)
	LastEpoch() int32
	EndOfEpoch(epoch int32) (int32, int64)
	EpochAt(offset int64) int32

	CleanedThrough() int64
	SetRemovalBound(int64)
	SetFollowing(bool)
	SetLeaderTime(time.Time)
}
