package group

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group/record"
)

// A consumer group may have members that speak the classic protocol. The
// broker plays its leader: JoinGroup reports what it owns and takes it a step
// towards its target, SyncGroup hands it the result, and Heartbeat calls it back
// when there is another step to take. Its generation is its member epoch.

func (m *Machine) joinAsClassicMember(c *consumerGroup, j join) error {
	if j.ProtocolType != consumerProtocol || !sharesProtocol(c.support, c.classicMembers, j.applicant.protocols) {
		return kerr.InconsistentGroupProtocol
	}
	described, owned, err := m.describeClassicMember(&j.applicant)
	if err != nil {
		return kerr.InconsistentGroupProtocol
	}
	id := j.MemberID
	if id == "" {
		id = m.newMemberID(j)
	} else if j.InstanceID != nil {
		if _, err := c.identify(id, j.InstanceID); err != nil {
			return err
		}
	}
	before, err := m.findJoiner(c, id, j.InstanceID)
	switch {
	case err != nil:
		return err
	case j.needsInvitation():
		m.answerJoin(j.reply, JoinRefusal(id, kerr.MemberIDRequired))
		return nil
	case (before == nil || before.Classic == nil) && m.options.Settings().GroupConsumerMigrationPolicy == migrateNever:
		return kerr.InconsistentGroupProtocol
	}
	s := m.newStep(c, before, id)
	s.restartIfReturning()
	s.describe(described)
	s.noteJoin()
	if s.replaces() && before.Classic == nil && m.downgradeOnReturn(s, j) {
		return nil
	}
	s.retarget()
	s.reconcile(claim{known: true, owned: owned})
	m.answerJoin(j.reply, &kmsg.JoinGroupResponse{
		Generation: s.member.Epoch, ProtocolType: new(consumerProtocol), Protocol: new(described.Classic.Protocols[0].Name), MemberID: id,
	})
	m.AfterCommit(func(error) {
		if member := c.members[id]; member != nil && member.Classic != nil {
			m.touchClassicMember(c, member)
			m.timers.Set(Timer{rebalanceTimer, c.id, id}, m.now.Add(millis(member.RebalanceTimeoutMillis)))
		}
	})
	return nil
}

func (m *Machine) sessionTimeout(c *consumerGroup, member *consumerMember) time.Duration {
	if member.Classic != nil {
		return millis(member.Classic.SessionTimeoutMillis)
	}
	return m.groupConfig(c.id).SessionTimeout
}

func (m *Machine) touchClassicMember(c *consumerGroup, member *consumerMember) {
	m.timers.Set(Timer{consumerSessionTimer, c.id, member.id}, m.now.Add(m.sessionTimeout(c, member)))
}

func (c *consumerGroup) authenticateClassicMember(who Identity) (*consumerMember, error) {
	member, err := c.identify(who.MemberID, who.InstanceID)
	switch {
	case err != nil:
		return nil, err
	case member.Classic == nil:
		return nil, kerr.UnknownMemberID
	case member.Epoch != who.Epoch:
		return nil, kerr.IllegalGeneration
	}
	return member, nil
}

func (m *Machine) syncAsClassicMember(c *consumerGroup, who Identity, req *kmsg.SyncGroupRequest, reply SyncReply) error {
	member, err := c.authenticateClassicMember(who)
	if err != nil {
		return err
	}
	name := member.Classic.Protocols[0].Name
	if req.Protocol != nil && slices.ContainsFunc(member.Classic.Protocols, func(p protocol) bool { return p.Name == *req.Protocol }) {
		// It may have joined before the upgrade, when the group chose the protocol.
		name = *req.Protocol
	}
	if !syncsProtocol(req, consumerProtocol, name) {
		return kerr.InconsistentGroupProtocol
	}
	m.touchClassicMember(c, member)
	m.timers.Cancel(Timer{rebalanceTimer, c.id, member.id})
	m.answerSync(reply, consumerProtocol, name, m.classicAssignment(member))
	return nil
}

func (m *Machine) heartbeatAsClassicMember(c *consumerGroup, who Identity) (rejoin bool, err error) {
	member, err := c.authenticateClassicMember(who)
	if err != nil {
		return false, err
	}
	m.touchClassicMember(c, member)
	s := m.newStep(c, member, member.id)
	s.retarget()
	rejoin = member.Epoch != s.targetEpoch || member.State == record.Revoking
	if member.State == record.Waiting && !rejoin {
		// A rejoin stops an eager consumer, so it waits until all that it lacks is free.
		rejoin = s.advance(claim{}).State != record.Waiting
	}
	if rejoin {
		m.timers.SetIfAbsent(Timer{rebalanceTimer, c.id, member.id}, m.now.Add(millis(member.RebalanceTimeoutMillis)))
	}
	return rejoin, nil
}
