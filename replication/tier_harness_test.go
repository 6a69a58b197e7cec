package replication

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/batch"
	"sazava/replication/partition"
	"sazava/storage/tier"
	"sazava/storage/tier/s3"
	"sazava/storage/tier/s3/s3test"
)

// A remote is a cluster's object store, and what its metadata says of that.
type remote struct {
	s3test.Store
	entries map[string]map[string]string
}

// tiering is a node's tier. It has no Run, so the test decides when a replica is tended.
type tiering struct {
	tier     *tier.Tier
	endTier  func()
	tierWork sync.WaitGroup
	// callsLeft, while positive, counts down to a crash. The call that it ends on takes effect if lands is set.
	callsLeft      atomic.Int64
	lands, crashed atomic.Bool
	// ahead is how far the tier's clock is ahead.
	ahead atomic.Int64
	// confirmedBefore has a frozen node act as if etcd had answered just before it was cut off.
	confirmedBefore atomic.Bool
}

// newTieredCluster has the topic t, of which each turn seals, copies and offloads all that it can. Configs are key=value.
func newTieredCluster(t testing.TB, size int32, overrides map[string]string, configs ...string) *cluster {
	r := &remote{entries: map[string]map[string]string{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	given := s3test.Settings(server.URL)
	maps.Copy(given, overrides)
	c := startCluster(t, size, given, r)
	c.create("t", 1, tiered(configs...), []int32{0, 1, 2}[:size]...)
	return c
}

func tiered(configs ...string) map[string]string {
	all := map[string]string{"remote.storage.enable": "true", "local.retention.bytes": "0", "retention.ms": "-1", "min.insync.replicas": "1", "write.caching": "true"}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		all[key] = value
	}
	return all
}

func (r *remote) addTo(draft *metadata.Draft) {
	if r != nil {
		draft.SetLevel(metadata.Level2)
		for id, values := range r.entries {
			draft.SetEntry(metadata.TierEntries, id, &metadata.Entry{Name: id, Values: values})
		}
	}
}

func (n *node) openTier() *tier.Tier {
	c := n.cluster
	if n.endTier = func() {}; c.remote == nil {
		return nil
	}
	bucket, err := s3.Open(n.settings.Load().Tier.S3, s3test.DialLoopback)
	must(c.t, err)
	life, cancel := context.WithCancel(context.Background())
	c.t.Cleanup(bucket.Close)
	n.endTier = cancel
	n.callsLeft.Store(0)
	n.crashed.Store(false)
	n.tier = tier.New(life, tier.Options{
		NodeID: n.id, Bucket: crashingBucket{bucket, &n.tiering}, MemoryLimit: math.MaxInt64, Go: n.tierWork.Go, NewID: rand.Uint64,
		Now:      func() time.Time { return time.Now().Add(time.Duration(n.ahead.Load())) },
		Settings: func() *settings.Tier { return &n.settings.Load().Tier },
		Current: func(ctx context.Context) (*metadata.Image, error) {
			if err := n.catchUp(ctx); err != nil {
				return nil, err
			}
			if n.frozen.Load() && !n.confirmedBefore.Load() {
				return nil, kerr.RequestTimedOut
			}
			return nil, nil
		},
		Register: func(_ context.Context, id string, values map[string]string) error {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.remote.entries[id] = values
			c.publish()
			return nil
		},
	})
	return n.tier
}

var errCrashed = errors.New("the broker has crashed")

// A crashingBucket is the store as a process sees it that ends at some call.
type crashingBucket struct {
	tier.Bucket
	*tiering
}

func (b crashingBucket) call(do func() error) error {
	if b.callsLeft.Add(-1) == 0 {
		if b.crashed.Store(true); b.lands.Load() {
			_ = do() // nobody hears the answer
		}
	}
	if b.crashed.Load() {
		return errCrashed
	}
	return do()
}

func (b crashingBucket) Put(ctx context.Context, key string, body *io.SectionReader, md5 []byte) error {
	return b.call(func() error { return b.Bucket.Put(ctx, key, body, md5) })
}

func (b crashingBucket) Delete(ctx context.Context, keys []string) (err error) {
	for _, key := range keys {
		err = errors.Join(err, b.call(func() error { return b.Bucket.Delete(ctx, []string{key}) }))
	}
	return err
}

func (b crashingBucket) List(ctx context.Context, prefix, after string) iter.Seq2[tier.Object, error] {
	if err := b.call(func() error { return nil }); err != nil {
		return func(yield func(tier.Object, error) bool) { yield(tier.Object{}, err) }
	}
	return b.Bucket.List(ctx, prefix, after)
}

// tryTend takes turns until no more is due.
func (n *node) tryTend() error {
	for {
		if more, err := n.partition("t", 0).Remote().Tend(n.cluster.t.Context()); err != nil || !more {
			return err
		}
	}
}

func (n *node) tend() {
	n.cluster.t.Helper()
	must(n.cluster.t, n.tryTend())
}

// numbered returns the values from and below to, which name their offsets.
func numbered(from, to int) (values []string) {
	for i := from; i < to; i++ {
		values = append(values, fmt.Sprintf("v%03d", i))
	}
	return values
}

// fill writes the numbered values, and has each few copied as a segment.
func (n *node) fill(from, to, each int) {
	n.cluster.t.Helper()
	for values := range slices.Chunk(numbered(from, to), each) {
		produce(n.cluster.t, n.partition("t", 0), values...)
		n.tend()
	}
}

// readAll returns the values from offset on as a consumer gets them, up to the end or to the first error.
func (n *node) readAll(offset int64) (values []string, _ error) {
	t, c := n.cluster.t, n.connect()
	t.Helper()
	for offset < n.partition("t", 0).Offsets().HighWatermark {
		answer := c.park(ask("t", offset))().Topics[0].Partitions[0]
		if answer.ErrorCode != 0 {
			return values, kerr.ErrorForCode(answer.ErrorCode)
		}
		values = append(values, valuesOf(t, answer.RecordBatches)...)
		for b, rest, err := batch.Next(answer.RecordBatches); err == nil; b, rest, err = batch.Next(rest) {
			offset = b.LastOffset() + 1
		}
	}
	return values, nil
}

func (n *node) serves(start int64, want ...string) {
	t := n.cluster.t
	t.Helper()
	got, err := n.readAll(start)
	if at := n.partition("t", 0).Offsets(); err != nil || at.Start != start || !slices.Equal(got, want) {
		t.Fatalf("node %d, with %+v, serves %v and then %v; want %v from %d", n.id, at, got, err, want, start)
	}
}

func (n *node) awaitCommitted(offset int64) {
	n.cluster.t.Helper()
	eventually(n.cluster.t, "a replica hears of a commit", func() bool { return n.partition("t", 0).Offsets().HighWatermark >= offset })
}

// failing makes the requests of a method, for keys that contain a text, meet a fault.
func failing(method, containing string, fault s3test.Fault) s3test.Rule {
	return func(asked, key string) s3test.Fault {
		if asked == method && strings.Contains(key, containing) {
			return fault
		}
		return s3test.None
	}
}

// hold keeps such requests waiting until release is called. It counts them.
func (r *remote) hold(t testing.TB, method, containing string) (held *atomic.Int32, release func()) {
	held, gate := new(atomic.Int32), make(chan struct{})
	r.Obey(func(asked, key string) s3test.Fault {
		if asked == method && strings.Contains(key, containing) {
			held.Add(1)
			<-gate
		}
		return s3test.None
	})
	release = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(release)
	return held, release
}

// appendInTransaction opens a transaction of a new producer, with one record.
func appendInTransaction(t testing.TB, p *partition.Partition, producerID int64) {
	w := write("in a transaction", &batch.Producer{ID: producerID, Transactional: true})
	w.Guard, _, _ = p.BeginVerification(producerID, 0, 0, w.Now)
	_, err := p.Append(w)
	must(t, err)
}
