package shard

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/wake"
)

// A Log is one partition in one leader epoch: once that epoch is over, every
// call fails. Errors carry the codes that a Produce reply would.
type Log interface {
	// Load replays the whole log, committed or not, and returns its end offset.
	Load(ctx context.Context, into Replayer) (end int64, err error)
	// Append writes one batch and returns the offset after it.
	Append(records []Record, txn *Transaction, now time.Time) (end int64, err error)
	AppendMarker(marker Marker, now time.Time) (end int64, err error)
	// Committed reports whether everything below end is committed. If not, it
	// notifies changed when that is worth asking again.
	Committed(end int64, changed wake.Signal) (bool, error)
	// Forget drops a signal that was given to Committed.
	Forget(changed wake.Signal)
}

// ErrTooLarge is the error of a decision that does not fit into a batch of its topic.
var ErrTooLarge = kafkaerr.New(kerr.MessageTooLarge, "the coordinator's records exceed what its topic takes in one batch")

var (
	errNotCoordinator = kafkaerr.New(kerr.NotCoordinator, "this broker does not coordinate that id")
	errLoading        = kafkaerr.New(kerr.CoordinatorLoadInProgress, "the coordinator is loading its state")
	errCommitTimeout  = kafkaerr.New(kerr.RequestTimedOut, "the replicas did not take the coordinator's records in time")
)

// refusal returns what a client is told of an append that certainly left the
// log as it was, and nil for any other failure.
func refusal(err error) error {
	switch wire, _ := errors.AsType[*kerr.Error](err); wire {
	case kerr.MessageTooLarge, kerr.RecordListTooLarge:
		return ErrTooLarge
	case kerr.NotEnoughReplicas:
		return kafkaerr.Wrap(kerr.CoordinatorNotAvailable, err)
	case kerr.InvalidProducerEpoch, kerr.InvalidTxnState, kerr.TransactionCoordinatorFenced:
		return err
	}
	return nil
}

// failure returns what a client is told of a write with an unknown outcome.
// Both codes make it look for the coordinator again and retry.
func failure(err error) error {
	switch wire, _ := errors.AsType[*kerr.Error](err); wire {
	case kerr.NotCoordinator, kerr.NotLeaderForPartition, kerr.FencedLeaderEpoch, kerr.KafkaStorageError:
		return kafkaerr.Wrap(kerr.NotCoordinator, err)
	}
	return kafkaerr.Wrap(kerr.CoordinatorNotAvailable, err)
}
