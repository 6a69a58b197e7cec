package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller/internal/store"
	"sazava/controller/keys"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

const (
	// etcdTimeout is how long one step of a client's request waits for etcd.
	etcdTimeout = 5 * time.Second
	// applyTimeout is how long it then waits for this broker to open or delete logs.
	applyTimeout = 20 * time.Second
	// lookupTimeout keeps Metadata prompt while etcd has no quorum.
	lookupTimeout = 500 * time.Millisecond
)

// Lookup returns Image, after catching up with etcd if it lacks any of the
// topics. So a topic that one broker has created is found on all.
func (c *Controller) Lookup(ctx context.Context, names []string) (*metadata.Image, error) {
	return lookup(ctx, c, names, (*metadata.Image).Topic)
}

// LookupIDs is Lookup by topic id.
func (c *Controller) LookupIDs(ctx context.Context, ids []metadata.TopicID) (*metadata.Image, error) {
	return lookup(ctx, c, ids, (*metadata.Image).TopicByID)
}

func lookup[K any](ctx context.Context, c *Controller, keys []K, find func(*metadata.Image, K) *metadata.Topic) (*metadata.Image, error) {
	if image := c.Image(); !slices.ContainsFunc(keys, func(key K) bool { return find(image, key) == nil }) {
		return image, nil
	}
	ctx, cancel := c.bound(ctx, lookupTimeout)
	defer cancel()
	return c.Current(ctx)
}

// Current returns Image once that shows every change that was made before the
// call. With an error, it returns Image as it is.
func (c *Controller) Current(ctx context.Context) (*metadata.Image, error) {
	err := c.withEtcd(ctx, c.awaitApplied)
	return c.Image(), err
}

// UnregisterBroker forgets a broker, so that it gets no new replicas. One that
// still runs registers again.
func (c *Controller) UnregisterBroker(ctx context.Context, id int32) error {
	sent := false
	return c.update(ctx, func(image *metadata.Image) (keys.Txn, error) {
		known, live := keys.Guard{Key: keys.KnownKey(id)}, keys.Guard{Key: keys.BrokerKey(id)}
		if b := image.KnownBroker(id); b != nil {
			known.Revision = b.Revision
		}
		if b := image.Broker(id); b != nil {
			live.Revision = b.Revision
		}
		if known.Revision == 0 && live.Revision == 0 && !sent {
			return keys.Txn{}, kafkaerr.New(kerr.BrokerIDNotRegistered, "broker %d is not in this cluster", id)
		}
		sent = true
		txn := keys.Txn{Guards: []keys.Guard{known, live}, Ops: []keys.Op{{Key: known.Key}, {Key: live.Key}}}
		if live.Revision == 0 { // A later broker with this id must not inherit its cordon.
			txn.Ops = append(txn.Ops, keys.Op{Key: keys.ConfigKey(metadata.BrokerResource(id))})
		}
		return txn, nil
	})
}

// update commits what decide makes of the newest image, again and again until
// its guards hold or it has no operations.
func (c *Controller) update(ctx context.Context, decide func(*metadata.Image) (keys.Txn, error)) error {
	defer c.showResult(ctx)
	return c.changeEtcd(ctx, func(ctx context.Context) error {
		for {
			txn, err := decide(c.Latest())
			if err != nil || len(txn.Ops) == 0 {
				return err
			}
			if held, err := c.store.Commit(ctx, store.Steady, txn); held || err != nil {
				return err
			}
		}
	})
}

// withEtcd runs one step of a client's request, on metadata that is current.
func (c *Controller) withEtcd(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := c.bound(ctx, etcdTimeout)
	defer cancel()
	if err := c.store.Sync(ctx); err != nil {
		return unavailable(err)
	}
	return unavailable(step(ctx))
}

// changeEtcd is withEtcd for a step that may write. What the client does on the answer must not outlive the write.
func (c *Controller) changeEtcd(ctx context.Context, step func(context.Context) error) error {
	return c.withEtcd(ctx, func(ctx context.Context) error {
		err := step(ctx)
		// The write stands even if this fails, and keepBookmark tries again.
		_ = c.moveBookmark(ctx, c.Latest().Revision)
		return err
	})
}

// showResult waits for Image to show what a request did, which stands however the wait ends.
func (c *Controller) showResult(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, applyTimeout)
	defer cancel()
	_ = c.awaitApplied(ctx)
}

// bound returns a context that also ends after timeout, or with the controller.
func (c *Controller) bound(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	stop := context.AfterFunc(c.life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// unavailable gives a wait that was cut short a retriable code.
func unavailable(err error) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) || errors.Is(err, errClosed) {
		return kafkaerr.New(kerr.RequestTimedOut, "etcd, which holds the metadata, did not answer in time, and may have no quorum: %w", err)
	}
	return err
}

// takeTurn waits for a lock that is a channel of one, and returns how to release it.
func takeTurn(ctx context.Context, turn chan struct{}) (release func(), err error) {
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
