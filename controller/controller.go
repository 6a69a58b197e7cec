package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/internal/member"
	"sazava/controller/internal/store"
	"sazava/controller/internal/writer"
	"sazava/controller/moves"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

var errClosed = errors.New("the broker is stopping")

// A Controller is one broker's part in keeping the metadata.
type Controller struct {
	static    *settings.Server
	effective atomic.Pointer[effectiveSettings]
	log       zerolog.Logger
	opened    time.Time

	sizes func(context.Context) (moves.Usage, bool)

	client *clientv3.Client
	store  *store.Store
	member *member.Member
	writer *writer.Writer

	applied atomic.Pointer[applied]
	// creating admits one of this broker's creations at a time, since they would only fail each other's guards.
	creating    chan struct{}
	producerIDs producerIDs
	bookmark    bookmark
	slowDiskLog zerolog.Logger
	// waitingLog paces the warning that an internal topic cannot be created yet.
	waitingLog zerolog.Logger

	// life ends, with the cause, on Close or on a failure.
	life   context.Context
	end    context.CancelCauseFunc
	failed chan error
	wg     sync.WaitGroup
}

// Open waits for etcd and loads the metadata. It writes nothing but the
// identity of a new cluster, and what makes a restored one safe.
// Once it has returned, ctx has no effect.
func Open(ctx context.Context, o Options) (*Controller, error) {
	c := &Controller{
		client: o.Client, sizes: o.Sizes, static: o.Settings, log: o.Logger, failed: make(chan error, 1), creating: make(chan struct{}, 1),
		producerIDs: producerIDs{turn: make(chan struct{}, 1)},
		bookmark:    bookmark{turn: make(chan struct{}, 1), record: o.RecordRevision},
		slowDiskLog: o.Logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: waitingLogPeriod}),
		waitingLog:  o.Logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: waitingLogPeriod}),
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.effective.Store(&effectiveSettings{settings: o.Settings})
	var err error
	c.store, err = store.Open(ctx, store.Config{
		Client: o.Client, Prefix: o.Settings.EtcdPrefix, ClusterID: o.Settings.ClusterID, Logger: o.Logger, Fail: c.fail,
		OrdersProgress: o.OrdersProgress,
	})
	if err != nil {
		return nil, err
	}
	image := c.Latest()
	if want := o.Settings.ClusterID; want != "" && want != image.ClusterID {
		c.store.Close()
		return nil, fmt.Errorf("the cluster id is set to %q, but the metadata is that of cluster %q", want, image.ClusterID)
	}
	if err := c.finishRestore(ctx); err != nil {
		c.store.Close()
		return nil, err
	}
	c.opened = time.Now()
	c.applied.Store(&applied{c.Latest(), make(chan struct{})})
	c.member = member.New(member.Config{Store: c.store, Leases: o.Client, Peers: o.Peers, Settings: o.Settings, Logger: o.Logger})
	c.writer = writer.New(writer.Config{Store: c.store, Settings: c.settings, Own: c.member.Own, Logger: o.Logger})
	joined := c.applied.Load().replaced
	c.wg.Go(func() { c.keepBookmark(joined) })
	return c, nil
}

// CheckDirectory refuses a log directory that does not belong with this
// metadata, in which every log would look like a stray. The ids are empty for a
// new directory.
func (c *Controller) CheckDirectory(storeID, clusterID string, highestBrokerEpoch, bookmark int64) error {
	switch now := c.store.Snapshot(); {
	case clusterID != "" && clusterID != now.Image.ClusterID:
		return fmt.Errorf("the log directory belongs to cluster %q, but the metadata is that of cluster %q: "+
			"if etcd was emptied, restore it; otherwise correct log.dirs or where this node looks for its cluster",
			clusterID, now.Image.ClusterID)
	case storeID != "" && storeID != now.Image.StoreID:
		return fmt.Errorf("the log directory belongs with metadata store %q, not %q, so etcd was emptied or replaced: "+
			"restore it, or start with an empty log directory", storeID, now.Image.StoreID)
	case highestBrokerEpoch > now.Through:
		return fmt.Errorf("the metadata is an old copy: the log directory has seen its revision %d, and it is only at %d: %s",
			highestBrokerEpoch, now.Through, restoreAdvice)
	}
	return c.checkBookmark(bookmark)
}

// Image returns the newest image that Apply has finished.
func (c *Controller) Image() *metadata.Image { return c.applied.Load().image }

// Latest returns the newest image, which Apply may not have seen yet.
func (c *Controller) Latest() *metadata.Image { return c.store.Image() }

// Registration returns this process's registration in the newest image, or nil.
func (c *Controller) Registration() *metadata.Broker { return c.member.Own(c.Latest()) }

// Failed yields the reason why this broker cannot go on.
func (c *Controller) Failed() <-chan error { return c.failed }

// Close ends the registration, and returns once Apply and all other work has stopped.
func (c *Controller) Close() error {
	c.end(errClosed)
	c.wg.Wait()
	c.member.Leave()
	c.store.Close()
	return nil
}

func (c *Controller) fail(err error) {
	c.end(err)
	select {
	case c.failed <- err:
	default:
	}
}

// effectiveSettings are the static ones under one revision of the cluster's defaults.
type effectiveSettings struct {
	revision int64
	settings *settings.Server
}

// settings leaves out this broker's own run-time settings, so that all brokers decide alike.
func (c *Controller) settings(image *metadata.Image) *settings.Server {
	defaults := image.Configs(metadata.ConfigResource{Kind: metadata.ConfigCluster})
	e := c.effective.Load()
	if e.revision != defaults.Revision {
		e = &effectiveSettings{defaults.Revision, c.static.WithDynamic(defaults.Values, nil)}
		c.effective.Store(e)
	}
	return e.settings
}
