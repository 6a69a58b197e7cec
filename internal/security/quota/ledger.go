package quota

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"sync"
	"time"

	"golang.org/x/sys/cpu"
)

const (
	// bucketsMax leaves out the fallback buckets, of which each stored quota has at most one.
	bucketsMax    = 50_000
	stripes       = 64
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
	burst   float64
	stripes [stripes]stripe
}

// A stripe has a share of the accounts, so that clients seldom meet at a lock.
type stripe struct {
	mu      sync.Mutex
	buckets map[account]bucket
	swept   time.Time
	_       cpu.CacheLinePad
}

// NewLedger returns a ledger in which nobody has used anything.
func NewLedger(burst time.Duration) *Ledger {
	l := &Ledger{burst: burst.Seconds()}
	for i := range l.stripes {
		l.stripes[i].buckets = map[account]bucket{}
	}
	return l
}

// Burst returns how much a client that was idle may use at once.
func (l *Ledger) Burst(limits *Limits, kind Kind) float64 { return limits[kind].rate * l.burst }

// Charge notes a use, in bytes or seconds, and returns how long the client must wait.
func (l *Ledger) Charge(limits *Limits, kind Kind, used float64, now time.Time) time.Duration {
	limit := &limits[kind]
	if limit.rate == 0 {
		return 0
	}
	level, ok := l.stripeOf(limit.account).fill(limit.account, limit.rate, used, now, bucketsMax/stripes)
	if !ok {
		level, _ = l.stripeOf(limit.fallback).fill(limit.fallback, limit.rate, used, now, math.MaxInt)
	}
	seconds := min(max(level/limit.rate-l.burst, 0), waitMax.Seconds())
	return time.Duration(seconds * float64(time.Second)).Truncate(time.Millisecond)
}

func (l *Ledger) stripeOf(key account) *stripe { return &l.stripes[key[0]%stripes] }

// fill returns the bucket's new level. It makes no bucket in a stripe that has that many already.
func (s *stripe) fill(key account, rate, used float64, now time.Time, most int) (level float64, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.swept) >= sweepInterval {
		s.swept = now
		maps.DeleteFunc(s.buckets, func(_ account, b bucket) bool { return b.levelAt(now) == 0 })
	}
	b, known := s.buckets[key]
	if !known && len(s.buckets) >= most {
		return 0, false
	}
	level = b.levelAt(now) + used
	if now.After(b.at) { // callers read the clock before they take the lock
		b.at = now
	}
	s.buckets[key] = bucket{level, rate, b.at}
	return level, true
}
