// Package throttle holds replication traffic to a rate.
//
// # Invariants
//
//   - A transfer may start whenever nothing is owed, and is paid for
//     afterwards, so a batch larger than the rate still gets through.
//   - Idle time earns at most a tenth of a second of credit.
package throttle

import (
	"math"
	"slices"
	"sync"
	"time"

	"sazava/internal/settings"
)

// Unlimited is the rate that throttles nothing.
const Unlimited = math.MaxInt64

const (
	creditSeconds = 0.1
	// waitMax makes a waiter notice soon that the rate was raised.
	waitMax = 500 * time.Millisecond
)

// A Bucket is safe for concurrent use. Rates are in bytes a second.
type Bucket struct {
	mu      sync.Mutex
	owed    float64
	updated time.Time
}

// Wait returns how long to hold off before asking again, or 0 to go ahead.
func (b *Bucket) Wait(rate int64, now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.repay(rate, now)
	if b.owed <= 0 {
		return 0
	}
	seconds := min(b.owed/float64(rate), waitMax.Seconds())
	return max(time.Duration(seconds*float64(time.Second)), time.Millisecond)
}

// Spend records a transfer.
func (b *Bucket) Spend(bytes int, rate int64, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.repay(rate, now)
	b.owed += float64(bytes)
}

func (b *Bucket) repay(rate int64, now time.Time) {
	if now.After(b.updated) {
		b.owed = max(b.owed-now.Sub(b.updated).Seconds()*float64(rate), -creditSeconds*float64(rate))
		b.updated = now
	}
}

// Portion returns the most that one transfer should ask for, to keep the flow even.
func Portion(rate int64) int { return int(min(rate/4+1, math.MaxInt32)) }

// Covers reports whether a topic's list of throttled replicas names this one.
func Covers(list settings.ThrottledReplicas, partition, broker int32) bool {
	return list.All || slices.Contains(list.Replicas, settings.Replica{Partition: partition, Broker: broker})
}
