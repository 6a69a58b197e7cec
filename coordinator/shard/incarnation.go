package shard

import (
	"context"
	"errors"
	"slices"
	"time"

	"sazava/internal/wake"
)

// An Incarnation is one loaded machine and its log. It holds the rules for
// writing and answering, and has no lock, clock or goroutine.
type Incarnation[M Machine] struct {
	Machine M
	log     Log
	commits
	commitTimeout time.Duration
	failed        func(cause error)
}

// Load replays a log into an empty machine. failed is called if the incarnation
// unloads itself, because it may no longer match the log.
func Load[M Machine](ctx context.Context, machine M, log Log, commitTimeout time.Duration, failed func(cause error)) (*Incarnation[M], error) {
	written, err := log.Load(ctx, machine)
	return &Incarnation[M]{machine, log, commits{written: written, changed: wake.NewSignal()}, commitTimeout, failed}, err
}

// Changed is notified when Ready or Release is worth calling again.
func (in *Incarnation[M]) Changed() wake.Signal { return in.changed }

// Ready reports whether the tail that a former leader left is committed. Acting
// on it sooner could, say, send markers for a commit that is then lost.
func (in *Incarnation[M]) Ready() (bool, error) { return in.reached(in.written) }

// Unload fails all who wait. It is the last call.
func (in *Incarnation[M]) Unload() { in.unload(errNotCoordinator) }

func (in *Incarnation[M]) unload(err error) {
	in.abandon(err)
	in.Machine.Unloaded()
}

func (in *Incarnation[M]) fail(cause error) error {
	err := failure(cause)
	in.unload(err)
	in.failed(cause)
	return err
}

// WriteMarker appends and replays a marker.
func (in *Incarnation[M]) WriteMarker(marker Marker, now time.Time) Ticket {
	end, err := in.log.AppendMarker(marker, now)
	if err != nil {
		return in.writeFailed(err, nil)
	}
	in.written = end
	in.Machine.ReplayMarker(marker.ProducerID, marker.Commit)
	if watcher, ok := Machine(in.Machine).(AbortWatcher); ok && !marker.Commit && !marker.V2 {
		watcher.Aborted(marker.ProducerID, now)
	}
	return in.awaitCommit(nil, now)
}

// Apply appends and replays a decision of the machine.
func (in *Incarnation[M]) Apply(d Decision, now time.Time) Ticket {
	if len(d.Records) > 0 {
		if err := in.write(d, now); err != nil {
			return in.writeFailed(err, d.OnCommit)
		}
	}
	return in.awaitCommit(d.OnCommit, now)
}

func (in *Incarnation[M]) write(d Decision, now time.Time) error {
	end, err := in.log.Append(d.Records, d.Transaction, now)
	if err != nil {
		if d.Separable && len(d.Records) > 1 && errors.Is(refusal(err), ErrTooLarge) {
			return in.writeHalves(d, now)
		}
		return err
	}
	in.written = end
	at := Position{Offset: end - int64(len(d.Records)), Timestamp: time.UnixMilli(now.UnixMilli()), ProducerID: NoProducer}
	if d.Transaction != nil {
		at.ProducerID = d.Transaction.ProducerID
	}
	for _, r := range d.Records {
		if err := in.Machine.Replay(r, at); err != nil {
			// Any code in err would pass the failure off as a refusal.
			return errors.New("replay: " + err.Error())
		}
		at.Offset++
	}
	return nil
}

func (in *Incarnation[M]) writeHalves(d Decision, now time.Time) error {
	first, second, half := d, d, len(d.Records)/2
	first.Records, second.Records = d.Records[:half], d.Records[half:]
	if err := in.write(first, now); err != nil {
		return err
	}
	return in.write(second, now)
}

func (in *Incarnation[M]) writeFailed(cause error, callbacks []func(error)) Ticket {
	if err := refusal(cause); err != nil {
		run(callbacks, err)
		return Ticket{err: err}
	}
	in.enqueue(callbacks, time.Time{})
	return Ticket{err: in.fail(cause)}
}

// awaitCommit ties callbacks, and the ticket, to the commit of all that is written.
// With one replica that is at once, and nothing is left to Release.
func (in *Incarnation[M]) awaitCommit(callbacks []func(error), now time.Time) Ticket {
	if len(in.queue) == 0 {
		// On an error Release asks again, and fails the incarnation.
		if done, err := in.reached(in.written); done && err == nil {
			run(callbacks, nil)
			return Ticket{}
		}
	}
	return Ticket{pending: in.enqueue(callbacks, now.Add(in.commitTimeout))}
}

func (in *Incarnation[M]) reached(end int64) (bool, error) {
	if end <= in.committed {
		return true, nil
	}
	done, err := in.log.Committed(end, in.changed)
	if done && err == nil {
		in.committed = end
	}
	return done, err
}

// Release finishes what has been committed, and returns the deadline of the oldest that has not.
func (in *Incarnation[M]) Release(now time.Time) (deadline time.Time, waiting bool) {
	for len(in.queue) > 0 {
		oldest := in.queue[0]
		done, err := in.reached(oldest.end)
		switch {
		case err != nil:
			_ = in.fail(err)
		case done:
			in.queue = slices.Delete(in.queue, 0, 1)
			oldest.finish(nil)
		case now.Before(oldest.deadline):
			return oldest.deadline, true
		default:
			_ = in.fail(errCommitTimeout)
		}
	}
	in.log.Forget(in.changed)
	return time.Time{}, false
}
