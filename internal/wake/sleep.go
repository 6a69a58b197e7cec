package wake

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Sleep returns early, with the context's error, if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

// Backoff returns pauses that double from least up to most. They have no jitter, so that the simulation repeats.
func Backoff(least, most time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: least, MaxInterval: max(least, most), Multiplier: 2}
}
