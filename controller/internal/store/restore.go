package store

import (
	"context"
	"errors"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/keys"
)

// restoreGap is the least --bump-revision that is taken for a restore. If others
// who share an etcd really write this often between two writes of this cluster,
// the mistake costs one round of elections.
const restoreGap = 1_000_000_000

// wasRestored reports whether etcd's revision has leapt since the cluster last wrote.
func wasRestored(listing *clientv3.GetResponse) bool {
	var lastWrite int64
	for _, kv := range listing.Kvs {
		lastWrite = max(lastWrite, kv.ModRevision)
	}
	return listing.Header.Revision-lastWrite >= restoreGap
}

// noteRestore records a restore, unless another broker just has, and ends the
// registrations that came back with the backup.
func (s *Store) noteRestore(ctx context.Context) error {
	s.log.Warn().Msg("the metadata was restored from a backup; each partition waits for all its replicas")
	_, err := s.send(ctx, Steady, keys.Txn{
		Guards: []keys.Guard{{Key: keys.RestoredKey, Revision: s.Snapshot().Restored}},
		Ops:    []keys.Op{{Key: keys.RestoredKey, Value: keys.Mark()}, {Key: keys.BrokersPrefix, Prefix: true}},
	})
	if err != nil {
		return err
	}
	listing, err := s.list(ctx)
	if err != nil {
		return err
	}
	return s.load(listing)
}

// readOffset comes before any other use of a listing.
func (s *Store) readOffset(listing *clientv3.GetResponse) error {
	for _, kv := range listing.Kvs {
		switch string(kv.Key) {
		case s.prefix + keys.ClusterKey:
			cluster, _ := keys.ReadCluster(kv.Value) // Loading reports an error.
			s.offset = cluster.RevisionOffset
		case s.prefix + keys.RestoringKey:
			return errors.New("a restore of the metadata has not finished: wait for it, or run `sazava metadata restore` again")
		}
	}
	return nil
}

// fromEtcd leaves 0, which stands for an absent key, as it is. So does toEtcd.
func (s *Store) fromEtcd(revision int64) int64 {
	if revision == 0 {
		return 0
	}
	return revision + s.offset
}

func (s *Store) toEtcd(revision int64) int64 { return max(revision-s.offset, 0) }
