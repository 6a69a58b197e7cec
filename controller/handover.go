package controller

import (
	"context"
	"fmt"
	"time"

	"sazava/controller/internal/store"
	"sazava/controller/registration"
)

const (
	// handoverPatience is how long a handover may get nowhere. The last voter of a stopping cluster has no quorum.
	handoverPatience = 3 * time.Second
	handoverMax      = time.Minute
	// handoverRecount spaces the counts of what is left, each of which looks at every partition.
	handoverRecount = 250 * time.Millisecond
)

// Handover moves leadership to other brokers and takes this one out of every ISR, wherever
// another replica can serve. It goes on for as long as partitions move, up to a minute.
func (c *Controller) Handover(ctx context.Context) error {
	if len(c.Latest().Brokers()) <= 1 {
		return nil
	}
	ctx, cancel := c.bound(ctx, handoverMax)
	defer cancel()
	left := func() int { return registration.Unrelieved(c.Latest(), c.static.NodeID) }
	err := whileFalling(ctx, left, func(ctx context.Context) error {
		if err := c.member.Stop(ctx); err != nil {
			return err
		}
		if _, err := c.store.Await(ctx, func(s *store.Snapshot) bool { return registration.Relieved(s.Image, c.static.NodeID) }); err != nil {
			return err
		}
		return c.awaitApplied(ctx)
	})
	if err != nil {
		return fmt.Errorf("hand leadership over, with %d partitions left: %w", left(), err)
	}
	return nil
}

// whileFalling runs work, and ends its context once left has not fallen for handoverPatience.
func whileFalling(ctx context.Context, left func() int, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error)
	go func() { done <- work(ctx) }()
	for least, fellAt := left(), time.Now(); time.Since(fellAt) < handoverPatience; {
		select {
		case err := <-done:
			return err
		case <-time.After(handoverRecount):
		}
		if now := left(); now < least {
			least, fellAt = now, time.Now()
		}
	}
	cancel()
	if <-done == nil {
		return nil
	}
	return fmt.Errorf("none has moved for %v: etcd may have no quorum", handoverPatience)
}
