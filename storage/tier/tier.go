package tier

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/trouble"
	"sazava/internal/wake"
)

const (
	// retryWait is how long a failure is the answer, before the store is asked again.
	retryWait    = time.Second
	searchesMax  = 4
	restartsMax  = 32
	probeTimeout = 5 * time.Second
)

// Options configure a broker's tier.
type Options struct {
	NodeID   int32
	Bucket   Bucket
	Settings func() *settings.Tier
	// MemoryLimit is the heap's.
	MemoryLimit int64
	// Current returns the metadata as it is now, and fails if that cannot be known.
	Current func(context.Context) (*metadata.Image, error)
	// Register gives a topic an entry among the TierEntries unless it has one. With no values it deletes the entry.
	Register func(ctx context.Context, id string, values map[string]string) error
	Logger   zerolog.Logger

	// Now, Go and NewID are the only sources of time, concurrency and chance for a Replica, so that a simulation can run it.
	Now   func() time.Time
	Go    func(work func())
	NewID func() uint64
}

// A Tier is what the replicas of one broker share.
type Tier struct {
	Options
	// life ends the work that no caller waits for.
	life  context.Context
	image atomic.Pointer[metadata.Image]
	due   wake.Signal
	cache cache
	// searches and restarts bound the downloads that pass the cache by.
	searches, restarts chan struct{}
	topics             topics
	copiers            copiers
	// held stops all copying and deleting, while another cluster may have the same folders.
	held atomic.Bool
	// keepsUntil is when retention may first delete, in Unix milliseconds.
	keepsUntil atomic.Int64
	// unanswered is the last call of Current that failed.
	unanswered atomic.Pointer[attempt]

	copyPace, fetchPace pace
	counters            counters
	failures            failures
	// ReadFailures notes the reads that the store did not answer, and BadObjects those that it answered with too little or the wrong bytes.
	ReadFailures, BadObjects trouble.Event
	// The logs are sampled, since every reader tries again and again, and all partitions fail together.
	readLog, failureLog zerolog.Logger
}

type counters struct{ copiedBytes, fetchedBytes, deletedObjects, errors atomic.Int64 }

// New starts nothing. What it later gives to Go ends soon after life does.
func New(life context.Context, o Options) *Tier {
	t := &Tier{
		Options: o, life: life, due: wake.NewSignal(), searches: make(chan struct{}, searchesMax), restarts: make(chan struct{}, restartsMax),
		readLog:    o.Logger.Sample(&zerolog.BurstSampler{Burst: 3, Period: time.Minute}),
		failureLog: o.Logger.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Minute}),
	}
	t.failures.of, t.topics.described, t.topics.emptySince = map[job]error{}, map[metadata.TopicID]described{}, map[string]time.Time{}
	t.cache.init(t)
	return t
}

// Apply takes each image before the replicas do. It never waits.
func (t *Tier) Apply(image *metadata.Image) { t.image.Store(image) }

// Wake has Run look at once for replicas whose role has changed.
func (t *Tier) Wake() { t.due.Notify() }

// KeepAllFor puts off what the topics' settings would delete from the store, since those may come from an old backup.
func (t *Tier) KeepAllFor(wait time.Duration) { t.keepsUntil.Store(t.Now().Add(wait).UnixMilli()) }

func (t *Tier) keepsAll() bool { return t.Now().UnixMilli() < t.keepsUntil.Load() }

// catchUp returns once the replicas have all that etcd holds. A failure is the answer for a task interval,
// or else the copiers would wait out etcd's time-out for one partition after another.
func (t *Tier) catchUp(ctx context.Context) error {
	if last := t.unanswered.Load(); last != nil && t.Now().Sub(last.endedAt).Abs() < t.Settings().TaskInterval {
		return last.err
	}
	_, err := t.Current(ctx)
	if err != nil {
		t.unanswered.Store(&attempt{err: err, endedAt: t.Now()})
	}
	return err
}

const storeItself = "the store"

// Probe tries what the tier needs of the store: to list, write, read and delete.
// It lists first, since some stores make a misspelt bucket at the first write.
func (t *Tier) Probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	folder := t.Settings().KeyPrefix + ".probe/"
	key := folder + strconv.Itoa(int(t.NodeID))
	_, err := t.Bucket.Folders(ctx, folder)
	if err == nil {
		err = putDocument(ctx, t.Bucket, key, new(Description))
	}
	if err == nil {
		if _, err = getDocument[Description](ctx, t.Bucket, key); errors.Is(err, ErrMissing) { // another cluster's node has the same id
			err = nil
		}
	}
	if err == nil {
		err = t.Bucket.Delete(ctx, []string{key})
	}
	t.note(job{name: storeItself}, err)
	return err
}

// failures holds the error of the last attempt at each piece of background work that is failing.
type failures struct {
	mu sync.Mutex
	of map[job]error
}

// A job is a replica's work, or else some of the broker's that has a name.
type job struct {
	name    string
	replica *Replica
}

// note logs when a job begins to fail.
func (t *Tier) note(j job, err error) {
	f := &t.failures
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil || t.life.Err() != nil {
		delete(f.of, j)
		return
	}
	t.counters.errors.Add(1)
	if f.of[j] == nil {
		t.failureLog.Error().Err(err).Str("for", j.name).Msg("tiered storage is failing; what is not copied stays on disk")
	}
	f.of[j] = err
}

// Failures names the background work that failed when it was last tried, and gives the cause for the first.
func (t *Tier) Failures() (names []string, cause error) {
	t.failures.mu.Lock()
	failing := maps.Clone(t.failures.of)
	t.failures.mu.Unlock()
	for _, j := range slices.SortedFunc(maps.Keys(failing), func(a, b job) int { return strings.Compare(a.name, b.name) }) {
		if j.replica != nil && j.replica.owner.TierRole().Closed {
			t.note(j, nil)
		} else {
			names, cause = append(names, j.name), cmp.Or(cause, failing[j])
		}
	}
	return names, cause
}

func (t *Tier) noteRead(r *Replica, err error) {
	if t.life.Err() != nil {
		return
	}
	t.counters.errors.Add(1)
	event := &t.ReadFailures
	if isBadObject(err) {
		event = &t.BadObjects
	}
	event.Note(t.Now(), r.name.String()+": "+err.Error())
	t.readLog.Error().Err(err).Stringer("partition", r.name).Msg("cannot read from the object store")
}

// Run tends the replicas, each at the task interval and when its role changes, until the Tier's life ends.
func (t *Tier) Run(replicas iter.Seq[*Replica]) {
	ticker := time.NewTicker(t.Settings().TaskInterval)
	defer ticker.Stop()
	t.held.Store(true)
	t.Go(t.watchForClones)
	var housekeeping atomic.Bool
	for ticked := true; t.life.Err() == nil; {
		for r := range replicas {
			if r.claimTurn(ticked) {
				t.enqueue(r)
			}
		}
		if ticked && housekeeping.CompareAndSwap(false, true) {
			t.Go(func() {
				defer housekeeping.Store(false)
				t.keepHouse()
			})
		}
		select {
		case <-t.life.Done():
		case <-ticker.C:
			ticked = true
		case <-t.due:
			ticked = false
		}
	}
}

// copiers are the goroutines that tend replicas. There are none while no replica waits.
type copiers struct {
	mu      sync.Mutex
	running int32
	// waiting has each replica at most once.
	waiting []*Replica
}

func (t *Tier) enqueue(r *Replica) {
	c := &t.copiers
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting = append(c.waiting, r); c.running >= t.Settings().Copiers {
		return
	}
	c.running++
	t.Go(func() {
		for r := t.dequeue(); r != nil; r = t.dequeue() {
			more, _ := r.Tend(t.life) // it notes a failure
			if more {                 // it goes to the back, so that a long backlog delays no other
				t.enqueue(r)
			} else {
				r.claimed.Store(false)
			}
		}
	})
}

// dequeue ends a copier with nil.
func (t *Tier) dequeue() (r *Replica) {
	c := &t.copiers
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 || t.life.Err() != nil {
		c.running--
		return nil
	}
	r, c.waiting[0], c.waiting = c.waiting[0], nil, c.waiting[1:]
	return r
}

func (t *Tier) keepHouse() {
	t.cache.dropIdle()
	if failing, _ := t.Failures(); slices.Contains(failing, storeItself) {
		_ = t.Probe(t.life) // it notes the outcome
	}
	t.note(job{name: "deleted topics"}, t.sweepTopics(t.life))
}

// Stats are a broker's totals since it started, and what its cache holds now.
type Stats struct{ CopiedBytes, FetchedBytes, DeletedObjects, Errors, CacheBytes int64 }

// Stats never waits for I/O.
func (t *Tier) Stats() Stats {
	c := &t.counters
	return Stats{c.copiedBytes.Load(), c.fetchedBytes.Load(), c.deletedObjects.Load(), c.errors.Load(), t.cache.size()}
}
