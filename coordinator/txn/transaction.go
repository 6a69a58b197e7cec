package txn

import (
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

const (
	empty          = kmsg.TransactionStateEmpty
	ongoing        = kmsg.TransactionStateOngoing
	prepareCommit  = kmsg.TransactionStatePrepareCommit
	prepareAbort   = kmsg.TransactionStatePrepareAbort
	completeCommit = kmsg.TransactionStateCompleteCommit
	completeAbort  = kmsg.TransactionStateCompleteAbort
)

// lastEpoch is the highest epoch that a producer is given.
const lastEpoch = math.MaxInt16 - 1

// NoID stands for no producer id.
const NoID int64 = -1

// A transaction is what one record says of a transactional id.
type transaction struct {
	id       string
	producer Producer
	timeout  time.Duration
	state    kmsg.TransactionState
	// partitions is sorted.
	partitions []metadata.TopicPartition
	// startedMs is -1 before the first transaction of a producer.
	startedMs, updatedMs int64
	// v2 is set if the end of this transaction raised the epoch.
	v2 bool
	// previousID is set while the holder of the epoch before may not have heard of
	// this one. It differs from the producer's id if the epochs ran out in between.
	previousID int64
	// nextID replaces the producer's id on completion, if the epochs have run out.
	nextID int64
}

func (t *transaction) ending() bool { return t.state == prepareCommit || t.state == prepareAbort }

func (t *transaction) commits() bool { return t.state == prepareCommit || t.state == completeCommit }

// heldBy reports whether p is the producer that may act now.
func (t *transaction) heldBy(p Producer) bool {
	return p == t.producer && p.Epoch <= lastEpoch
}

// succeeds reports whether the present epoch is meant for p, which has yet to
// hear of it: a reply was lost, or its transaction was aborted for it.
func (t *transaction) succeeds(p Producer) bool {
	switch t.previousID {
	case NoID:
		return false
	case t.producer.ID:
		return p == Producer{ID: t.previousID, Epoch: t.producer.Epoch - 1}
	}
	return p == Producer{ID: t.previousID, Epoch: lastEpoch}
}

// prepared returns t with its outcome fixed.
func (t transaction) prepared(commit, v2 bool, now time.Time) transaction {
	t.state, t.v2, t.updatedMs = prepareAbort, v2, now.UnixMilli()
	if commit {
		t.state = prepareCommit
	}
	if v2 {
		t.previousID = t.producer.ID
		t.producer.Epoch++
	}
	return t
}

// completed returns t once all its markers are written.
func (t transaction) completed(now time.Time) transaction {
	if t.commits() {
		t.state = completeCommit
	} else {
		t.state = completeAbort
	}
	if t.nextID != NoID {
		t.producer, t.nextID = Producer{ID: t.nextID}, NoID
	}
	t.partitions, t.updatedMs = nil, now.UnixMilli()
	return t
}
