package group

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/record"
	"sazava/internal/extension"
)

// resumeClassic takes up a group that was read from its record. One with members
// and no leader has just left the consumer protocol, and needs an assignment.
func (m *Machine) resumeClassic(c *classicGroup) {
	for _, member := range c.sortedMembers() {
		m.touchClassic(c, member)
	}
	if len(c.members) > int(m.options.Settings().GroupMaxSize) {
		m.collectJoins(c, "the group is larger than group.max.size", "")
	} else if len(c.members) > 0 && c.leader == "" {
		m.collectJoins(c, "the group went back to the classic protocol", "")
	}
}

func (m *Machine) touchClassic(c *classicGroup, member *classicMember) {
	m.timers.Set(Timer{classicSessionTimer, c.id, member.id}, m.now.Add(member.sessionTimeout))
}

func (m *Machine) enter(c *classicGroup, state classicState) {
	c.state, c.stateSince = state, m.now
}

// rebalance starts a rebalance or carries on with the one under way.
func (m *Machine) rebalance(c *classicGroup, reason, memberID string) {
	if c.state != classicJoining {
		m.collectJoins(c, reason, memberID)
	}
	m.completeJoinIfAllCame(c)
}

// collectJoins queues no records and no answers, so it may run outside an operation.
func (m *Machine) collectJoins(c *classicGroup, reason, memberID string) {
	m.options.Logger.Info().Str("group", c.id).Int32("generation", c.generation).Str("member", memberID).Str("reason", reason).Msg("group rebalances")
	for _, member := range c.sortedMembers() {
		if reply := member.unparkSync(); reply != nil {
			reply(SyncRefusal(errRebalancing))
			m.touchClassic(c, member)
		}
	}
	wait := c.rebalanceTimeout()
	if delay := m.options.Settings().GroupInitialRebalanceDelay; c.state == classicEmpty && delay > 0 {
		c.warmup = &warmup{remaining: max(wait-delay, 0), seenArrivals: c.arrivals}
		wait = delay
	}
	m.enter(c, classicJoining)
	m.timers.Set(Timer{phaseTimer, c.id, ""}, m.now.Add(wait))
}

func (m *Machine) completeJoinIfAllCame(c *classicGroup) {
	if c.state == classicJoining && c.warmup == nil && c.joined == len(c.members) && len(c.invited) == 0 {
		m.completeJoin(c)
	}
}

func (m *Machine) endPhase(c *classicGroup) {
	if c.state != classicJoining {
		m.removeUnsynced(c)
		return
	}
	if w := c.warmup; w != nil && w.seenArrivals < c.arrivals && w.remaining > 0 {
		wait := min(m.options.Settings().GroupInitialRebalanceDelay, w.remaining)
		*w = warmup{remaining: w.remaining - wait, seenArrivals: c.arrivals}
		m.timers.Set(Timer{phaseTimer, c.id, ""}, m.now.Add(wait))
		return
	}
	m.completeJoin(c)
}

// completeJoin starts the next generation with those who came, and with the
// static members, whom only their session's end removes.
func (m *Machine) completeJoin(c *classicGroup) {
	c.warmup = nil
	for _, member := range c.sortedMembers() {
		if member.parkedJoin == nil && member.instanceID == nil {
			m.Expel(c.id, m.witnessClassic(c, member), extension.TooSlow)
			m.removeClassic(c, member)
		}
	}
	phase, members := Timer{phaseTimer, c.id, ""}, c.sortedMembers()
	if len(members) == 0 {
		c.generation, c.protocol, c.leader = c.generation+1, "", ""
		m.enter(c, classicEmpty)
		m.timers.Cancel(phase)
		m.write(record.KindClassic, c.id, "", c.encode())
		return
	}
	// With a timeout of zero, absent static members would make the deadline spin.
	m.timers.Set(phase, m.now.Add(max(c.rebalanceTimeout(), retryDelay)))
	if c.joined == 0 {
		return
	}
	if leader := c.members[c.leader]; leader == nil || leader.parkedJoin == nil {
		c.leader = members[slices.IndexFunc(members, func(member *classicMember) bool { return member.parkedJoin != nil })].id
	}
	c.generation, c.protocol = c.generation+1, c.electProtocol()
	m.enter(c, classicSyncing)
	for _, member := range members {
		c.assign(member, nil)
		member.owesSync = member.parkedJoin != nil
		if reply := c.unparkJoin(member); reply != nil {
			m.answerJoin(reply, c.joinResult(member))
			m.touchClassic(c, member)
		}
	}
}

// removeUnsynced deals with members that joined, and go on sending heartbeats, but never sync.
func (m *Machine) removeUnsynced(c *classicGroup) {
	before := len(c.members)
	for _, member := range c.sortedMembers() {
		if member.owesSync {
			m.Expel(c.id, m.witnessClassic(c, member), extension.TooSlow)
			m.removeClassic(c, member)
		}
	}
	if len(c.members) < before {
		m.rebalance(c, "a member did not sync", "")
	}
}

func (m *Machine) expireClassicMember(c *classicGroup, id string) {
	switch member := c.members[id]; {
	case member == nil:
		m.uninvite(c, id)
		m.completeJoinIfAllCame(c)
	case member.parkedJoin != nil || member.parkedSync != nil:
		// It cannot send heartbeats while it waits. The answer starts its session again.
	default:
		m.Expel(c.id, m.witnessClassic(c, member), extension.TimedOut)
		m.removeClassic(c, member)
		m.rebalance(c, "a member's session timed out", id)
	}
}

func (m *Machine) removeClassic(c *classicGroup, member *classicMember) {
	m.refuseParked(c, member, kerr.UnknownMemberID)
	m.timers.Cancel(Timer{classicSessionTimer, c.id, member.id})
	c.remove(member)
}

func (m *Machine) uninvite(c *classicGroup, id string) {
	if c.invited[id] {
		c.setInvited(id, false)
		m.timers.Cancel(Timer{classicSessionTimer, c.id, id})
	}
}
