package batch

import (
	"errors"
	"fmt"
)

var (
	// ErrIncomplete means that the bytes end before the batch does.
	ErrIncomplete = errors.New("incomplete record batch")
	// ErrCorrupt means that the bytes are not those that were written.
	ErrCorrupt = errors.New("corrupt record batch")
	// ErrInvalid means that the batch is intact but breaks a rule.
	ErrInvalid = errors.New("invalid record batch")
	// ErrTooLarge means that the batch exceeds a limit, as it is or decompressed.
	ErrTooLarge = errors.New("record batch too large")
	// ErrTimestamp means that a record's time is outside what its topic takes.
	ErrTimestamp = errors.New("invalid timestamp")
)

// A RecordError says why one record was refused.
type RecordError struct {
	Index   int32 // the record's place in its batch
	Message string
}

// A RecordsError refuses a batch because of some of its records.
type RecordsError struct {
	// Kind is ErrTimestamp if any record's time was refused, else ErrInvalid.
	Kind error
	// Records names the first thousand at most, and at least one.
	Records []RecordError
}

const recordErrorsMax = 1000

func (e *RecordsError) Error() string {
	return fmt.Sprintf("%v: record %d: %s", e.Kind, e.Records[0].Index, e.Records[0].Message)
}

func (e *RecordsError) Unwrap() error { return e.Kind }

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
