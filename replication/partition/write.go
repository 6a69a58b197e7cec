package partition

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/storage/producers"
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
	// At, unless nil, is the offset that the batch must get. If the log ends elsewhere, the error is ErrEndMoved.
	At *int64
}

// ErrEndMoved means that the log holds records which the writer has not seen.
var ErrEndMoved = kafkaerr.New(kerr.OffsetOutOfRange, "the log holds records that are new, or not yet committed")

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
