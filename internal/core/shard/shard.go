package shard

import (
	"context"
	"errors"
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
	live *incarnation[M]
	// quietUntil holds ticks back after one has failed.
	quietUntil time.Time
}

// An incarnation is one loaded machine, with what hangs on it.
type incarnation[M Machine] struct {
	machine M
	log     Log
	commits
	timer *time.Timer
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
		s.unload(errNotCoordinator)
	}
}

// fail throws the machine away, as it may no longer match the log.
func (s *shard[M]) fail(cause error) error {
	s.logger.Warn().Err(cause).Msg("coordinator write failed, loading its state again")
	err := failure(cause)
	s.unload(err)
	s.reload()
	return err
}

func (s *shard[M]) unload(err error) {
	live := s.live
	s.live = nil
	if live.timer != nil {
		live.timer.Stop()
	}
	live.abandon(err)
	live.machine.Unloaded()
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
	ticket := s.apply(decide(s.live.machine, now), now)
	s.arm()
	return ticket
}

func (s *shard[M]) writeMarker(marker Marker) Ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live == nil {
		return s.unavailable()
	}
	end, err := s.live.log.AppendMarker(marker, time.Now())
	if err != nil {
		return s.writeFailed(err, nil)
	}
	s.live.written = end
	s.live.machine.ReplayMarker(marker.ProducerID, marker.Commit)
	ticket := s.awaitCommit(nil)
	s.arm()
	return ticket
}

func (s *shard[M]) apply(d Decision, now time.Time) Ticket {
	if len(d.Records) > 0 {
		if err := s.write(d, now); err != nil {
			return s.writeFailed(err, d.OnCommit)
		}
	}
	return s.awaitCommit(d.OnCommit)
}

func (s *shard[M]) write(d Decision, now time.Time) error {
	end, err := s.live.log.Append(d.Records, d.Transaction, now)
	if err != nil {
		if d.Separable && len(d.Records) > 1 && errors.Is(refusal(err), ErrTooLarge) {
			return s.writeHalves(d, now)
		}
		return err
	}
	s.live.written = end
	at := Position{Offset: end - int64(len(d.Records)), Timestamp: time.UnixMilli(now.UnixMilli()), ProducerID: NoProducer}
	if d.Transaction != nil {
		at.ProducerID = d.Transaction.ProducerID
	}
	for _, r := range d.Records {
		if err := s.live.machine.Replay(r, at); err != nil {
			// Any code in err would pass the failure off as a refusal.
			return errors.New("replay: " + err.Error())
		}
		at.Offset++
	}
	return nil
}

func (s *shard[M]) writeHalves(d Decision, now time.Time) error {
	first, second, half := d, d, len(d.Records)/2
	first.Records, second.Records = d.Records[:half], d.Records[half:]
	if err := s.write(first, now); err != nil {
		return err
	}
	return s.write(second, now)
}

func (s *shard[M]) writeFailed(cause error, callbacks []func(error)) Ticket {
	if err := refusal(cause); err != nil {
		run(callbacks, err)
		return Ticket{err: err}
	}
	s.live.enqueue(callbacks, time.Time{})
	return Ticket{err: s.fail(cause)}
}

// arm sets the timer for the machine's next deadline. A timer that is early is
// left alone: most decisions only push a deadline back.
func (s *shard[M]) arm() {
	live := s.live
	if live == nil {
		return
	}
	next := live.machine.NextDeadline()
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

func (s *shard[M]) tick(live *incarnation[M]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live != live {
		return
	}
	live.due = time.Time{}
	now := time.Now()
	if next := live.machine.NextDeadline(); !next.IsZero() && !now.Before(next) {
		if ticket := s.apply(live.machine.Tick(now), now); ticket.err != nil {
			s.quietUntil = now.Add(tickBackoff)
		}
	}
	s.arm()
}
