package storage

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sazava/internal/metadata"
)

const (
	// cleanerBackoffMin keeps a backoff of 0 from spinning.
	cleanerBackoffMin = 10 * time.Millisecond
	// cleanerRetryDelay is how long a log is left alone after a pass over it has failed.
	cleanerRetryDelay = 5 * time.Minute
)

// A dirtyLog is one that is due for compaction.
type dirtyLog struct {
	metadata.TopicPartition
	log        *Log
	directory  *directory
	dirtyRatio float64
}

// cleanerLimits is the cleaner's settings that can change at run time.
type cleanerLimits struct {
	backoff        time.Duration
	bufferBytes    int64
	bytesPerSecond float64
}

func (s *Store) cleanerLimits() cleanerLimits {
	config := s.options.Settings()
	return cleanerLimits{config.LogCleanerBackoff, config.LogCleanerDedupeBufferSize, config.LogCleanerIOMaxBytesPerSecond}
}

// runCleaner starts afresh when the limits change, as a pause or a pass under the old ones may last for days.
func (s *Store) runCleaner(ctx context.Context) {
	for ticks := time.Tick(tendInterval); s.options.Settings().LogCleanerEnable && ctx.Err() == nil; {
		limits := s.cleanerLimits()
		current, end := context.WithCancel(ctx)
		var cleaning sync.WaitGroup
		cleaning.Go(func() { s.clean(current, limits) })
		for ctx.Err() == nil && s.cleanerLimits() == limits {
			select {
			case <-ctx.Done():
			case <-ticks:
			}
		}
		end()
		cleaning.Wait()
	}
}

// clean compacts one log at a time, so that one buffer bounds its memory.
func (s *Store) clean(ctx context.Context, limits cleanerLimits) {
	retryAt := map[*Log]time.Time{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(limits.backoff, cleanerBackoffMin)):
		}
		maps.DeleteFunc(retryAt, func(_ *Log, at time.Time) bool { return time.Now().After(at) })
		due := s.dirtyLogs()
		s.cleaning.due.Store(int64(len(due)))
		for _, dirty := range due {
			if _, resting := retryAt[dirty.log]; !resting && ctx.Err() == nil && !s.compact(ctx, dirty, limits) {
				retryAt[dirty.log] = time.Now().Add(cleanerRetryDelay)
			}
		}
	}
}

// dirtyLogs returns the dirtiest first.
func (s *Store) dirtyLogs() (dirty []dirtyLog) {
	for _, d := range s.dirs {
		for _, candidate := range d.compactable() {
			// A coordinator is unavailable while it reads its whole log, so those are kept short.
			due, ratio, err := candidate.log.CompactionDue(time.Now(), metadata.IsInternal(candidate.Topic))
			d.report(err, "look at a log for compaction")
			candidate.dirtyRatio = ratio
			if due {
				dirty = append(dirty, candidate)
			}
		}
	}
	slices.SortFunc(dirty, func(a, b dirtyLog) int { return cmp.Compare(b.dirtyRatio, a.dirtyRatio) })
	return dirty
}

func (d *directory) compactable() (logs []dirtyLog) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for tp, e := range d.entries {
		if e.log != nil && configuredLog(e) && e.log.Compacts() {
			logs = append(logs, dirtyLog{TopicPartition: tp, log: e.log, directory: d})
		}
	}
	return logs
}

// compact reports whether the log may be tried again at once.
func (s *Store) compact(ctx context.Context, dirty dirtyLog, limits cleanerLimits) bool {
	started := time.Now()
	result, err := dirty.log.Compact(ctx, CompactOptions{
		BufferBytes: limits.bufferBytes, BytesPerSecond: limits.bytesPerSecond, Now: started,
	})
	logger := dirty.directory.logger.With().Stringer("partition", dirty.TopicPartition).Logger()
	switch {
	case err == nil:
		s.cleaning.passes.Add(1)
		s.cleaning.removed.Add(max(result.BytesBefore-result.BytesAfter, 0))
		logger.Info().Int64("records", result.Records).Int64("keys", result.Keys).Int64("bytesBefore", result.BytesBefore).
			Int64("bytesAfter", result.BytesAfter).Dur("took", time.Since(started)).Msg("compacted a log")
	case ctx.Err() == nil && !errors.Is(err, ErrOvertaken) && !errors.Is(err, ErrClosed):
		s.cleaning.failures.Add(1)
		logger.Error().Err(err).Dur("retryIn", cleanerRetryDelay).Msg("cannot compact a log")
		return false
	}
	return true
}

type cleaning struct{ passes, failures, removed, due atomic.Int64 }

// CleanerStats count the cleaner's work.
type CleanerStats struct {
	Passes, Failures, RemovedBytes int64
	// Due is how many logs were due when it last looked.
	Due int64
}

// CleanerStats never waits.
func (s *Store) CleanerStats() CleanerStats {
	c := &s.cleaning
	return CleanerStats{c.passes.Load(), c.failures.Load(), c.removed.Load(), c.due.Load()}
}
