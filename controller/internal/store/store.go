// Package store keeps a copy of the metadata in etcd, and writes to it.
//
// # Invariants
//
//   - Snapshots show whole revisions, in rising order.
//   - A snapshot may be arbitrarily old, so every write carries guards.
//   - When a write returns without an error its outcome is certain, and the
//     current snapshot shows it.
//   - Every revision that leaves this package is etcd's plus the cluster's offset.
//
// A Store is safe for concurrent use.
package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/keys"
	"sazava/internal/metadata"
	"sazava/internal/trouble"
	"sazava/internal/wake"
)

// waitNotice is how often a start that waits for etcd says so.
const waitNotice = 5 * time.Second

// A Snapshot is the newest view at some moment.
type Snapshot struct {
	keys.View
	// Through is the revision up to which the view is known to hold.
	Through int64
	// Replaced is closed once there is a newer snapshot.
	Replaced chan struct{}
}

// A Store is one broker's access to the metadata.
type Store struct {
	client *clientv3.Client
	prefix string
	log    zerolog.Logger
	fail   func(error)
	// ordersProgress is Config.OrdersProgress.
	ordersProgress func(member uint64) bool
	// offset is the cluster's RevisionOffset, and does not change after Open.
	offset int64
	// Refused notes the writes that etcd turned down for good.
	Refused trouble.Event

	current atomic.Pointer[Snapshot]
	// wanted is the highest revision that someone has waited for.
	wanted  atomic.Int64
	wanting wake.Signal
	// reads counts the answers to readRevision.
	reads atomic.Int64

	mu       sync.Mutex
	nextRead *sharedRead
	reading  wake.Signal

	stop context.CancelFunc
	wg   sync.WaitGroup
}

// Config is what Open needs.
type Config struct {
	Client *clientv3.Client
	Prefix string
	// ClusterID names a new cluster. If it is empty, the id is random.
	ClusterID string
	Logger    zerolog.Logger
	// Fail is told why the metadata can no longer be followed.
	Fail func(error)
	// OrdersProgress reports whether a member of etcd sends a progress notice only after the events that it covers.
	OrdersProgress func(member uint64) bool
}

// Open waits for etcd, gives an empty store its identity, and follows it until Close.
func Open(ctx context.Context, config Config) (*Store, error) {
	s := &Store{
		client: config.Client, prefix: config.Prefix, log: config.Logger, fail: config.Fail, ordersProgress: config.OrdersProgress,
		wanting: wake.NewSignal(), reading: wake.NewSignal(),
	}
	s.current.Store(&Snapshot{View: keys.View{Image: new(metadata.Image)}, Replaced: make(chan struct{})})
	if err := s.initialise(ctx, config.ClusterID); err != nil {
		return nil, fmt.Errorf("load the cluster's metadata: %w", err)
	}
	life, stop := context.WithCancel(context.Background())
	s.stop = stop
	watching := wake.NewSignal()
	s.wg.Go(func() { s.follow(life, watching) })
	s.wg.Go(func() { s.serveReads(life) })
	// etcd serves a watch that starts behind its revision only on a 100 ms tick,
	// so the first write must not overtake the watch.
	select {
	case <-watching:
		return s, nil
	case <-ctx.Done():
		s.Close()
		return nil, fmt.Errorf("watch the cluster's metadata: %w", context.Cause(ctx))
	}
}

// Close stops following the store. The last snapshot stays.
func (s *Store) Close() {
	s.stop()
	s.wg.Wait()
}

// Snapshot returns the newest snapshot.
func (s *Store) Snapshot() *Snapshot { return s.current.Load() }

// Image returns the newest image.
func (s *Store) Image() *metadata.Image { return s.Snapshot().Image }

// Await returns the first snapshot that it finds to satisfy done.
func (s *Store) Await(ctx context.Context, done func(*Snapshot) bool) (*Snapshot, error) {
	for {
		snapshot := s.Snapshot()
		if done(snapshot) {
			return snapshot, nil
		}
		select {
		case <-snapshot.Replaced:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Store) awaitRevision(ctx context.Context, revision int64) error {
	s.want(revision)
	_, err := s.Await(ctx, func(snapshot *Snapshot) bool { return snapshot.Through >= revision })
	return err
}

func (s *Store) want(revision int64) {
	for old := s.wanted.Load(); old < revision; old = s.wanted.Load() {
		s.wanted.CompareAndSwap(old, revision)
	}
	s.wanting.Notify()
}

func (s *Store) publish(view keys.View, through int64) {
	close(s.current.Swap(&Snapshot{view, through, make(chan struct{})}).Replaced)
}

func (s *Store) initialise(ctx context.Context, clusterID string) error {
	listing, err := s.list(ctx)
	if err == nil && len(listing.Kvs) == 0 {
		if clusterID == "" {
			clusterID = NewID().String()
		}
		if _, err = s.send(ctx, Steady, keys.Txn{
			Guards: []keys.Guard{{Key: keys.ClusterKey}},
			Ops:    []keys.Op{{Key: keys.ClusterKey, Value: keys.Cluster{ClusterID: clusterID, StoreID: NewID().String(), Level: metadata.NewestLevel}.Value()}},
		}); err == nil {
			listing, err = s.list(ctx)
		}
	}
	if err != nil {
		return err
	}
	if err := s.readOffset(listing); err != nil {
		return err
	}
	if err := s.load(listing); err != nil {
		return err
	}
	if s.Image().StoreID == "" {
		return fmt.Errorf("etcd has keys under %q but no %q: choose an etcd.prefix that nothing else uses", s.prefix, s.prefix+keys.ClusterKey)
	}
	if wasRestored(listing) {
		return s.noteRestore(ctx)
	}
	return nil
}

func (s *Store) list(ctx context.Context) (*clientv3.GetResponse, error) {
	began := time.Now()
	log := s.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: waitNotice})
	return RetryHedged(ctx, bulky, func(ctx context.Context) (*clientv3.GetResponse, error) {
		if time.Since(began) >= bulky.least {
			log.Warn().Strs("endpoints", s.client.Endpoints()).Msg("waiting for etcd to answer")
		}
		return s.client.Get(ctx, s.prefix+"/", clientv3.WithPrefix())
	})
}

func (s *Store) load(listing *clientv3.GetResponse) error {
	old, revision := s.Snapshot(), s.fromEtcd(listing.Header.Revision)
	if revision < old.Through {
		return rewound(revision, old.Through)
	}
	entries := make([]keys.Entry, len(listing.Kvs))
	for i, kv := range listing.Kvs {
		entries[i] = s.entry(kv)
	}
	view, err := old.Reload(entries, revision)
	if err == nil {
		s.publish(view, revision)
	}
	return err
}

func (s *Store) entry(kv *mvccpb.KeyValue) keys.Entry {
	return keys.Entry{
		Key:   strings.TrimPrefix(string(kv.Key), s.prefix),
		Value: kv.Value, Created: s.fromEtcd(kv.CreateRevision), Revision: s.fromEtcd(kv.ModRevision), Lease: kv.Lease,
	}
}

func rewound(revision, seen int64) error {
	return fmt.Errorf("etcd is at revision %d after showing %d, so it was emptied or restored from a backup", revision, seen)
}

// NewID returns a random id in Kafka's form. It never starts with a dash, which
// command-line tools would take for an option.
func NewID() metadata.TopicID {
	for {
		var id metadata.TopicID
		rand.Read(id[:])
		if id.String()[0] != '-' {
			return id
		}
	}
}
