package group

import (
	"sazava/coordinator/group/record"
	"sazava/internal/extension"
)

func (m *Machine) leaveConsumer(c *consumerGroup, req *heartbeatRequest) error {
	member, err := c.identify(req.MemberID, req.InstanceID)
	if err != nil {
		return err
	}
	m.Note(c.id, m.witnessConsumer(c, member), extension.Left, "")
	if req.MemberEpoch == leaveEpoch {
		m.removeConsumers(c, member)
	} else {
		// Its partitions wait for it until its session ends.
		m.write(record.KindProgress, c.id, member.id, holding(member.Assigned, awayEpoch).Encode())
	}
	return nil
}

// watchConsumer starts the deadlines that a member's stored state calls for.
func (m *Machine) watchConsumer(c *consumerGroup, member *consumerMember) {
	m.timers.SetIfAbsent(Timer{consumerSessionTimer, c.id, member.id}, m.now.Add(m.sessionTimeout(c, member)))
	switch t := (Timer{rebalanceTimer, c.id, member.id}); {
	case member.Classic != nil:
		// Its deadlines follow its requests.
	case member.State == record.Revoking:
		m.timers.Set(t, m.now.Add(millis(member.RebalanceTimeoutMillis)))
	default:
		m.timers.Cancel(t)
	}
}

func (m *Machine) expireConsumer(c *consumerGroup, t Timer) {
	cause := extension.TimedOut
	if t.Kind == rebalanceTimer {
		cause = extension.TooSlow
	}
	m.Expel(c.id, m.witnessConsumer(c, c.members[t.Member]), cause)
	m.removeConsumers(c, c.members[t.Member])
	m.RetryIfRefused(t)
}

func (m *Machine) removeConsumers(c *consumerGroup, leavers ...*consumerMember) {
	if m.downgrade(c, leavers) {
		return
	}
	for _, member := range leavers {
		m.writeMemberTombstones(c, member.id)
	}
	m.write(record.KindGroupEpoch, c.id, "", record.GroupEpoch{Epoch: c.epoch.Epoch + 1, TopicsHash: m.topicsHash(c, leavers, nil)}.Encode())
	if len(leavers) == len(c.members) {
		// There is nothing to assign, and the next member need not wait for the assignor to rest.
		m.write(record.KindTargetEpoch, c.id, "", record.TargetEpoch{Epoch: c.epoch.Epoch + 1}.Encode())
	}
}

func (m *Machine) writeMemberTombstones(c *consumerGroup, id string) {
	m.write(record.KindProgress, c.id, id, nil)
	m.write(record.KindTarget, c.id, id, nil)
	m.write(record.KindMember, c.id, id, nil)
}

func (m *Machine) writeConsumerTombstones(c *consumerGroup) {
	for _, id := range sortedKeys(c.members) {
		m.writeMemberTombstones(c, id)
	}
	m.write(record.KindTargetEpoch, c.id, "", nil)
	m.write(record.KindGroupEpoch, c.id, "", nil)
}
