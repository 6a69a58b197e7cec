package group

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Leave serves LeaveGroup, and returns an error for each member. An operator
// may name a static member by its instance id alone.
func (m *Machine) Leave(group string, leaving []kmsg.LeaveGroupRequestMember) ([]error, error) {
	if err := checkGroupID(group); err != nil {
		return nil, err
	}
	defer m.Recount(group)
	if c := m.consumerGroup(group); c != nil {
		return m.leaveConsumerGroup(c, leaving), nil
	}
	if c := m.classicGroup(group); c != nil {
		return m.leaveClassicGroup(c, leaving), nil
	}
	return slices.Repeat([]error{kerr.UnknownMemberID}, len(leaving)), nil
}

func leaverID(l kmsg.LeaveGroupRequestMember, instances map[string]string) string {
	if l.MemberID == "" && l.InstanceID != nil {
		return instances[*l.InstanceID]
	}
	return l.MemberID
}

func (m *Machine) leaveClassicGroup(c *classicGroup, leaving []kmsg.LeaveGroupRequestMember) []error {
	errs := make([]error, len(leaving))
	var left string
	for i, l := range leaving {
		if c.invited[l.MemberID] {
			m.uninvite(c, l.MemberID)
			continue
		}
		var member *classicMember
		if member, errs[i] = c.identify(leaverID(l, c.instances), l.InstanceID); errs[i] == nil {
			m.Note(c.id, m.witnessClassic(c, member), causeOf(l), textOf(l.Reason))
			m.removeClassic(c, member)
			left = member.id
		}
	}
	if left != "" {
		m.rebalance(c, "a member left", left)
	} else {
		m.completeJoinIfAllCame(c)
	}
	return errs
}

func (m *Machine) leaveConsumerGroup(c *consumerGroup, leaving []kmsg.LeaveGroupRequestMember) []error {
	errs := make([]error, len(leaving))
	var leavers []*consumerMember
	for i, l := range leaving {
		var member *consumerMember
		if member, errs[i] = c.identify(leaverID(l, c.instances), l.InstanceID); errs[i] == nil && !slices.Contains(leavers, member) {
			m.Note(c.id, m.witnessConsumer(c, member), causeOf(l), textOf(l.Reason))
			leavers = append(leavers, member)
		}
	}
	if len(leavers) > 0 {
		m.removeConsumers(c, leavers...)
	}
	return errs
}
