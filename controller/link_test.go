package controller

import (
	"context"
	"errors"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/internal/wake"
)

var errLinkDown = errors.New("the link to etcd is down")

// A link is one node's way to etcd, with faults.
type link struct {
	etcd *clientv3.Client
	// dead fails every request, and deaf drops what watches deliver.
	dead, deaf atomic.Bool
	// stuck fails reads, but no renewal.
	stuck atomic.Bool
	// lostReplies is how many transactions will commit without their sender hearing.
	lostReplies atomic.Int32
	// beforeTxn runs just before each transaction is sent.
	beforeTxn atomic.Pointer[func()]
	renewals  atomic.Int32
}

func (l *link) client() *clientv3.Client {
	client := clientv3.NewCtxClient(context.Background())
	client.KV, client.Lease, client.Watcher = linkKV{l.etcd, l}, linkLease{l.etcd, l}, linkWatcher{l.etcd, l}
	return client
}

type linkKV struct {
	clientv3.KV
	link *link
}

func (kv linkKV) Get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	if kv.link.dead.Load() || kv.link.stuck.Load() {
		return nil, errLinkDown
	}
	return kv.KV.Get(ctx, key, opts...)
}

func (kv linkKV) Txn(ctx context.Context) clientv3.Txn { return linkTxn{kv.KV.Txn(ctx), kv.link} }

type linkTxn struct {
	clientv3.Txn
	link *link
}

func (t linkTxn) If(cs ...clientv3.Cmp) clientv3.Txn   { return linkTxn{t.Txn.If(cs...), t.link} }
func (t linkTxn) Then(ops ...clientv3.Op) clientv3.Txn { return linkTxn{t.Txn.Then(ops...), t.link} }

func (t linkTxn) Commit() (*clientv3.TxnResponse, error) {
	if hook := t.link.beforeTxn.Load(); hook != nil {
		(*hook)()
	}
	if t.link.dead.Load() {
		return nil, errLinkDown
	}
	response, err := t.Txn.Commit()
	if t.link.lostReplies.Load() > 0 {
		t.link.lostReplies.Add(-1)
		return nil, errLinkDown
	}
	return response, err
}

type linkLease struct {
	clientv3.Lease
	link *link
}

func (l linkLease) KeepAliveOnce(ctx context.Context, id clientv3.LeaseID) (*clientv3.LeaseKeepAliveResponse, error) {
	if l.link.dead.Load() {
		return nil, errLinkDown
	}
	l.link.renewals.Add(1)
	return l.Lease.KeepAliveOnce(ctx, id)
}

func (l linkLease) Revoke(ctx context.Context, id clientv3.LeaseID) (*clientv3.LeaseRevokeResponse, error) {
	if l.link.dead.Load() {
		return nil, errLinkDown
	}
	return l.Lease.Revoke(ctx, id)
}

type linkWatcher struct {
	clientv3.Watcher
	link *link
}

// Watch returns a watch that, once deaf, stays silent without ending, like one on a member that is cut off.
func (w linkWatcher) Watch(ctx context.Context, key string, opts ...clientv3.OpOption) clientv3.WatchChan {
	in, out := w.Watcher.Watch(ctx, key, opts...), make(chan clientv3.WatchResponse)
	go func() {
		defer close(out)
		silent := false
		for response := range in {
			if silent = silent || w.link.deaf.Load(); !silent {
				select {
				case out <- response:
				case <-ctx.Done():
				}
			}
		}
	}()
	return out
}

// pause holds the node's transactions until resume. paused yields once one is held.
func (l *link) pause(c *cluster) (paused <-chan struct{}, resume func()) {
	held := wake.NewSignal()
	ctx, resume := context.WithCancel(c.ctx)
	l.beforeTxn.Store(new(func() {
		held.Notify()
		<-ctx.Done()
	}))
	return held, resume
}
