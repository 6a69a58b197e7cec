package metrics

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/spec"
)

// timedOneIn is how many of a connection's produces, or fetches, share one reading of the clock.
const timedOneIn = 16

var bucketBounds = [...]time.Duration{
	100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond,
	50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2500 * time.Millisecond, 10 * time.Second,
}

// A tally counts the requests of one kind, and how long those took that were timed.
type tally struct {
	requests    atomic.Uint64
	nanoseconds atomic.Uint64
	// The last bucket has no bound.
	buckets [len(bucketBounds) + 1]atomic.Uint64
}

func (t *tally) add(more *tally) {
	t.requests.Add(more.requests.Load())
	t.nanoseconds.Add(more.nanoseconds.Load())
	for i := range t.buckets {
		t.buckets[i].Add(more.buckets[i].Load())
	}
}

// The requests that each connection counts for itself.
const (
	produce = iota
	consumerFetch
	followerFetch
	hotKinds
)

type requests struct {
	byKey    [kmsg.MaxKey + 1]tally
	unproven atomic.Int64

	mu   sync.Mutex
	open map[*Connection]struct{}
	// closed sums the hot requests of the connections that have ended.
	closed    [hotKinds]tally
	listeners map[string]*listenerCounts
}

type listenerCounts struct{ open, accepted int64 }

// A Connection counts one connection's requests. A nil *Connection counts nothing.
type Connection struct {
	all      *requests
	listener *listenerCounts
	hot      [hotKinds]tally
}

// Connect counts a connection until its Close.
func (m *Metrics) Connect(listener string) *Connection {
	if m == nil {
		return nil
	}
	r := &m.requests
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open == nil {
		r.open, r.listeners = map[*Connection]struct{}{}, map[string]*listenerCounts{}
	}
	if r.listeners[listener] == nil {
		r.listeners[listener] = new(listenerCounts)
	}
	c := &Connection{all: r, listener: r.listeners[listener]}
	c.listener.open++
	c.listener.accepted++
	r.open[c] = struct{}{}
	return c
}

// Close is the last call.
func (c *Connection) Close() {
	if c == nil {
		return
	}
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	delete(c.all.open, c)
	c.listener.open--
	for kind := range c.hot {
		c.all.closed[kind].add(&c.hot[kind])
	}
}

// CountUnproven counts the refusal of a request that only a registered broker may send.
func (m *Metrics) CountUnproven() {
	if m != nil {
		m.requests.unproven.Add(1)
	}
}

// A Timing measures one request. The zero Timing measures nothing.
type Timing struct {
	tally *tally
	began time.Time
}

// Begin counts a request.
func (c *Connection) Begin(req kmsg.Request, api *spec.API) Timing {
	if c == nil {
		return Timing{}
	}
	var t *tally
	switch fetch, isFetch := req.(*kmsg.FetchRequest); {
	case !api.Records || req.Key() == kmsg.ShareFetch.Int16():
		t = &c.all.byKey[req.Key()]
		t.requests.Add(1)
		return Timing{t, time.Now()}
	case !isFetch:
		t = &c.hot[produce]
	default:
		t = &c.hot[consumerFetch]
		if replica, _ := spec.ReplicaOf(fetch); replica >= 0 {
			t = &c.hot[followerFetch]
		}
	}
	if t.requests.Add(1)%timedOneIn != 1 {
		return Timing{}
	}
	return Timing{t, time.Now()}
}

// End records how long the request took. Any goroutine may call it.
func (t Timing) End() {
	if t.tally != nil {
		t.tally.observe(time.Since(t.began))
	}
}

func (t *tally) observe(took time.Duration) {
	bucket, _ := slices.BinarySearch(bucketBounds[:], took)
	t.buckets[bucket].Add(1)
	t.nanoseconds.Add(uint64(took))
}

func (r *requests) collect(out sink) {
	open := out.gauge("connections", "Open connections.", "listener")
	accepted := out.counter("connections_total", "Connections accepted.", "listener")
	count := out.counter("requests_total", "Requests received.", "api")
	duration := describe("request_duration_seconds", "Time until a reply is ready, for a sample of produces and fetches and for all else.", []string{"api"})
	report := func(api string, t *tally) {
		count.set(int64(t.requests.Load()), api)
		out <- t.histogram(duration, api)
	}
	out.counter("unproven_broker_requests_total", "Replica fetches and commit markers refused because their sender proved no registration.").set(r.unproven.Load())
	hot, listeners := r.sum()
	for name, counts := range listeners {
		open.set(counts.open, name)
		accepted.set(counts.accepted, name)
	}
	for kind, api := range [hotKinds]string{produce: "Produce", consumerFetch: "Fetch", followerFetch: "FollowerFetch"} {
		report(api, &hot[kind])
	}
	for key := range r.byKey {
		if t := &r.byKey[key]; t.requests.Load() > 0 {
			report(kmsg.NameForKey(int16(key)), t)
		}
	}
}

func (r *requests) sum() (*[hotKinds]tally, map[string]listenerCounts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	hot := new([hotKinds]tally)
	for kind := range hot {
		hot[kind].add(&r.closed[kind])
		for c := range r.open {
			hot[kind].add(&c.hot[kind])
		}
	}
	listeners := make(map[string]listenerCounts, len(r.listeners))
	for name, counts := range r.listeners {
		listeners[name] = *counts
	}
	return hot, listeners
}

func (t *tally) histogram(desc *prometheus.Desc, api string) prometheus.Metric {
	var count uint64
	buckets := make(map[float64]uint64, len(bucketBounds))
	for i, bound := range bucketBounds {
		count += t.buckets[i].Load()
		buckets[bound.Seconds()] = count
	}
	count += t.buckets[len(bucketBounds)].Load()
	return prometheus.MustNewConstHistogram(desc, count, float64(t.nanoseconds.Load())/float64(time.Second), buckets, api)
}
