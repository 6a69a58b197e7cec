package settings

import "time"

// Group is the effective settings of a group that uses the consumer protocol (KIP-848).
type Group struct {
	SessionTimeout     time.Duration
	HeartbeatInterval  time.Duration
	AssignmentInterval time.Duration
}

func (g *Group) table() []setting {
	return []setting{
		row("consumer.session.timeout.ms", "45000", millis(&g.SessionTimeout, 1), "A member silent for this long is removed.").from("group.consumer.session.timeout.ms"),
		row("consumer.heartbeat.interval.ms", "5000", millis(&g.HeartbeatInterval, 1), "How often members are told to send a heartbeat.").from("group.consumer.heartbeat.interval.ms"),
		row("consumer.assignment.interval.ms", "1000", millis(&g.AssignmentInterval, 0), "The least time between two assignments.").from("group.consumer.assignment.interval.ms"),
	}
}

// Group returns the effective settings of a group with the given overrides.
func (s *Coordinator) Group(overrides map[string]string) Group {
	group := Group{s.GroupConsumerSessionTimeout, s.GroupConsumerHeartbeatInterval, s.GroupConsumerAssignmentInterval}
	if len(overrides) == 0 {
		return group
	}
	overridden := group // a copy, so that only this path allocates
	override(overridden.table(), overrides)
	return overridden
}
