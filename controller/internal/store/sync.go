package store

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/keys"
)

// probeInterval is how often an idle broker checks that its watch keeps up.
// A watch on a member that is cut off just goes silent.
const probeInterval = time.Second

// A sharedRead learns etcd's revision for all who asked before it began.
type sharedRead struct {
	done     chan struct{}
	revision int64
	err      error
}

// Sync returns once the snapshot shows every write that had committed when it
// was called. Concurrent calls share one read.
func (s *Store) Sync(ctx context.Context) error {
	s.mu.Lock()
	if s.nextRead == nil {
		s.nextRead = &sharedRead{done: make(chan struct{})}
	}
	read := s.nextRead
	s.mu.Unlock()
	s.reading.Notify()
	select {
	case <-read.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if read.err != nil {
		return read.err
	}
	return s.awaitRevision(ctx, read.revision)
}

// Reads rises about once a second or faster, for as long as etcd answers this broker.
func (s *Store) Reads() int64 { return s.reads.Load() }

func (s *Store) serveReads(ctx context.Context) {
	probe := time.NewTicker(probeInterval)
	defer probe.Stop()
	for {
		select {
		case <-s.reading:
		case <-probe.C:
		case <-ctx.Done():
			return
		}
		s.mu.Lock()
		read := s.nextRead
		s.nextRead = nil
		s.mu.Unlock()
		revision, err := s.readRevision(ctx)
		if read != nil {
			read.revision, read.err = revision, err
			close(read.done)
		}
	}
}

// readRevision also notices a store that is no longer the one that was loaded.
func (s *Store) readRevision(ctx context.Context) (int64, error) {
	old := s.Snapshot()
	response, err := RetryHedged(ctx, Steady, func(ctx context.Context) (*clientv3.GetResponse, error) {
		return s.client.Get(ctx, s.prefix+keys.ClusterKey)
	})
	if err != nil {
		return 0, err
	}
	s.reads.Add(1)
	identity, revision := keys.Entry{Key: keys.ClusterKey}, s.fromEtcd(response.Header.Revision)
	if len(response.Kvs) > 0 {
		identity = s.entry(response.Kvs[0])
	}
	if _, err = old.Advance([]keys.Entry{identity}, revision); err == nil && revision < old.Through {
		err = rewound(revision, old.Through)
	}
	if err != nil {
		s.fail(err)
		return 0, err
	}
	s.want(revision)
	return revision, nil
}
