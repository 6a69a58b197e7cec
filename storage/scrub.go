package storage

import (
	"context"
	"errors"
	"time"

	"sazava/internal/wake"
)

// scrubStepBytes is how much the scrub reads between two pauses.
const scrubStepBytes = 256 << 10

// runScrub reads every log now and then, since fetches send bytes unchecked and old ones may never be read.
func (d *directory) runScrub(ctx context.Context) {
	config := d.store.options.Settings()
	unpaid := 0
	pace := func(bytes int) error {
		if unpaid += bytes; unpaid < scrubStepBytes {
			return nil
		}
		pause := time.Duration(unpaid) * time.Second / time.Duration(config.LogScrubBytesPerSecond)
		unpaid = 0
		return wake.Sleep(ctx, pause)
	}
	for config.LogScrubBytesPerSecond > 0 && wake.Sleep(ctx, config.LogScrubInterval) == nil {
		d.eachLog(ctx, "scrub a log", func(log *Log, _ time.Time) error {
			if err := log.Scrub(pace); !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		})
	}
}
