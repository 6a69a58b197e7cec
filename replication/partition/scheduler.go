package partition

import (
	"sync"
	"time"
)

// A Scheduler is a partition's only source of time and concurrency, so that a
// simulation can run it on one goroutine.
type Scheduler interface {
	Now() time.Time
	AfterFunc(time.Duration, func()) Timer
	// Go runs work soon, outside the caller's locks.
	Go(work func())
}

// A Timer is what a partition needs of a *time.Timer.
type Timer interface {
	Reset(time.Duration) bool
	Stop() bool
}

// Goroutines is the Scheduler of a running broker. Wait returns once the
// goroutines of all partitions, which must be closed, have ended.
type Goroutines struct{ sync.WaitGroup }

// Now implements Scheduler.
func (*Goroutines) Now() time.Time { return time.Now() }

// AfterFunc implements Scheduler.
func (*Goroutines) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }
