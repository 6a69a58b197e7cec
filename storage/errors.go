package storage

import "errors"

var (
	// ErrOutOfRange is an offset below the log's start or above its end.
	ErrOutOfRange = errors.New("offset is out of range")
	// ErrNotMade comes with the cause when a replica has no log, and none could be made.
	ErrNotMade = errors.New("the log could not be made")
	// ErrNeedsMending is a log that stopped halfway through a change of its files. Mend brings it back.
	ErrNeedsMending = errors.New("the log must be loaded again")
	// ErrClosed is a log that was deleted, or whose broker is stopping.
	ErrClosed = errors.New("the log is closed")
	// ErrLargerThanSegment is a batch that no segment of the topic can hold.
	ErrLargerThanSegment = errors.New("the batch is larger than segment.bytes")
)
