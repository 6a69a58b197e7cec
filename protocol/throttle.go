package protocol

import (
	"context"

	"sazava/internal/wake"
)

// delay holds a reply back, for a client that would not wait after it. Otherwise it notes the wait for mute.
func (c *connection) delay(ctx context.Context, answer *Reply) {
	c.muted = answer.Throttle
	if c.muted > 0 && answer.ThrottleFirst {
		_ = c.mute(ctx) // sending the reply meets the same error
	}
}

// mute sends the replies that are ready, and reads nothing for the time that the last one asked for.
func (c *connection) mute(ctx context.Context) error {
	c.decoder.Release()
	wait := c.muted
	c.muted = 0
	if err := c.replies.flush(); err != nil {
		return err
	}
	return wake.Sleep(ctx, wait)
}
