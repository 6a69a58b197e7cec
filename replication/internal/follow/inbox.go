package follow

import (
	"context"
	"sync"
	"time"

	"sazava/internal/wake"
	"sazava/replication/partition"
)

// A parked request keeps a newly followed partition waiting, and with it every
// acks=all write to that partition. The only way out of it is to hang up, at the
// price of a new session. So after one urgent change the fetcher parks only
// briefly for a while, and a burst of changes costs one connection.
//
// A session of thousands of partitions is slow to open. So the request that opens
// one is never hung up on, or a stream of changes could keep any from opening, and
// later ones may go on for as long as opening another would take.
const (
	briefWait   = 10 * time.Millisecond
	briefPeriod = time.Second
	// hangUpGrace lets a request finish that is not parked at all.
	hangUpGrace = 2 * time.Millisecond
	// briefGrace gives up on a leader that is silent although it was told not to park.
	briefGrace = time.Second
	// openingCostMax, for each partition, keeps a leader that once paused from passing for a slow session.
	openingCostMax = 200 * time.Microsecond
)

// An inbox is the part of a fetcher that other goroutines reach.
type inbox struct {
	signal wake.Signal

	mu         sync.Mutex
	partitions map[*partition.Partition]struct{}
	briefUntil time.Time
	// watchdog ends the connection. It runs only while a request is out.
	watchdog *time.Timer
	// grace is how long the request that is out may go on after an urgent change; 0 if it is not to be hurried.
	grace time.Duration
	// openingCost is how long the session took to open.
	openingCost time.Duration
}

func (in *inbox) add(p *partition.Partition, urgent bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.partitions[p] = struct{}{}
	in.signal.Notify()
	if !urgent {
		return
	}
	in.briefUntil = time.Now().Add(briefPeriod)
	if in.grace > 0 {
		in.watchdog.Reset(in.grace)
		in.grace = 0
	}
}

// drain calls take under no lock, since a partition's lock comes before the inbox's.
func (in *inbox) drain(take func(*partition.Partition)) {
	var taken map[*partition.Partition]struct{}
	in.mu.Lock()
	if len(in.partitions) > 0 {
		taken, in.partitions = in.partitions, map[*partition.Partition]struct{}{}
	}
	in.mu.Unlock()
	for p := range taken {
		take(p)
	}
}

// guard makes the watchdog call hangUp.
func (in *inbox) guard(hangUp context.CancelFunc) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.watchdog = time.AfterFunc(time.Hour, hangUp)
	in.watchdog.Stop()
}

// beginRequest returns how long the request may park, given how long it would like to.
func (in *inbox) beginRequest(wait, timeout time.Duration, opening bool, now time.Time) time.Duration {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case opening:
		wait, in.grace = min(wait, briefWait), 0
	case now.Before(in.briefUntil) || wait <= briefWait:
		wait, in.grace = min(wait, briefWait), briefGrace+in.openingCost
	default:
		in.grace = hangUpGrace + in.openingCost
	}
	in.watchdog.Reset(wait + timeout)
	return wait
}

func (in *inbox) noteOpening(took time.Duration, partitions int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.openingCost = min(max(took-briefWait, 0), time.Duration(partitions)*openingCostMax)
}

func (in *inbox) endRequest() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.watchdog.Stop()
	in.grace = 0
}
