package store

import (
	"context"
	"errors"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Behind reports whether etcd is known to be ahead of the snapshot.
func (s *Store) Behind() bool { return s.Snapshot().Through < s.wanted.Load() }

// askProgress finds out whether the watch, which is served by member, has anything
// yet to deliver. It returns true if the snapshot has moved on already.
//
// An old etcd answers a request for progress ahead of events that it still holds. Both
// this store and etcd's client would resume after them, so it is never asked.
func (s *Store) askProgress(ctx context.Context, member uint64) (advanced bool, err error) {
	if s.ordersProgress(member) {
		_ = s.client.RequestProgress(ctx) // a broken stream also closes the watch
		return false, nil
	}
	return s.advanceIfUnchanged(ctx)
}

// advanceIfUnchanged needs no watch. If no key has been written since the snapshot
// and there are as many as there were, then none has been deleted either.
func (s *Store) advanceIfUnchanged(ctx context.Context) (bool, error) {
	old, all := s.Snapshot(), s.prefix+"/"
	through := s.toEtcd(old.Through)
	response, err := s.client.Txn(ctx).Then(
		clientv3.OpGet(all, clientv3.WithPrefix(), clientv3.WithCountOnly(), clientv3.WithRev(through)),
		clientv3.OpGet(all, clientv3.WithPrefix(), clientv3.WithKeysOnly(), clientv3.WithMinModRev(through+1), clientv3.WithLimit(1)),
	).Commit()
	if errors.Is(err, rpctypes.ErrCompacted) {
		return false, errCompacted
	} else if err != nil {
		return false, errInterrupted
	}
	// Count takes no notice of the filter or the limit.
	then, now := response.Responses[0].GetResponseRange(), response.Responses[1].GetResponseRange()
	if len(now.Kvs) > 0 || now.Count != then.Count || response.Header.Revision <= through {
		return false, nil
	}
	s.publish(old.View, s.fromEtcd(response.Header.Revision))
	return true, nil
}
