// Package follow copies the leaders' logs to this broker's followers.
//
// # Invariants
//
//   - One goroutine and one connection serve all the partitions of one leader
//     (or num.replica.fetchers of each) in one log directory, in one fetch
//     session. So a stalled disk holds up no other.
//   - A request costs what has moved, not what is followed.
//   - A partition that cannot go on leaves the session until its retry, so that
//     it neither delays the others nor makes the leader answer at once.
//   - A partition is asked where it stands, and whom it follows, before each
//     request that names it. The fetchers decide nothing about roles.
package follow

import (
	"context"
	"sync"

	"github.com/rs/zerolog"

	"sazava/internal/settings"
	"sazava/protocol/peer"
	"sazava/replication/internal/throttle"
	"sazava/replication/partition"
)

// Config is what the fetchers need of their broker.
type Config struct {
	NodeID      int32
	BrokerEpoch func() int64
	Settings    func() *settings.Replication
	Peers       peer.Dialer
	Logger      zerolog.Logger
}

type fetcherKey struct {
	leader, lane int32
	disk         string
}

// A Pool is the fetchers of one broker.
type Pool struct {
	config   Config
	throttle throttle.Bucket
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu   sync.Mutex
	crew *crew
}

// A crew is the fetchers of one value of num.replica.fetchers.
type crew struct {
	lanes    int32
	fetchers map[fetcherKey]*fetcher
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	// awaitPrevious keeps two fetchers from serving one partition.
	awaitPrevious func()
}

// Resize follows num.replica.fetchers. If that has changed it ends all fetchers, and every partition needs a Review.
func (p *Pool) Resize() (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	old, lanes := p.crew, p.config.Settings().NumReplicaFetchers
	if old != nil && old.lanes == lanes {
		return false
	}
	ctx, cancel := context.WithCancel(p.ctx)
	p.crew = &crew{lanes: lanes, fetchers: map[fetcherKey]*fetcher{}, ctx: ctx, cancel: cancel, awaitPrevious: func() {}}
	if old != nil {
		old.cancel()
		p.crew.awaitPrevious = sync.OnceFunc(func() { old.awaitPrevious(); old.running.Wait() })
	}
	return true
}

// NewPool returns a Pool that starts its fetchers as they are needed.
func NewPool(config Config) *Pool {
	ctx, cancel := context.WithCancel(context.Background())
	p := &Pool{config: config, ctx: ctx, cancel: cancel}
	p.Resize()
	return p
}

// Review makes the leader's fetcher look at the partition again: with its next
// request or, if urgent, at once. It never blocks.
func (p *Pool) Review(replica *partition.Partition, leader int32, urgent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return
	}
	c := p.crew
	key := fetcherKey{leader, int32((uint32(replica.TopicID[0]) + uint32(replica.Name.Partition)) % uint32(c.lanes)), replica.Disk()}
	f := c.fetchers[key]
	if f == nil {
		f = newFetcher(p, leader)
		c.fetchers[key] = f
		c.running.Add(1)
		p.running.Go(func() {
			defer c.running.Done()
			c.awaitPrevious()
			f.run(c.ctx)
		})
	}
	f.inbox.add(replica, urgent)
}

// Close returns once every fetcher has stopped.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.running.Wait()
}
