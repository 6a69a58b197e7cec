package group

import (
	"time"

	"sazava/coordinator/shard"
)

// retryDelay is how soon a deadline comes again when the log refused its records.
const retryDelay = time.Second

type timerKind int8

const (
	// sweepTimer looks for expired offsets and groups.
	sweepTimer timerKind = iota
	// orphanTimer looks for offsets whose topic has been deleted.
	orphanTimer
	// phaseTimer ends a classic group's wait for joins, or for syncs.
	phaseTimer
	classicSessionTimer
	consumerSessionTimer
	// rebalanceTimer removes a consumer group's member that does not do its part in time.
	rebalanceTimer
)

type timer struct {
	kind          timerKind
	group, member string
}

// NextDeadline is when Tick is due.
func (m *Machine) NextDeadline() time.Time { return m.timers.Next() }

// Tick handles one deadline: the next must see this one's records replayed.
func (m *Machine) Tick(now time.Time) shard.Decision {
	decision, _ := m.Decide(now, func(*Machine) error {
		if t, due := m.timers.PopDue(now); due {
			m.expire(t)
			m.count(t.group)
		}
		return nil
	})
	return decision
}

func (m *Machine) expire(t timer) {
	switch t.kind {
	case sweepTimer:
		m.sweep()
	case orphanTimer:
		m.removeOrphans()
	case phaseTimer:
		m.endPhase(m.classicGroup(t.group))
	case classicSessionTimer:
		m.expireClassicMember(m.classicGroup(t.group), t.member)
	case consumerSessionTimer, rebalanceTimer:
		m.expireConsumer(m.consumerGroup(t.group), t)
	}
}

// retryIfRefused brings a deadline back if the operation's records are not written.
func (m *Machine) retryIfRefused(t timer) {
	m.afterCommit(func(err error) {
		if err != nil {
			m.timers.Set(t, m.now.Add(retryDelay))
		}
	})
}
