package storage

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"sazava/internal/wake"
	"sazava/protocol/batch"
	"sazava/storage/internal/cleaner"
	"sazava/storage/vfs"
)

// progressFile holds the cleaner's checkpoint.
const progressFile = "cleaner-checkpoint"

// ErrOvertaken ends a compaction whose log was truncated meanwhile. The next one starts afresh.
var ErrOvertaken = errors.New("the log changed under its compaction")

// compaction is a Log's part in being compacted.
type compaction struct {
	// progress changes under syncing and mu.
	progress     cleaner.Progress
	removalBound atomic.Int64
	// running holds off retention, which would otherwise keep a long pass from ever ending.
	running atomic.Bool
	// mayHaveGaps is set while the progress file exists. Without it, recovery takes a gap for a damaged offset.
	mayHaveGaps atomic.Bool
	// gapsBelow is the base of the last segment that Kafka may have left a gap before.
	gapsBelow int64
	following following
}

// CompactOptions is what a compaction may use.
type CompactOptions struct {
	BufferBytes    int64
	BytesPerSecond float64
	Now            time.Time
}

// CleanedThrough returns the offset below which this replica has compacted its log.
func (l *Log) CleanedThrough() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.compaction.progress.Through
}

// SetRemovalBound lets compaction remove tombstones and markers below offset.
func (l *Log) SetRemovalBound(offset int64) { l.compaction.removalBound.Store(offset) }

func (l *Log) view(now time.Time) (view cleaner.View, generation uint64) {
	decided := l.decidedBelow(l.Offsets().Start)
	l.mu.Lock()
	defer l.mu.Unlock()
	return cleaner.View{
		Segments: slices.Clone(l.segments), Topic: l.config.Load(), Progress: l.compaction.progress,
		LastStable: min(l.lastStableLocked(), decided), RemovalBound: l.compaction.removalBound.Load(), Now: now.UnixMilli(),
	}, l.generation
}

// Compacts reports whether cleanup.policy holds compact.
func (l *Log) Compacts() bool { return l.config.Load().Compact }

// CompactionDue reports whether a log that Compacts wants compacting, and what share of it
// is dirty. It first rolls an active segment that is past max.compaction.lag.ms
// or, with keepSmall, larger than the rest of the log.
func (l *Log) CompactionDue(now time.Time, keepSmall bool) (due bool, dirtyRatio float64, err error) {
	if err := l.rollForCompaction(now, keepSmall); err != nil {
		return false, 0, err
	}
	now, known := l.leadersNow(now)
	if !known {
		return false, 0, nil
	}
	view, _ := l.view(now)
	return view.Due()
}

func (l *Log) rollForCompaction(now time.Time, keepSmall bool) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	now, known := l.leadersNow(now)
	view, _ := l.view(now)
	if l.active().Size > 0 && (known && view.Overdue(l.firstTimestamp) || keepSmall && view.TailOutgrown()) {
		return l.roll(l.active().Next)
	}
	return l.Err()
}

// Compact makes one pass over the sealed segments below the last stable offset.
// Appends and reads go on meanwhile. One caller at a time.
func (l *Log) Compact(ctx context.Context, options CompactOptions) (cleaner.Result, error) {
	if err := l.Retain(options.Now); err != nil {
		return cleaner.Result{}, err
	}
	now, known := l.leadersNow(options.Now)
	if !known {
		return cleaner.Result{}, ErrOvertaken
	}
	if err := l.auditAll(); err != nil {
		return cleaner.Result{}, err
	}
	defer l.compaction.running.Store(false)
	p := &compactionPass{log: l, ctx: ctx, bytesPerSecond: options.BytesPerSecond}
	view := p.begin(now)
	// A record must be durable before those that it replaces go, and recovery
	// must not derive epochs from segments that have lost batches.
	if err := l.Sync(); err != nil {
		return cleaner.Result{}, err
	}
	if err := l.env.CheckpointNow(); err != nil {
		return cleaner.Result{}, err
	}
	result, err := (&cleaner.Pass{View: view, Log: p, Files: l.env.Files, Dir: l.dir, BufferBytes: options.BufferBytes}).Run()
	if err == nil {
		err = p.finish(result.Progress)
	}
	if err != nil {
		if err = p.abandon(err); isDamage(err) {
			err = errors.Join(err, l.Scrub(func(int) error { return ctx.Err() }))
		}
		return result, err
	}
	l.notify()
	return result, nil
}

// A compactionPass is the cleaner's hold on a Log.
type compactionPass struct {
	log *Log
	ctx context.Context
	// generation is the Log's for as long as nobody else has changed its batches.
	generation uint64

	bytesPerSecond float64
	// paidUntil is when the bytes moved so far are within the rate.
	paidUntil time.Time
}

func (p *compactionPass) begin(now time.Time) (view cleaner.View) {
	p.log.syncing.Lock() // so no truncation or retention is half done
	defer p.log.syncing.Unlock()
	p.log.compaction.running.Store(true)
	view, p.generation = p.log.view(now)
	p.paidUntil = time.Now()
	return view
}

// check returns why the pass must not go on, if there is a reason.
func (p *compactionPass) check() error {
	generation, err := p.log.currentGeneration()
	switch {
	case err != nil:
		return err
	case generation != p.generation || !p.log.Compacts():
		return ErrOvertaken
	}
	return p.ctx.Err()
}

func (p *compactionPass) Needs(header batch.Batch) bool {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	return p.log.producers.Needs(header)
}

func (p *compactionPass) Pace(bytes int) error {
	const secondsMax = 1 << 30 // more would overflow a Duration
	p.paidUntil = p.paidUntil.Add(time.Duration(min(float64(bytes)/p.bytesPerSecond, secondsMax) * float64(time.Second)))
	if wait := time.Until(p.paidUntil); wait > 0 {
		_ = wake.Sleep(p.ctx, wait) // check reports it
	} else if wait < -time.Second { // time spent sorting earns no long burst
		p.paidUntil = time.Now().Add(-time.Second)
	}
	return p.check()
}

func (p *compactionPass) finish(progress cleaner.Progress) error {
	p.log.syncing.Lock()
	defer p.log.syncing.Unlock()
	if err := p.check(); err != nil {
		return err
	}
	return p.log.storeProgress(progress)
}

// abandon tidies up after an error, and returns its cause: a truncation or a
// deletion also shows as all kinds of failed reads.
func (p *compactionPass) abandon(err error) error {
	l := p.log
	l.syncing.Lock()
	defer l.syncing.Unlock()
	if stopped := l.Err(); stopped != nil {
		return stopped // the folder may be another log's by now, or hold a swap that the next start finishes
	}
	if errors.Is(err, syscall.EIO) {
		return l.fail(err)
	}
	if reason := p.check(); reason != nil {
		err = reason
	}
	entries, listErr := l.fs().List(l.dir)
	return errors.Join(err, listErr, l.removeStaged(entries))
}

// storeProgress needs syncing held.
func (l *Log) storeProgress(progress cleaner.Progress) error {
	if err := vfs.ReplaceFile(l.fs(), l.path(progressFile), progress.Encode()); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.compaction.progress = progress
	l.compaction.mayHaveGaps.Store(true)
	return nil
}

// allowGaps needs syncing held.
func (l *Log) allowGaps() error {
	if err := l.Err(); err != nil || l.compaction.mayHaveGaps.Load() {
		return err
	}
	if err := l.storeProgress(l.compaction.progress); err != nil {
		return l.refuse(err)
	}
	return nil
}

// rewindCompaction comes before the offsets from end on are given to other records.
func (l *Log) rewindCompaction(end int64) error {
	progress := l.compaction.progress
	if progress.Through <= end {
		return nil
	}
	progress.Through = end
	return l.storeProgress(progress)
}
