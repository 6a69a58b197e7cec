package replica

import "time"

// DiskBusySince returns when a leader's unfinished write or sync began, or zero.
func (r *Replica) DiskBusySince() time.Time {
	if r.term == nil {
		return time.Time{}
	}
	return earlier(r.term.writingSince, r.term.syncingSince)
}
