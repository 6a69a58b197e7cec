package storage

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"sazava/internal/wake"
	"sazava/storage/vfs"
)

const (
	// tendInterval is how late flush.ms and a delayed removal may be.
	tendInterval = 500 * time.Millisecond
	// sweepInterval is how long a file stays open, at least, after its last use.
	sweepInterval = 30 * time.Second
	// syncersMax is how many logs of one directory sync in the background at once.
	syncersMax = 8
	// never is the interval of work that only a signal starts.
	never = 0
)

// startWorkers gives each directory its own, so that a slow disk delays no other.
func (s *Store) startWorkers(ctx context.Context) {
	config := s.options.Settings()
	s.repeat(ctx, sweepInterval, nil, s.files.Sweep)
	s.workers.Go(func() { s.runCleaner(ctx) })
	for _, d := range s.dirs {
		s.repeat(ctx, never, d.failing, d.spreadFailure)
		s.workers.Go(func() { d.runScrub(ctx) })
		s.workers.Go(func() { d.runJournal(ctx) })
		s.repeat(ctx, tendInterval, d.journal.RetireDue, d.tendJournal)
		s.repeat(ctx, never, d.verifyDue, func() { d.eachLog(ctx, "verify a log", (*Log).VerifySuspect) })
		s.repeat(ctx, never, d.seenDue, d.recordSeen)
		s.repeat(ctx, never, d.syncDue, d.syncWaiting)
		s.repeat(ctx, tendInterval, d.removalDue, func() { d.report(d.RemoveDue(time.Now()), "remove deleted files") })
		s.repeat(ctx, min(config.ReplicaHighWatermarkCheckpointInterval, config.LogFlushOffsetCheckpointInterval), d.checkpointDue, d.checkpointOrFail)
		s.repeat(ctx, tendInterval, nil, d.spaceTender())
		s.repeat(ctx, tendInterval, nil, func() {
			d.recordSeen()
			d.eachLog(ctx, "write what waits in memory", (*Log).Tend)
		})
		s.repeat(ctx, config.LogRetentionCheckInterval, nil, func() { d.eachLog(ctx, "apply retention", (*Log).Retain) })
		s.repeat(ctx, config.ProducerIDExpirationCheckInterval, nil, func() {
			for _, log := range d.logs(anyLog) {
				log.ExpireProducers(time.Now(), s.options.Settings().ProducerIDExpiration)
			}
		})
	}
}

// repeat does work on a goroutine of its own, each interval and whenever due is notified.
func (s *Store) repeat(ctx context.Context, interval time.Duration, due wake.Signal, work func()) {
	s.workers.Go(func() {
		ticks := time.Tick(interval)
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			case <-due:
			}
			work()
		}
	})
}

func (d *directory) eachLog(ctx context.Context, job string, work func(*Log, time.Time) error) {
	for _, log := range d.logs(configuredLog) {
		if ctx.Err() == nil {
			d.report(work(log, time.Now()), job)
		}
	}
}

// report logs an error that nobody waits for, unless a failure or a deletion explains it.
func (d *directory) report(err error, job string) {
	if err != nil && !errors.Is(err, vfs.ErrFailed) && !errors.Is(err, ErrClosed) && !errors.Is(err, ErrNeedsMending) {
		d.logger.Warn().Err(err).Msg("cannot " + job)
	}
}

func (d *directory) checkpointOrFail() {
	if err := d.checkpoint(); err != nil {
		d.report(d.refuse(err), "write the checkpoint")
	}
}

func (d *directory) syncSoon(log *Log) {
	d.queueing.Lock()
	defer d.queueing.Unlock()
	d.toSync[log] = struct{}{}
	d.syncDue.Notify()
}

func (d *directory) syncWaiting() {
	d.queueing.Lock()
	logs := slices.Collect(maps.Keys(d.toSync))
	clear(d.toSync)
	d.queueing.Unlock()
	inParallel(logs, syncersMax, func(log *Log) { d.report(log.Sync(), "sync a log") })
}

func (d *directory) spreadFailure() {
	for _, log := range d.logs(anyLog) {
		log.Fail(d.Err())
	}
	if err := d.store.errIfAllFailed(); err != nil {
		select {
		case d.store.failed <- err:
		default:
		}
	}
}
