// Package history judges what clients were told during a run with faults.
//
// # Invariants
//
//   - It does no I/O and reads no clock: the same events give the same anomalies.
//   - Events come in the order in which they happened, and a call is announced
//     before it is made.
//   - A call with an unknown outcome may take effect or not, but never in part.
//   - Every reader is read_committed.
package history

import (
	"fmt"
	"time"
)

// An Outcome is what a caller knows of its call.
type Outcome string

// Begun announces a call, and one of the others ends it.
const (
	Begun   Outcome = "begun"
	OK      Outcome = "ok"
	Failed  Outcome = "failed"
	Unknown Outcome = "unknown"
)

// A Call is a kind of event.
type Call string

const (
	// Write produces the record ID. Offset is set once it is OK.
	Write Call = "write"
	// End asks for Txn to be committed. An abort is an End that Failed, and was never Begun.
	End Call = "end"
	// Read is the record ID as a consumer got it. One with no Group reads all of its topics.
	Read Call = "read"
	// Commit stores Offset for Group. With a Txn, it takes that transaction's outcome.
	Commit Call = "commit"
	// Position is Group's stored Offset, as told to a question that was put at Asked.
	Position Call = "position"
	// Deliver is the record ID as a share consumer got it, from a fetch that was sent at Asked.
	Deliver Call = "deliver"
	// Accept acknowledges the record at Offset to its share group.
	Accept Call = "accept"
	// DeadLetter is the copy of the record ID, which was at Offset, as it was read.
	DeadLetter Call = "dead letter"

	// Fault and Sample are there for people to read.
	Fault  Call = "fault"
	Sample Call = "sample"
)

// An ID names a record: its writer, and how many that writer had sent before.
type ID struct {
	Writer string `json:"writer"`
	Number int64  `json:"number"`
}

func (id ID) String() string { return fmt.Sprintf("%s#%d", id.Writer, id.Number) }

// A Partition is one of a topic.
type Partition struct {
	Topic string `json:"topic,omitempty"`
	Index int32  `json:"partition"`
}

func (p Partition) String() string { return fmt.Sprintf("%s-%d", p.Topic, p.Index) }

// An Event is a line of the history.
type Event struct {
	At      time.Duration `json:"at"`
	Call    Call          `json:"call"`
	Outcome Outcome       `json:"outcome"`
	Client  string        `json:"client,omitempty"`
	Partition
	Offset int64 `json:"offset"`
	ID     ID    `json:"id,omitzero"`
	// Source is the record that a transaction's Write is a copy of.
	Source ID            `json:"source,omitzero"`
	Txn    string        `json:"txn,omitempty"`
	Group  string        `json:"group,omitempty"`
	Asked  time.Duration `json:"asked,omitempty"`
	Note   string        `json:"note,omitempty"`
}

// A Kind is a broken promise.
type Kind string

// The kinds of anomaly.
const (
	Lost        Kind = "lost"
	Duplicated  Kind = "duplicated"
	Reordered   Kind = "reordered"
	AbortedRead Kind = "aborted read"
	Phantom     Kind = "phantom"
	Torn        Kind = "torn transaction"
	Rewound     Kind = "offset went back"
	Redelivered Kind = "delivered after its accept"
)

// An Anomaly is evidence of a broken promise.
type Anomaly struct {
	Kind   Kind
	Detail string
}

func (a Anomaly) String() string { return string(a.Kind) + ": " + a.Detail }
