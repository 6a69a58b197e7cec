package tier

import (
	"context"
	"math"
	"sync"
	"time"

	"sazava/internal/wake"
)

// A pace holds all of a broker's uploads, or all its downloads, to one rate.
type pace struct {
	mu sync.Mutex
	// free is when the bytes that were taken so far are paid for.
	free time.Time
	rate int64
}

// take waits until the bytes before these are paid for.
func (p *pace) take(ctx context.Context, bytes int, rate int64, now time.Time) error {
	if rate == math.MaxInt64 {
		return nil
	}
	p.mu.Lock()
	if p.free.Before(now) || p.rate != rate {
		p.free, p.rate = now, rate
	}
	wait := p.free.Sub(now)
	p.free = p.free.Add(time.Duration(float64(bytes) / float64(rate) * float64(time.Second)))
	p.mu.Unlock()
	return wake.Sleep(ctx, wait)
}
