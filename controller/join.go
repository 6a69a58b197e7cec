package controller

import (
	"context"
	"fmt"
	"time"

	"sazava/controller/internal/store"
	"sazava/controller/registration"
	"sazava/internal/metadata"
)

// joinNotice is how often a start that waits says what for.
const joinNotice = 5 * time.Second

// applied is an image that Apply has finished.
type applied struct {
	image *metadata.Image
	// replaced is closed once there is a newer one.
	replaced chan struct{}
}

// Join registers the broker. It returns once the broker is ready and Apply has
// finished an image that says so. Call it once, and Close even if it fails.
func (c *Controller) Join(ctx context.Context, self registration.Broker) error {
	joined := c.applied.Load().replaced
	c.wg.Go(func() {
		if err := c.member.Stay(c.life, self); err != nil {
			c.fail(err)
		}
	})
	c.wg.Go(func() { c.member.Renew(c.life) })
	c.wg.Go(func() { c.member.WatchPeers(c.life) })
	c.wg.Go(func() { c.writer.Run(c.life) })
	c.wg.Go(c.raiseLevel)
	c.wg.Go(c.runMover)
	c.wg.Go(func() { c.applyImages(self.Apply) })
	for {
		select {
		case <-joined:
			return nil
		case <-time.After(joinNotice):
			c.logJoining()
		case <-c.life.Done():
			return context.Cause(c.life)
		case <-ctx.Done():
			return fmt.Errorf("join the cluster: %w", context.Cause(ctx))
		}
	}
}

func (c *Controller) logJoining() {
	image := c.Latest()
	if own := c.member.Own(image); own == nil {
		c.log.Warn().Msg("waiting to register in etcd")
	} else if !own.IsReady() {
		c.log.Warn().Int32("controller", image.ControllerID()).Msg("waiting for the controller to admit this broker")
	}
}

func (c *Controller) applyImages(apply func(*metadata.Image, int64)) {
	snapshot, err := c.store.Await(c.life, func(s *store.Snapshot) bool { return c.member.Own(s.Image).IsReady() })
	var epoch int64
	for err == nil && c.life.Err() == nil {
		image := snapshot.Image
		if own := c.member.Own(image); own != nil {
			epoch = own.Epoch
		}
		if !c.member.Displaced(image) {
			apply(image, epoch)
			close(c.applied.Swap(&applied{image, make(chan struct{})}).replaced)
		}
		snapshot, err = c.store.Await(c.life, func(s *store.Snapshot) bool { return s.Image != image })
	}
}

// awaitApplied returns once Image is as new as Latest is now.
func (c *Controller) awaitApplied(ctx context.Context) error {
	revision := c.Latest().Revision
	for {
		current := c.applied.Load()
		if current.image.Revision >= revision {
			return nil
		}
		select {
		case <-current.replaced:
		case <-c.life.Done():
			return context.Cause(c.life)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
