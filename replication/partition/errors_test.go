package partition

import (
	"errors"
	"fmt"
	"testing"

	"sazava/internal/kafkaerr"
	"sazava/internal/logtypes"
	"sazava/protocol/batch"
	"sazava/protocol/records"
)

// The code decides whether a client retries, splits a batch or gives up.
func TestErrorsGetKafkasCodes(t *testing.T) {
	for cause, want := range map[error]int16{
		logtypes.ErrOutOfRange:         1,
		logtypes.ErrClosed:             6,
		records.ErrTruncated:           6,
		logtypes.ErrLargerThanSegment:  18,
		logtypes.ErrOutOfOrderSequence: 45,
		logtypes.ErrUnconfirmed:        19,
		logtypes.ErrProducerFenced:     47,
		logtypes.ErrTransactionState:   48,
		logtypes.ErrCoordinatorFenced:  52,
		logtypes.ErrDiskFull:           56,
		logtypes.ErrFailed:             56,
		errors.New("anything else"):    56,
		batch.ErrCorrupt:               2,
		batch.ErrTooLarge:              10,
		batch.ErrTimestamp:             32,
		batch.ErrInvalid:               87,

		errors.Join(logtypes.ErrCorrupt, batch.ErrCorrupt): 56,
	} {
		err := coded(fmt.Errorf("append: %w", cause))
		if got := kafkaerr.Code(err); got != want || !errors.Is(err, cause) {
			t.Errorf("%v: got code %d, want %d", cause, got, want)
		}
	}
}
