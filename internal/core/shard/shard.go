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
	partition   int32
	leaderEpoch int32
	logger      zerolog.Logger
	cancel      context.CancelFunc
	// reload starts a load in the background. The caller holds mu.
	reload func()
	// loading is closed when the first load ends, and nil from then on.
	loading atomic.Pointer[chan struct{}]

	mu     sync.Mutex
	closed bool
	// live is nil while the shard loads and after it is closed.
	live *tenure[M]
	// quietUntil holds ticks back after one has failed.
	quietUntil time.Time
}

// A tenure is an Incarnation with the timer and the goroutine that serve it.
type tenure[M Machine] struct {
	*Incarnation[M]
	// watched is set while a goroutine waits for commits.
	watched bool
	timer   *time.Timer
	// due is when timer fires, or zero if it does not.
	due time.Time
}

func startShard[M Machine](r *Runtime[M], partition, leaderEpoch int32) *shard[M] {
	ctx, cancel := context.WithCancel(context.Background())
	s := &shard[M]{
		runtime: r, partition: partition, leaderEpoch: leaderEpoch, cancel: cancel,
		logger: r.options.Logger.With().Int32("partition", partition).Logger(),
	}
	s.reload = func() { r.wg.Go(func() { s.load(ctx) }) }
	s.loading.Store(new(make(chan struct{})))
	s.reload()
	return s
}

func (s *shard[M]) close() {
	s.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.live != nil {
		s.live.Unload()
		s.drop()
	}
}

// failed follows an incarnation that has unloaded itself. The caller holds mu.
func (s *shard[M]) failed(cause error) {
	s.logger.Warn().Err(cause).Msg("coordinator write failed, loading its state again")
	s.drop()
	s.reload()
}

func (s *shard[M]) drop() {
	if s.live.timer != nil {
		s.live.timer.Stop()
	}
	s.live = nil
}

func (s *shard[M]) unavailable() Ticket {
	if s.closed {
		return Ticket{err: errNotCoordinator}
	}
	return Ticket{err: errLoading}
}

func (s *shard[M]) decide(decide func(M, time.Time) Decision) Ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live == nil {
		return s.unavailable()
	}
	now := time.Now()
	ticket := s.live.Apply(decide(s.live.Machine, now), now)
	s.arm()
	return ticket
}

func (s *shard[M]) writeMarker(marker Marker) Ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live == nil {
		return s.unavailable()
	}
	ticket := s.live.WriteMarker(marker, time.Now())
	s.arm()
	return ticket
}

// arm has open commits watched, and sets the timer for the machine's next deadline.
// A timer that is early is left alone: most decisions only push a deadline back.
func (s *shard[M]) arm() {
	live := s.live
	if live == nil {
		return
	}
	if !live.watched && len(live.queue) > 0 {
		live.watched = true
		s.runtime.wg.Go(func() { s.watch(live) })
	}
	next := live.Machine.NextDeadline()
	if next.IsZero() {
		if !live.due.IsZero() {
			live.timer.Stop()
			live.due = time.Time{}
		}
		return
	}
	if next.Before(s.quietUntil) {
		next = s.quietUntil
	}
	if !live.due.IsZero() && !next.Before(live.due) {
		return
	}
	live.due = next
	if live.timer == nil {
		live.timer = time.AfterFunc(time.Until(next), func() { s.tick(live) })
	} else {
		live.timer.Reset(time.Until(next))
	}
}

func (s *shard[M]) tick(live *tenure[M]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live != live {
		return
	}
	live.due = time.Time{}
	now := time.Now()
	if next := live.Machine.NextDeadline(); !next.IsZero() && !now.Before(next) {
		if ticket := live.Apply(live.Machine.Tick(now), now); ticket.err != nil {
			s.quietUntil = now.Add(tickBackoff)
		}
	}
	s.arm()
}

func (s *shard[M]) watch(live *tenure[M]) {
	timeout := time.NewTimer(s.runtime.options.CommitTimeout)
	defer timeout.Stop()
	for {
		deadline, waiting := s.release(live)
		if !waiting {
			return
		}
		timeout.Reset(time.Until(deadline))
		select {
		case <-live.changed:
		case <-timeout.C:
		}
	}
}

func (s *shard[M]) release(live *tenure[M]) (deadline time.Time, waiting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.arm()
	deadline, live.watched = live.Release(time.Now())
	return deadline, live.watched
}
