// Package trouble tracks the states in which a node refuses work or cannot
// fail over, so that none of them is silent.
//
// # Invariants
//
//   - Each state is one Condition. Its warnings, its metric, its alert and the
//     lines that people are shown all come from that one row.
//   - A condition that is reported is logged at once, again every RemindEvery,
//     and once more when it ends.
//   - Reading a Board never waits for an observation.
package trouble

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"
)

// A Severity is the label of a condition's alert.
type Severity string

const (
	// Critical means that work is refused, or that the next failure will not be survived.
	Critical Severity = "critical"
	// Warning means that the cluster serves with less to spare than it should have.
	Warning Severity = "warning"
)

// A Condition is one kind of trouble.
type Condition struct {
	// Name is in snake case, and labels the metric.
	Name     string
	Severity Severity
	// Meaning and Remedy are whole sentences for an operator.
	Meaning, Remedy string
	// After is how long the state must last to be reported, which keeps an ordinary failover quiet.
	After time.Duration
	// Alert names a written alert that covers the condition. If it is empty, one is generated.
	Alert string
	// Observe returns the particulars, or "" if all is well. One goroutine
	// calls it about once a second. It must not wait for a disk or the network.
	Observe func(now time.Time) string
}

// AlertName returns the name of the alert that fires for the condition.
func (c Condition) AlertName() string {
	if c.Alert != "" {
		return c.Alert
	}
	var name strings.Builder
	name.WriteString("Sazava")
	for word := range strings.SplitSeq(c.Name, "_") {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}

// A Report is a condition that holds on one node.
type Report struct {
	Name     string    `json:"name"`
	Severity Severity  `json:"severity"`
	Meaning  string    `json:"meaning"`
	Remedy   string    `json:"remedy"`
	Detail   string    `json:"detail"`
	Since    time.Time `json:"since"`
}

// String returns one line, in which the particulars are quoted.
func (r Report) String() string {
	if r.Detail == "" {
		return fmt.Sprintf("%s: %s %s", r.Name, r.Meaning, r.Remedy)
	}
	return fmt.Sprintf("%s (%q): %s %s", r.Name, r.Detail, r.Meaning, r.Remedy)
}

// Lingers is how long an Event counts as trouble. It outlasts a usual interval between scrapes.
const Lingers = time.Minute

// An Event turns something that happens, such as a refusal, into a state that
// can be observed. The zero Event is ready, and safe for concurrent use.
type Event struct{ last atomic.Pointer[occurrence] }

type occurrence struct {
	at     time.Time
	detail string
}

// Note records that the event has happened. The detail must not be empty.
func (e *Event) Note(now time.Time, detail string) { e.last.Store(&occurrence{now, detail}) }

// Observe returns the last detail for as long as it lingers, and then "".
func (e *Event) Observe(now time.Time) string {
	if last := e.last.Load(); last != nil && now.Sub(last.at) < Lingers {
		return last.detail
	}
	return ""
}
