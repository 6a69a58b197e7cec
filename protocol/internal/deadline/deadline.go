// Package deadline keeps a socket's deadline ahead of the clock without
// moving a timer for every request.
//
// # Invariants
//
//   - After Extend, the deadline lies between one and 17/16 of the timeout away.
package deadline

import "time"

// A Rolling deadline belongs to one goroutine at a time.
type Rolling struct {
	// Set is a connection's SetReadDeadline or SetWriteDeadline.
	Set func(time.Time) error

	timeout time.Duration
	setAt   time.Time
}

// Extend gives the next operation at least timeout, or for ever if that is not positive.
func (r *Rolling) Extend(timeout time.Duration) error {
	slack := timeout / 16
	if timeout == r.timeout && (timeout <= 0 || time.Since(r.setAt) < slack) {
		return nil
	}
	r.timeout, r.setAt = timeout, time.Now()
	if timeout <= 0 {
		return r.Set(time.Time{})
	}
	return r.Set(r.setAt.Add(timeout).Add(slack))
}
