package partition

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage"
	"sazava/storage/producers"
	"sazava/storage/tier"
)

// coded gives an error of the log, or of a batch, the code that a client gets.
func coded(err error) error {
	if err == nil {
		return nil
	}
	return kafkaerr.Wrap(codeOf(err), err)
}

// codeOf takes whatever it does not know for trouble with the disk, which clients retry.
func codeOf(err error) *kerr.Error {
	switch {
	case errors.Is(err, storage.ErrOutOfRange):
		return kerr.OffsetOutOfRange
	case errors.Is(err, storage.ErrClosed), errors.Is(err, records.ErrTruncated):
		return kerr.NotLeaderForPartition
	case errors.Is(err, context.DeadlineExceeded):
		return kerr.RequestTimedOut
	case errors.Is(err, tier.ErrDamaged):
		return kerr.KafkaStorageError
	case errors.Is(err, records.ErrCorrupt): // what is stored, not what the client sent
		return kerr.KafkaStorageError
	case errors.Is(err, storage.ErrLargerThanSegment):
		return kerr.RecordListTooLarge
	case errors.Is(err, producers.ErrOutOfOrderSequence):
		return kerr.OutOfOrderSequenceNumber
	case errors.Is(err, producers.ErrUnconfirmed): // every client retries this code, and keeps its leader
		return kerr.NotEnoughReplicas
	case errors.Is(err, producers.ErrTooManyProducers):
		return kerr.PolicyViolation
	case errors.Is(err, producers.ErrProducerFenced):
		return kerr.InvalidProducerEpoch
	case errors.Is(err, producers.ErrCoordinatorFenced):
		return kerr.TransactionCoordinatorFenced
	case errors.Is(err, producers.ErrTransactionState):
		return kerr.InvalidTxnState
	case errors.Is(err, batch.ErrCorrupt), errors.Is(err, batch.ErrIncomplete):
		return kerr.CorruptMessage
	case errors.Is(err, batch.ErrTimestamp):
		return kerr.InvalidTimestamp
	case errors.Is(err, batch.ErrInvalid):
		return kerr.InvalidRecord
	case errors.Is(err, batch.ErrTooLarge):
		return kerr.MessageTooLarge
	}
	return kerr.KafkaStorageError
}
