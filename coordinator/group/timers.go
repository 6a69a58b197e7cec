package group

import (
	"time"

	"sazava/coordinator/shard"
)

// retryDelay is how soon a deadline comes again when the log refused its records.
const retryDelay = time.Second

// A TimerKind says what a Timer is for.
type TimerKind int8

const (
	// sweepTimer looks for expired offsets and groups.
	sweepTimer TimerKind = iota
	// orphanTimer looks for offsets whose topic has been deleted.
	orphanTimer
	// phaseTimer ends a classic group's wait for joins, or for syncs.
	phaseTimer
	classicSessionTimer
	consumerSessionTimer
	// rebalanceTimer removes a consumer group's member that does not do its part in time.
	rebalanceTimer
	// KindTimer and the numbers above it mean what the group's Kind says.
	KindTimer
)

// A Timer is one deadline of a group, or of one of its members.
type Timer struct {
	Kind          TimerKind
	Group, Member string
}

// NextDeadline is when Tick is due.
func (m *Machine) NextDeadline() time.Time { return m.timers.Next() }

// Tick handles one deadline: the next must see this one's records replayed.
func (m *Machine) Tick(now time.Time) shard.Decision {
	decision, _ := m.Decide(now, func(*Machine) error {
		if t, due := m.timers.PopDue(now); due {
			m.expire(t)
			m.Recount(t.Group)
		}
		return nil
	})
	return decision
}

func (m *Machine) expire(t Timer) {
	switch t.Kind {
	case sweepTimer:
		m.sweep()
	case orphanTimer:
		m.removeOrphans()
	case phaseTimer, classicSessionTimer:
		// If the group has a consumer state too, membership would return that.
		if c := m.classicGroup(t.Group); c != nil {
			c.Expire(m, t)
		}
	default:
		if g := m.groups[t.Group]; g != nil {
			g.membership().Expire(m, t)
		}
	}
}

// RetryIfRefused brings a deadline back if the operation's records are not written.
func (m *Machine) RetryIfRefused(t Timer) {
	m.AfterCommit(func(err error) {
		if err != nil {
			m.timers.Set(t, m.now.Add(retryDelay))
		}
	})
}
