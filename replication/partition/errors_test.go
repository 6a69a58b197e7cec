package partition

import (
	"errors"
	"fmt"
	"testing"

	"sazava/internal/kafkaerr"
	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

// The code decides whether a client retries, splits a batch or gives up.
func TestErrorsGetKafkasCodes(t *testing.T) {
	for cause, want := range map[error]int16{
		storage.ErrOutOfRange:           1,
		storage.ErrClosed:               6,
		records.ErrTruncated:            6,
		storage.ErrLargerThanSegment:    18,
		producers.ErrOutOfOrderSequence: 45,
		producers.ErrUnconfirmed:        19,
		producers.ErrProducerFenced:     47,
		producers.ErrTransactionState:   48,
		producers.ErrCoordinatorFenced:  52,
		vfs.ErrDiskFull:                 56,
		vfs.ErrFailed:                   56,
		errors.New("anything else"):     56,
		batch.ErrCorrupt:                2,
		batch.ErrTooLarge:               10,
		batch.ErrTimestamp:              32,
		batch.ErrInvalid:                87,

		errors.Join(records.ErrCorrupt, batch.ErrCorrupt): 56,
	} {
		err := coded(fmt.Errorf("append: %w", cause))
		if got := kafkaerr.Code(err); got != want || !errors.Is(err, cause) {
			t.Errorf("%v: got code %d, want %d", cause, got, want)
		}
	}
}
