package txn

import (
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
)

// ErrNeedsID asks the caller to reserve a producer id and call again with it.
var ErrNeedsID = errors.New("a fresh producer id is needed")

var (
	errFenced       = kafkaerr.New(kerr.ProducerFenced, "the transactional id has moved on to a later epoch")
	errWrongID      = kafkaerr.New(kerr.InvalidProducerIDMapping, "the producer id does not belong to the transactional id")
	errNotAdded     = kafkaerr.New(kerr.TransactionAbortable, "the partition was not added to the producer's transaction")
	errNotOpen      = kafkaerr.New(kerr.InvalidTxnState, "the producer has no open transaction")
	errOtherOutcome = kafkaerr.New(kerr.InvalidTxnState, "the transaction already has the opposite outcome")
	errUnconfirmed  = kafkaerr.New(kerr.ConcurrentTransactions, "the request may be meant for an earlier transaction: send it again")
	errTooManyIDs   = kafkaerr.New(kerr.PolicyViolation, "this partition of the transaction log has %d transactional ids, which is the limit", idsMax)
	errTooWide      = kafkaerr.New(kerr.InvalidRequest, "the transaction has more partitions than one record of its coordinator can list")
)

// A BusyError is CONCURRENT_TRANSACTIONS: markers are still on their way.
type BusyError struct {
	// Ended is closed when it is worth asking again.
	Ended <-chan struct{}
}

func (*BusyError) Error() string { return "the previous transaction is still ending" }
func (*BusyError) Unwrap() error { return kerr.ConcurrentTransactions }

func (e *entry) busy() error {
	if e.ended == nil {
		e.ended = make(chan struct{})
	}
	return &BusyError{Ended: e.ended}
}

// CheckID refuses a transactional id that cannot be the key of a record.
func CheckID(id string) error {
	if id == "" || len(id) > math.MaxInt16 {
		return kafkaerr.New(kerr.InvalidRequest, "a transactional id takes 1 to %d bytes, not %d", math.MaxInt16, len(id))
	}
	return nil
}
