package store

import (
	"context"
	"errors"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/keys"
	"sazava/internal/etcdnode/etcdtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An oldWatcher may not be asked for progress, since its answer could overtake events.
type oldWatcher struct {
	clientv3.Watcher
	t *testing.T
}

func (w oldWatcher) RequestProgress(context.Context) error {
	w.t.Error("an old etcd was asked for progress")
	return nil
}

func TestAnOldEtcdIsFollowedWithoutProgressNotices(t *testing.T) {
	etcd, ctx := etcdtest.Start(t), t.Context()
	etcd.Watcher = oldWatcher{etcd.Watcher, t}
	s, err := Open(ctx, Config{Client: etcd, Prefix: "/s", Fail: func(err error) { t.Error(err) }, OrdersProgress: func(uint64) bool { return false }})
	check(t, err)
	do := func(op clientv3.Op) {
		t.Helper()
		_, err := etcd.Do(ctx, op)
		check(t, err)
	}
	foreign := clientv3.OpPut("/s2/other", "")
	do(foreign)
	check(t, s.Sync(ctx))

	// From here on the watch holds everything back.
	s.Close()
	key := "/s" + keys.SuspicionKey(1)
	put, remove := clientv3.OpPut(key, keys.Suspicion(1, 2)), clientv3.OpDelete(key)
	for i, step := range []struct {
		ops      []clientv3.Op
		advances bool
	}{
		{nil, true}, {[]clientv3.Op{put}, false}, {[]clientv3.Op{put}, false}, {[]clientv3.Op{remove}, false}, {[]clientv3.Op{put, remove}, true},
	} {
		before := s.Snapshot().Through
		for _, op := range append(step.ops, foreign) {
			do(op)
		}
		advanced, err := s.advanceIfUnchanged(ctx)
		if err != nil || advanced != step.advances || advanced != (s.Snapshot().Through > before) {
			t.Fatalf("step %d: advanced %t from %d to %d, %v", i, advanced, before, s.Snapshot().Through, err)
		}
		if !advanced {
			listing, err := s.list(ctx)
			check(t, err)
			check(t, s.load(listing))
		}
	}

	// The watch delivers the key that came and went only now.
	through := s.Snapshot().Through
	watching, stop := context.WithCancel(ctx)
	defer stop()
	check(t, s.take(<-etcd.Watch(watching, key, clientv3.WithRev(through-2))))
	if now := s.Snapshot(); now.Through != through || len(now.Suspicions) > 0 {
		t.Errorf("late events took the snapshot from %d to %d, with %v", through, now.Through, now.Suspicions)
	}

	listing, err := s.list(ctx)
	check(t, err)
	listing.Header.Revision += 10
	if err := s.take(clientv3.WatchResponse{Header: listing.Header}); !errors.Is(err, errInterrupted) || s.Snapshot().Through != through {
		t.Errorf("a notice from an old member gave %v, and revision %d", err, s.Snapshot().Through)
	}
}
