package producers

import (
	"errors"
	"time"
)

// A log refuses a producer's batch or marker with one of these.
var (
	// ErrOutOfOrderSequence is a batch that is neither the next nor a recent one.
	ErrOutOfOrderSequence = errors.New("sequence number out of order")
	// ErrUnconfirmed is a batch that may be out of place, and is taken if its producer sends it again.
	ErrUnconfirmed = errors.New("send the batch again to confirm it")
	// ErrTooManyProducers is the first batch of a producer for which the log has no room.
	ErrTooManyProducers = errors.New("too many producers")
	// ErrProducerFenced is a batch or marker of a producer epoch that is over.
	ErrProducerFenced = errors.New("stale producer epoch")
	// ErrCoordinatorFenced is a marker from a coordinator that has been replaced.
	ErrCoordinatorFenced = errors.New("stale coordinator epoch")
	// ErrTransactionState is a write that does not fit the producer's transaction.
	ErrTransactionState = errors.New("write does not fit the transaction's state")
)

// A Gap is why a log does not know a producer's next sequence.
type Gap int8

const (
	// UnknownProducer means that the log has records, but remembers none of this producer.
	UnknownProducer Gap = iota
	// OnlyMarkers means that it knows the producer by a transaction's marker alone.
	OnlyMarkers
	// EmptyLog means that nothing was ever written to it.
	EmptyLog
)

// A Sender knows how a client's batch has come. The log asks it under its lock, and only in doubt.
type Sender interface {
	// MayResume says whether the batch may be the producer's first, though its
	// sequence is not 0. If not, it returns ErrOutOfOrderSequence or ErrUnconfirmed.
	MayResume(Gap) error
	// Outlived reports whether the client still wanted the batch after an abort at that time.
	Outlived(abort time.Time) bool
}
