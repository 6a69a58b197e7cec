package shard

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

// tickBackoff keeps a deadline whose records cannot be written from spinning.
const tickBackoff = time.Second

// A shard is one partition for as long as this broker leads it in one epoch.
type shard[M Machine] struct {
	runtime     *Runtime[M]
	scheduler   Scheduler
	partition   int32
	leaderEpoch int32
	logger      zerolog.Logger
	// ctx ends when the shard is closed, which may be long before it is unloaded.
	ctx    context.Context
	cancel context.CancelFunc
	// loading is closed when the first load ends, and nil from then on.
	loading atomic.Pointer[chan struct{}]
	// serving mirrors whether active is set, for those who may not take mu.
	serving atomic.Bool
	// news is the News that the machine has yet to hear.
	news atomic.Uint32

	// mu is held across appends, so whoever applies an image must never take it.
	mu sync.Mutex
	// active is nil while the shard loads and after it is unloaded.
	active *activeShard[M]
	// waiting is a loaded machine whose log's end is not yet committed, or nil.
	waiting *Incarnation[M]
	// retry starts the next attempt to load, backoff after the last one failed.
	retry   Timer
	backoff time.Duration
	// quietUntil holds ticks back after one has failed.
	quietUntil time.Time
}

// An activeShard is an Incarnation with the timer and the goroutine that serve it.
type activeShard[M Machine] struct {
	*Incarnation[M]
	// watched is set while a goroutine waits for commits.
	watched bool
	timer   Timer
	// due is when timer fires, or zero if it does not.
	due time.Time
}

func startShard[M Machine](r *Runtime[M], partition, leaderEpoch int32) *shard[M] {
	ctx, cancel := context.WithCancel(context.Background())
	s := &shard[M]{
		runtime: r, scheduler: r.options.Scheduler, partition: partition, leaderEpoch: leaderEpoch, ctx: ctx, cancel: cancel,
		logger: r.options.Logger.With().Int32("partition", partition).Logger(),
	}
	s.loading.Store(new(make(chan struct{})))
	s.scheduler.Go(s.load)
	return s
}

// close ends the shard's service at once. The machine is unloaded when an append that is under way has returned.
func (s *shard[M]) close() {
	s.cancel()
	s.endFirstLoad()
	s.scheduler.Go(s.unload)
}

func (s *shard[M]) isClosed() bool { return s.ctx.Err() != nil }

func (s *shard[M]) unload() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retry != nil {
		s.retry.Stop()
	}
	if s.waiting != nil {
		s.waiting.changed.Notify()
	}
	if s.active != nil {
		s.active.Unload()
		s.drop()
	}
}

// failed follows an incarnation that has unloaded itself. The caller holds mu.
func (s *shard[M]) failed(cause error) {
	if !s.isClosed() {
		s.logger.Warn().Err(cause).Msg("coordinator write failed, loading its state again")
	}
	s.drop()
	s.startLoad()
}

func (s *shard[M]) drop() {
	if s.active.timer != nil {
		s.active.timer.Stop()
	}
	s.active = nil
	s.serving.Store(false)
}

// tell does not wait. News merges, so a stalled shard collects neither a queue nor goroutines.
func (s *shard[M]) tell(news News) {
	if unheard := s.news.Or(uint32(news)); unheard == 0 {
		s.scheduler.Go(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			_ = s.prepare(s.scheduler.Now())
			s.arm()
		})
	}
}

// prepare comes before each decision, so that none overtakes news. It fails unless
// the shard serves. The caller holds mu.
func (s *shard[M]) prepare(now time.Time) error {
	if s.isClosed() {
		return errNotCoordinator
	}
	if s.news.Load() != 0 {
		if news := News(s.news.Swap(0)); s.active != nil {
			s.active.Apply(s.runtime.options.Hear(s.active.Machine, news, now), now)
		}
	}
	if s.active == nil {
		return errLoading
	}
	return nil
}

func (s *shard[M]) decide(decide func(M, time.Time) Decision) Ticket {
	return s.serve(func(in *Incarnation[M], now time.Time) Ticket { return in.Apply(decide(in.Machine, now), now) })
}

func (s *shard[M]) writeMarker(marker Marker) Ticket {
	return s.serve(func(in *Incarnation[M], now time.Time) Ticket { return in.WriteMarker(marker, now) })
}

func (s *shard[M]) serve(call func(*Incarnation[M], time.Time) Ticket) Ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.scheduler.Now()
	if err := s.prepare(now); err != nil {
		return Ticket{err: err}
	}
	ticket := call(s.active.Incarnation, now)
	ticket.closed = s.ctx.Done()
	s.arm()
	return ticket
}

// arm has open commits watched, and sets the timer for the next deadline.
// A timer that is early is left alone: most decisions only push a deadline back.
func (s *shard[M]) arm() {
	active := s.active
	if active == nil || s.isClosed() {
		return
	}
	if !active.watched && len(active.queue) > 0 {
		active.watched = true
		s.scheduler.Watch(active.changed, func() bool { return s.release(active) })
	}
	next := s.nextDeadline()
	if next.IsZero() {
		if !active.due.IsZero() {
			active.timer.Stop()
			active.due = time.Time{}
		}
		return
	}
	if !active.due.IsZero() && !next.Before(active.due) {
		return
	}
	active.due = next
	if wait := next.Sub(s.scheduler.Now()); active.timer == nil {
		active.timer = s.scheduler.AfterFunc(wait, func() { s.tick(active) })
	} else {
		active.timer.Reset(wait)
	}
}

// nextDeadline is the earlier of the machine's and that of the oldest open commit, or zero.
func (s *shard[M]) nextDeadline() time.Time {
	next := s.nextTick()
	if queue := s.active.queue; len(queue) > 0 && (next.IsZero() || queue[0].deadline.Before(next)) {
		return queue[0].deadline
	}
	return next
}

func (s *shard[M]) nextTick() time.Time {
	next := s.active.Machine.NextDeadline()
	if !next.IsZero() && next.Before(s.quietUntil) {
		return s.quietUntil
	}
	return next
}

func (s *shard[M]) tick(active *activeShard[M]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.scheduler.Now()
	if s.active != active || s.prepare(now) != nil {
		return
	}
	active.due = time.Time{}
	if len(active.queue) > 0 && !now.Before(active.queue[0].deadline) {
		active.Release(now)
		// The watcher may have nothing left to wait for.
		active.changed.Notify()
	} else if next := s.nextTick(); !next.IsZero() && !now.Before(next) {
		if ticket := active.Apply(active.Machine.Tick(now), now); ticket.err != nil {
			s.quietUntil = now.Add(tickBackoff)
		}
	}
	s.arm()
}

// release reports whether commits are still open.
func (s *shard[M]) release(active *activeShard[M]) (waiting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, active.watched = active.Release(s.scheduler.Now())
	waiting = active.watched
	s.arm()
	return waiting
}
