package shard

import (
	"sync"
	"time"

	"sazava/internal/wake"
)

// A Scheduler is a Runtime's source of time and concurrency, so that a
// simulation can run it on one goroutine.
type Scheduler interface {
	Now() time.Time
	AfterFunc(time.Duration, func()) Timer
	// Go runs work soon, outside the caller's locks.
	Go(work func())
	// Watch runs step as Go does, and again after each notice, until step returns false.
	Watch(changed wake.Signal, step func() (again bool))
	// Wait returns once all that Go and Watch started has ended.
	Wait()
}

// A Timer is what a shard needs of a *time.Timer.
type Timer interface {
	Reset(time.Duration) bool
	Stop() bool
}

// goroutines is the Scheduler of a running broker.
type goroutines struct {
	sync.WaitGroup
	// starting orders a caller's Go before that of the shard's closing, and so before Wait, as a WaitGroup demands.
	starting sync.Mutex
}

func (g *goroutines) Go(work func()) {
	g.starting.Lock()
	defer g.starting.Unlock()
	g.WaitGroup.Go(work)
}

func (*goroutines) Now() time.Time { return time.Now() }

func (*goroutines) AfterFunc(d time.Duration, fire func()) Timer { return time.AfterFunc(d, fire) }

func (g *goroutines) Watch(changed wake.Signal, step func() bool) {
	g.Go(func() {
		for step() {
			<-changed
		}
	})
}
