package quota

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"
	"time"
)

const (
	// bucketsMax leaves out the fallback buckets, of which each stored quota has at most one.
	bucketsMax    = 50_000
	sweepInterval = time.Second
	// waitMax is Kafka's usual idle timeout, which ends a longer wait there. The debt stands.
	waitMax = 10 * time.Minute
)

// An account is a hash, since a client id may be long.
type account [16]byte

func accountOf(kind Kind, scope string, e Entity) account {
	hash := sha256.Sum256(fmt.Append(nil, kind, " ", scope, " ", e.Key()))
	return account(hash[:])
}

// A bucket leaks at the quota's rate.
type bucket struct {
	level, rate float64
	at          time.Time
}

func (b bucket) levelAt(now time.Time) float64 {
	return max(b.level-max(now.Sub(b.at).Seconds(), 0)*b.rate, 0)
}

// A Ledger keeps what one broker's clients have used. It is safe for concurrent use.
type Ledger struct {
	// burst is for how many seconds an idle client saves up its quota.
	burst float64

	mu      sync.Mutex
	buckets map[account]bucket
	swept   time.Time
}

// NewLedger returns a ledger in which nobody has used anything.
func NewLedger(burst time.Duration) *Ledger {
	return &Ledger{burst: burst.Seconds(), buckets: map[account]bucket{}}
}

// Burst returns how much a client that was idle may use at once.
func (l *Ledger) Burst(limits *Limits, kind Kind) float64 { return limits[kind].rate * l.burst }

// Charge notes a use, in bytes or seconds, and returns how long the client must wait.
func (l *Ledger) Charge(limits *Limits, kind Kind, used float64, now time.Time) time.Duration {
	limit := &limits[kind]
	if limit.rate == 0 {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.swept) >= sweepInterval {
		l.swept = now
		maps.DeleteFunc(l.buckets, func(_ account, b bucket) bool { return b.levelAt(now) == 0 })
	}
	key := limit.account
	b, known := l.buckets[key]
	if !known && len(l.buckets) >= bucketsMax {
		key = limit.fallback
		b = l.buckets[key]
	}
	level := b.levelAt(now) + used
	if now.After(b.at) { // callers read the clock before they take the lock
		b.at = now
	}
	l.buckets[key] = bucket{level, limit.rate, b.at}
	seconds := min(max(level/limit.rate-l.burst, 0), waitMax.Seconds())
	return time.Duration(seconds * float64(time.Second)).Truncate(time.Millisecond)
}
