package etcdnode

import (
	"context"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"sazava/internal/wake"
)

// catchUpEntries stay in memory for a follower that is a little behind.
const catchUpEntries = 500

// trimLog does what etcd would, but by what Raft knows to be applied. etcd trims by what it has applied itself, before
// it tells Raft. A member that stood for election in between would look for changes of members in entries that are gone.
func (m *member) trimLog(ctx context.Context) {
	for wake.Sleep(ctx, checkEvery) == nil {
		if through := trimmable(m.raft.Status()); through > 0 {
			_ = m.log.Compact(through) // Its one error is that this was done before.
		}
	}
}

// trimmable returns 0 while a follower takes a snapshot, since that needs the entries which follow it.
func trimmable(status raft.Status) uint64 {
	for _, follower := range status.Progress {
		if follower.State == tracker.StateSnapshot {
			return 0
		}
	}
	return max(status.Applied, catchUpEntries) - catchUpEntries
}

// awaitFirstEntries comes before anyone can make the member stand, since etcd trims the very first entry whatever it is told.
func (m *member) awaitFirstEntries() {
	for status := m.raft.Status(); status.Applied == 0 && status.GetCommit() > 0; status = m.raft.Status() {
		time.Sleep(100 * time.Microsecond)
	}
}
