package broker

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/storage/tier"
	"sazava/storage/tier/s3"
)

// openTier tries the object store before anything is written. One that refuses stops only a new broker:
// any other has partitions to serve, and says that its tier is failing.
func (b *Broker) openTier(ctx context.Context) error {
	if !b.static.Tier.Enable || !b.static.IsBroker {
		return nil
	}
	bucket, err := s3.Open(b.static.Tier.S3, new(net.Dialer).DialContext)
	if err != nil {
		return err
	}
	life, cancel := context.WithCancel(context.Background())
	var work closableGroup
	b.stopTier = func() {
		cancel()
		work.close()
		bucket.Close()
	}
	b.onClose(b.stopTier)
	b.tier = tier.New(life, tier.Options{
		NodeID: b.static.NodeID, Bucket: bucket, MemoryLimit: heapLimit(), Logger: b.log,
		Settings: func() *settings.Tier { return &b.settings().Tier },
		Current:  func(ctx context.Context) (*metadata.Image, error) { return b.controller.Current(ctx) },
		Register: b.registerInTier, Now: time.Now, Go: work.start, NewID: rand.Uint64,
	})
	if err := b.tier.Probe(ctx); errors.Is(err, tier.ErrRefused) && b.store.Identity().ClusterID == "" {
		return fmt.Errorf("check the rsm.config.storage settings: %w", err)
	}
	return nil
}

// runTier follows the first image. The tier stops before the replicas that it works on.
func (b *Broker) runTier() {
	if b.tier != nil {
		if b.controller.RestoredAt() > 0 {
			b.tier.KeepAllFor(b.static.LogRetentionCheckInterval)
		}
		b.tier.Go(func() { b.tier.Run(b.replicas.Tiered) })
		b.onClose(b.stopTier)
	}
}

func (b *Broker) registerInTier(ctx context.Context, id string, values map[string]string) error {
	return b.controller.AlterEntries(ctx, metadata.TierEntries, []string{id}, func(_ int, current map[string]string) (map[string]string, error) {
		if len(current) > 0 && values != nil {
			return current, nil
		}
		return values, nil
	})[0]
}

// A closableGroup drops the work that comes after its close, such as a download for a follower that still fetches.
type closableGroup struct {
	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

func (g *closableGroup) start(work func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.running.Go(work)
	}
}

func (g *closableGroup) close() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.running.Wait()
}
