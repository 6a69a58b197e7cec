package partition

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/logtypes"
	"sazava/protocol/batch"
	"sazava/protocol/records"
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
	case errors.Is(err, logtypes.ErrOutOfRange):
		return kerr.OffsetOutOfRange
	case errors.Is(err, logtypes.ErrClosed), errors.Is(err, records.ErrTruncated):
		return kerr.NotLeaderForPartition
	case errors.Is(err, logtypes.ErrCorrupt): // what is stored, not what the client sent
		return kerr.KafkaStorageError
	case errors.Is(err, logtypes.ErrLargerThanSegment):
		return kerr.RecordListTooLarge
	case errors.Is(err, logtypes.ErrOutOfOrderSequence):
		return kerr.OutOfOrderSequenceNumber
	case errors.Is(err, logtypes.ErrUnconfirmed): // every client retries this code, and keeps its leader
		return kerr.NotEnoughReplicas
	case errors.Is(err, logtypes.ErrTooManyProducers):
		return kerr.PolicyViolation
	case errors.Is(err, logtypes.ErrProducerFenced):
		return kerr.InvalidProducerEpoch
	case errors.Is(err, logtypes.ErrCoordinatorFenced):
		return kerr.TransactionCoordinatorFenced
	case errors.Is(err, logtypes.ErrTransactionState):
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
