package txn

import (
	"container/heap"
	"time"

	"sazava/coordinator/internal/shard"
)

// NextDeadline implements shard.Machine.
func (m *Machine) NextDeadline() time.Time {
	if len(m.deadlines) == 0 {
		return time.Time{}
	}
	return m.deadlines[0].deadline
}

// Tick aborts the transaction that has timed out, or forgets the id that has
// expired, whichever came first. With one record a decision, none is too large.
func (m *Machine) Tick(now time.Time) shard.Decision {
	if len(m.deadlines) == 0 || now.Before(m.deadlines[0].deadline) {
		return shard.Decision{}
	}
	e := m.deadlines[0]
	if e.state == ongoing {
		return m.fence(e, now)
	}
	return shard.Decision{Records: []shard.Record{tombstone(e.id)}}
}

func (m *Machine) schedule(e *entry) {
	switch {
	case e.ending():
		m.deadlines.clear(e)
	case e.state == ongoing:
		m.deadlines.set(e, time.UnixMilli(e.startedMs).Add(e.timeout))
	default:
		m.deadlines.set(e, time.UnixMilli(e.updatedMs).Add(m.config.IDExpiration))
	}
}

// deadlines is a heap of entries, the earliest first.
type deadlines []*entry

func (d *deadlines) set(e *entry, at time.Time) {
	e.deadline = at
	if e.slot < 0 {
		heap.Push(d, e)
	} else {
		heap.Fix(d, e.slot)
	}
}

func (d *deadlines) clear(e *entry) {
	if e.slot >= 0 {
		heap.Remove(d, e.slot)
	}
}

func (d deadlines) Len() int           { return len(d) }
func (d deadlines) Less(i, j int) bool { return d[i].deadline.Before(d[j].deadline) }

func (d deadlines) Swap(i, j int) {
	d[i], d[j] = d[j], d[i]
	d[i].slot, d[j].slot = i, j
}

func (d *deadlines) Push(x any) {
	e, _ := x.(*entry)
	e.slot = len(*d)
	*d = append(*d, e)
}

func (d *deadlines) Pop() any {
	last := len(*d) - 1
	e := (*d)[last]
	(*d)[last], e.slot = nil, -1
	*d = (*d)[:last]
	return e
}
