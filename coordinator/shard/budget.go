package shard

import (
	"cmp"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/trouble"
)

// The shares of the heap's limit, in percent. They leave room for the partitions,
// for requests, and for the shards of a broker that dies.
const storedPercent, livePercent = 30, 10

// Usage is about the bytes that a machine's state takes. The two parts are
// bounded apart, so that what has piled up does not lock running clients out.
type Usage struct {
	// Stored is groups, their offsets, and transactional ids.
	Stored int64
	// Live is members, and the partitions of open transactions.
	Live int64
}

// Minus returns what is left of u without other.
func (u Usage) Minus(other Usage) Usage { return Usage{u.Stored - other.Stored, u.Live - other.Live} }

// A Budget is the memory that all of a broker's machines share. It refuses only
// requests that would add to their state. What a log holds is always loaded.
type Budget struct {
	limit        Usage
	stored, live atomic.Int64
	// Refusals holds the last refusal for want of memory, and CountRefusals the last at a machine's own limit on a count.
	Refusals, CountRefusals trouble.Event
}

// NewBudget returns the coordinators' share of a heap of at most heapBytes, where 0 is no limit.
func NewBudget(heapBytes int64) *Budget {
	heapBytes = cmp.Or(heapBytes, math.MaxInt64)
	return &Budget{limit: Usage{heapBytes / 100 * storedPercent, heapBytes / 100 * livePercent}}
}

// Used returns what the loaded machines take.
func (b *Budget) Used() Usage { return Usage{b.stored.Load(), b.live.Load()} }

// An Account is one machine's part of a Budget. With a nil Budget it admits everything.
type Account struct {
	Budget *Budget
	used   Usage
	// open keeps a machine that is dropped before it has loaded from being counted.
	open bool
}

// Add counts a change of the machine's state.
func (a *Account) Add(change Usage) {
	a.used = Usage{a.used.Stored + change.Stored, a.used.Live + change.Live}
	a.share(change)
}

func (a *Account) share(change Usage) {
	if a.open && a.Budget != nil && change != (Usage{}) {
		a.Budget.stored.Add(change.Stored)
		a.Budget.live.Add(change.Live)
	}
}

// Open is called when the machine has loaded.
func (a *Account) Open() {
	a.open = true
	a.share(a.used)
}

// Close is called when it is unloaded.
func (a *Account) Close() {
	a.share(Usage{}.Minus(a.used))
	a.open = false
}

// Admit returns POLICY_VIOLATION if there is no room for the state to grow by that much.
func (a *Account) Admit(growth Usage, now time.Time) error {
	switch b := a.Budget; {
	case b == nil:
	case growth.Stored > 0 && b.stored.Load()+growth.Stored > b.limit.Stored:
		return b.refuse("groups, offsets and transactional ids", b.limit.Stored, now)
	case growth.Live > 0 && b.live.Load()+growth.Live > b.limit.Live:
		return b.refuse("members of groups and open transactions", b.limit.Live, now)
	}
	return nil
}

// AtCount notes and returns the error of a limit on a count.
func (a *Account) AtCount(refusal error, now time.Time) error {
	if a.Budget != nil {
		a.Budget.CountRefusals.Note(now, refusal.Error())
	}
	return refusal
}

func (b *Budget) refuse(what string, limit int64, now time.Time) error {
	why := fmt.Sprintf("%s have used up their share of this broker's memory limit, %d KiB", what, limit>>10)
	b.Refusals.Note(now, why)
	return kafkaerr.New(kerr.PolicyViolation, "%s", why)
}
