package shard

import "time"

// NoProducer is the producer of a record that is not part of a transaction.
const NoProducer int64 = -1

// A Record is one entry of an internal topic. A nil Value is a tombstone.
type Record struct{ Key, Value []byte }

// A Position is where a record stands in the log.
type Position struct {
	Offset    int64
	Timestamp time.Time
	// ProducerID is NoProducer unless the record waits for a marker.
	ProducerID int64
}

// A Replayer takes a log's entries in order.
type Replayer interface {
	// Replay is the only way that durable state changes. It must not keep r's bytes.
	Replay(r Record, at Position) error
	// ReplayMarker ends a producer's transaction, of which there may be no records.
	ReplayMarker(producerID int64, commit bool)
}

// A Machine is the state of one partition. It has no clock and does no I/O.
type Machine interface {
	Replayer
	// Loaded is called once, when all that was replayed is committed.
	Loaded(now time.Time)
	// NextDeadline is when Tick is due, or zero for never. It is asked after
	// every decision, so it must be cheap.
	NextDeadline() time.Time
	// Tick handles some or all of the deadlines that have passed.
	Tick(now time.Time) Decision
	// Unloaded fails the calls that the machine has parked. It is the last call
	// on a machine that was loaded, and follows the last OnCommit.
	Unloaded()
}

// An AbortWatcher is a Machine that is told when its shard writes an abort marker of the first protocol.
type AbortWatcher interface {
	Aborted(producerID int64, now time.Time)
}

// A Decision is what a machine wants written.
//
// The log may refuse it outright: it is too large, too few replicas are in sync,
// or its transaction is fenced. Then it is not replayed, OnCommit gets the error
// at once and the machine lives on. After any other failure the machine is unloaded.
type Decision struct {
	// Records are written in one batch, so they survive together or not at all.
	Records []Record
	// Separable lets records that are too many for one batch be spread over
	// several. Every prefix of them must then make a valid state.
	Separable bool
	// Transaction, if set, makes the records part of a producer's transaction.
	Transaction *Transaction
	// OnCommit are each called once, in order and under the shard's lock: with
	// nil when these and all earlier records are committed, else with the error.
	OnCommit []func(error)
}

// A Transaction is a producer's verified claim to write to a shard's partition.
type Transaction struct {
	ProducerID    int64
	ProducerEpoch int16
	// Guard ties the verification to the append; the log checks it.
	Guard uint64
	// V2 is set for a producer whose epoch rises with each transaction (KIP-890).
	V2 bool
}

// A Marker ends a transaction on one partition.
type Marker struct {
	ProducerID       int64
	ProducerEpoch    int16
	CoordinatorEpoch int32
	Commit           bool
	V2               bool
	// Ending tells one transaction from the next where the epoch does not. It is 0 if V2 is set.
	Ending int64
}
