package logtypes

import "errors"

// A log refuses a producer's batch or marker with one of these.
var (
	// ErrOutOfOrderSequence is a batch that is neither the next nor a recent one.
	ErrOutOfOrderSequence = errors.New("sequence number out of order")
	// ErrTooManyProducers is the first batch of a producer for which the log has no room.
	ErrTooManyProducers = errors.New("too many producers")
	// ErrProducerFenced is a batch or marker of a producer epoch that is over.
	ErrProducerFenced = errors.New("stale producer epoch")
	// ErrCoordinatorFenced is a marker from a coordinator that has been replaced.
	ErrCoordinatorFenced = errors.New("stale coordinator epoch")
	// ErrTransactionState is a write that does not fit the producer's transaction.
	ErrTransactionState = errors.New("write does not fit the transaction's state")
)
