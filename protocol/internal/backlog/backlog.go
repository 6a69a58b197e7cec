// Package backlog bounds the memory that is held while clients take their time:
// replies that they have not read, and requests that they have parked.
//
// # Invariants
//
//   - Nobody waits here. Over the limit, those that have held longest are closed.
//   - Below the limit no lock is taken, and small holdings are not counted.
package backlog

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

// uncountedBytes is part of what any connection costs.
const uncountedBytes = 16 << 10

// ErrEvicted is why a connection is closed.
var ErrEvicted = errors.New("too much memory waits for slow clients, and this one has kept its share the longest")

// A Ledger counts for all of a server's connections.
type Ledger struct {
	limit        int64
	total, clock atomic.Int64

	mu       sync.Mutex
	accounts map[*Account]struct{}
}

// NewLedger returns a Ledger that passes limit only by its newest holding.
func NewLedger(limit int64) *Ledger { return &Ledger{limit: limit, accounts: map[*Account]struct{}{}} }

// An Account has one holding at a time.
type Account struct {
	ledger      *Ledger
	evict       func(error)
	held, since atomic.Int64
}

// Open returns an account whose connection evict closes, without blocking.
func (l *Ledger) Open(evict func(error)) *Account {
	a := &Account{ledger: l, evict: evict}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.accounts[a] = struct{}{}
	return a
}

// Close is the last call.
func (a *Account) Close() {
	a.Release()
	a.ledger.mu.Lock()
	defer a.ledger.mu.Unlock()
	delete(a.ledger.accounts, a)
}

// Tight reports whether to hold less than would be fastest.
func (a *Account) Tight() bool { return a.ledger.total.Load() > a.ledger.limit/2 }

// Hold counts bytes until Release.
func (a *Account) Hold(bytes int) {
	if bytes <= uncountedBytes {
		return
	}
	l := a.ledger
	a.since.Store(l.clock.Add(1))
	a.held.Store(int64(bytes))
	if l.total.Add(int64(bytes)) > l.limit {
		l.makeRoom(a)
	}
}

// Release ends the holding, if there is one.
func (a *Account) Release() {
	if a.held.Load() > 0 {
		a.ledger.total.Add(-a.held.Swap(0))
	}
}

// makeRoom frees an eighth more than it must, so that a flood does not sort at every step.
func (l *Ledger) makeRoom(newest *Account) {
	type holder struct {
		*Account
		since int64
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var holders []holder
	for a := range l.accounts {
		if a != newest && a.held.Load() > 0 {
			holders = append(holders, holder{a, a.since.Load()})
		}
	}
	slices.SortFunc(holders, func(a, b holder) int { return cmp.Compare(a.since, b.since) })
	for _, h := range holders {
		if l.total.Load() <= l.limit-l.limit/8 {
			return
		}
		h.Release()
		h.evict(ErrEvicted)
	}
}
