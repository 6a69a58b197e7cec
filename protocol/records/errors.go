package records

import "errors"

var (
	// ErrCorrupt is stored or replicated bytes that are no valid run of batches.
	ErrCorrupt = errors.New("corrupt log")
)

// ErrDamaged refuses a read of records that are known to be damaged. It passes once they are mended or set aside.
var ErrDamaged = errors.New("the records are damaged and wait to be mended")
