package replica

import "time"

// NextDeadline returns when Tick is next needed, or zero: an idle replica needs no timer.
func (r *Replica) NextDeadline() time.Time {
	next := r.retryAt
	if r.term == nil {
		return next
	}
	next = earlier(next, r.stallDeadline())
	mayPropose := r.proposal == nil && r.retryAt.IsZero()
	for i := range r.term.followers {
		f := &r.term.followers[i]
		next = earlier(next, f.awaitedUntil)
		if mayPropose && f.inSync && !f.behindSince.IsZero() {
			next = earlier(next, f.behindSince.Add(r.config.LagMax))
		}
	}
	return next
}

// stallDeadline comes before any follower can be blamed for the leader's own disk.
func (r *Replica) stallDeadline() time.Time {
	since := earlier(r.term.writingSince, r.term.syncingSince)
	if since.IsZero() || r.term.stalled || len(r.state.ISR) < 2 {
		return time.Time{}
	}
	return since.Add(r.config.LagMax / 2)
}

// Tick lets time pass. It may be called early.
func (r *Replica) Tick(now time.Time) {
	if due(r.retryAt, now) {
		r.retryAt = time.Time{}
	}
	t := r.term
	if t == nil {
		return
	}
	t.stalled = t.stalled || due(r.stallDeadline(), now)
	for i := range t.followers {
		f := &t.followers[i]
		if due(f.awaitedUntil, now) {
			f.awaitedUntil = time.Time{}
		}
		if t.stalled && !f.behindSince.IsZero() {
			f.behindSince = now
		}
	}
	r.advance()
}

func due(deadline, now time.Time) bool { return !deadline.IsZero() && !now.Before(deadline) }

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
