package shard

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/metadata"
)

const (
	// loadPatience is how long a call waits for a shard that is about to serve.
	// Small shards load well within it, which spares their clients a back-off.
	loadPatience = 250 * time.Millisecond
	// loadsMax bounds the logs that are read at once, and so their buffers.
	loadsMax = 4
)

// Options configures a Runtime.
type Options[M Machine] struct {
	NodeID int32
	// OpenLog returns a partition that this broker leads in the given epoch.
	OpenLog func(partition, leaderEpoch int32) (Log, error)
	// NewMachine returns an empty machine, for each attempt to load.
	NewMachine func(partition, leaderEpoch int32) M
	// Hear passes on to a machine what Tell was given. It may be nil if Tell is never called.
	Hear func(m M, news News, now time.Time) Decision
	// CommitTimeout is how long a write may wait for the replicas.
	CommitTimeout time.Duration
	// Scheduler is nil for goroutines and the system's clock.
	Scheduler Scheduler
	Logger    zerolog.Logger
}

// News is a set of bits, to which a machine's package gives their meaning.
type News uint32

// A Runtime holds the shards of one internal topic.
type Runtime[M Machine] struct {
	options Options[M]
	// shards has an entry for each partition, nil where another broker leads.
	shards atomic.Pointer[[]*shard[M]]
	// created is closed once the topic has been seen.
	created chan struct{}
	loads   chan struct{}

	mu     sync.Mutex // orders Assign, Tell and Close
	topic  *metadata.Topic
	closed bool
	seen   bool
}

// New returns a Runtime that leads nothing yet.
func New[M Machine](options Options[M]) *Runtime[M] {
	if options.Scheduler == nil {
		options.Scheduler = new(goroutines)
	}
	r := &Runtime[M]{options: options, created: make(chan struct{}), loads: make(chan struct{}, loadsMax)}
	r.shards.Store(new([]*shard[M]))
	return r
}

// Assign starts loading the partitions of topic that this broker has come to
// lead, and unloading those it has lost. It waits for neither. The topic is nil
// while it does not exist.
func (r *Runtime[M]) Assign(topic *metadata.Topic) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed && topic != r.topic {
		r.assign(topic)
	}
}

func (r *Runtime[M]) assign(topic *metadata.Topic) {
	old := *r.shards.Load()
	var next []*shard[M]
	if topic != nil {
		next = make([]*shard[M], len(topic.Partitions))
	}
	for i, s := range old {
		switch {
		case s == nil:
		case i < len(next) && topic.ID == r.topic.ID && r.leads(topic.Partitions[i]) && topic.Partitions[i].LeaderEpoch == s.leaderEpoch:
			next[i] = s
		default:
			s.close()
		}
	}
	for i := range next {
		if p := topic.Partitions[i]; next[i] == nil && r.leads(p) {
			next[i] = startShard(r, int32(i), p.LeaderEpoch)
		}
	}
	r.topic = topic
	r.shards.Store(&next)
	if topic != nil && !r.seen {
		r.seen = true
		close(r.created)
	}
}

func (r *Runtime[M]) leads(p *metadata.Partition) bool { return p.Leader == r.options.NodeID }

// Close unloads every shard and returns once all work has stopped.
func (r *Runtime[M]) Close() {
	r.mu.Lock()
	r.closed = true
	r.assign(nil)
	r.mu.Unlock()
	r.options.Scheduler.Wait()
}

// Do runs decide on the machine that holds key, on the caller's goroutine, then
// appends and replays the decision. It returns nil once all that the shard has
// written is committed; only then may the caller show what decide saw.
//
// An error is NOT_COORDINATOR, COORDINATOR_LOAD_IN_PROGRESS,
// COORDINATOR_NOT_AVAILABLE, ErrTooLarge, or the log's refusal of a transaction.
func (r *Runtime[M]) Do(ctx context.Context, key string, decide func(m M, now time.Time) Decision) error {
	return r.Start(ctx, key, decide).Wait(ctx)
}

// Start is Do without the wait for the commit. Once ctx has ended, it does not wait for a load either.
func (r *Runtime[M]) Start(ctx context.Context, key string, decide func(m M, now time.Time) Decision) Ticket {
	shards := *r.shards.Load()
	if len(shards) == 0 {
		// The client may have heard of the new topic from a broker that is ahead of this one.
		awaitBriefly(ctx, r.created)
		if shards = *r.shards.Load(); len(shards) == 0 {
			return Ticket{err: errNotCoordinator}
		}
	}
	s := shards[PartitionOf(key, int32(len(shards)))]
	if s == nil {
		return Ticket{err: errNotCoordinator}
	}
	s.awaitLoad(ctx)
	return s.decide(decide)
}

// Each is Do on every shard that this broker leads, in order of partition.
// It visits all that are loaded, and fails if any is not.
func (r *Runtime[M]) Each(ctx context.Context, decide func(m M, now time.Time) Decision) error {
	patience, cancel := context.WithTimeout(ctx, loadPatience)
	defer cancel()
	var tickets []Ticket
	for _, s := range r.led() {
		s.awaitLoad(patience)
		tickets = append(tickets, s.decide(decide))
	}
	var first error
	for _, ticket := range tickets {
		first = cmp.Or(first, ticket.Wait(ctx))
	}
	return first
}

// Tell has every loaded machine hear news, soon and before its next decision, and
// waits for nothing. A machine that is still loading may miss it, and so must catch up in Loaded.
func (r *Runtime[M]) Tell(news News) {
	if news == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.led() {
		s.tell(news)
	}
}

// WriteMarker appends a marker to a partition and replays it.
func (r *Runtime[M]) WriteMarker(ctx context.Context, partition int32, marker Marker) Ticket {
	shards := *r.shards.Load()
	if partition < 0 || int(partition) >= len(shards) || shards[partition] == nil {
		return Ticket{err: errNotCoordinator}
	}
	shards[partition].awaitLoad(ctx)
	return shards[partition].writeMarker(marker)
}

func (r *Runtime[M]) led() []*shard[M] {
	return slices.DeleteFunc(slices.Clone(*r.shards.Load()), func(s *shard[M]) bool { return s == nil })
}

func awaitBriefly(ctx context.Context, done <-chan struct{}) {
	if ctx.Err() != nil {
		return
	}
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(loadPatience):
	}
}
