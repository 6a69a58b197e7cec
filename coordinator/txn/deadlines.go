package txn

import (
	"time"

	"sazava/coordinator/shard"
)

// NextDeadline implements shard.Machine.
func (m *Machine) NextDeadline() time.Time { return m.deadlines.Next() }

// Tick aborts the transaction that has timed out, or forgets the id that has
// expired, whichever came first. With one record a decision, none is too large.
func (m *Machine) Tick(now time.Time) shard.Decision {
	e, due := m.deadlines.Due(now)
	if !due {
		return shard.Decision{}
	}
	if e.state == ongoing {
		return m.fence(e, now)
	}
	return shard.Decision{Records: []shard.Record{tombstone(e.id)}}
}

func (m *Machine) schedule(e *entry) {
	switch {
	case e.ending():
		m.deadlines.Cancel(e)
	case e.state == ongoing:
		m.deadlines.Set(e, time.UnixMilli(e.startedMs).Add(e.timeout))
	default:
		m.deadlines.Set(e, time.UnixMilli(e.updatedMs).Add(m.config.IDExpiration))
	}
}
