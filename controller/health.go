package controller

import "time"

// Behind reports whether etcd is known to hold changes that Image does not show.
func (c *Controller) Behind() bool { return c.store.Behind() || c.Image() != c.Latest() }

// Progress changes whenever Image does, or is found to be current still.
func (c *Controller) Progress() int64 {
	if snapshot := c.store.Snapshot(); snapshot.Image == c.Image() {
		return snapshot.Through
	}
	return c.Image().Revision
}

// Refusal returns why etcd has lately turned a write down, or "".
func (c *Controller) Refusal(now time.Time) string { return c.store.Refused.Observe(now) }
