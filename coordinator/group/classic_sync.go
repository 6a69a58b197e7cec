package group

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group/record"
)

// syncNamesProtocol is the first SyncGroup version that must name the protocol.
const syncNamesProtocol = 5

// Sync serves SyncGroup. Unless it fails, reply gets the answer, now or once the leader has synced.
func (m *Machine) Sync(req *kmsg.SyncGroupRequest, reply SyncReply) error {
	if req.Version >= syncNamesProtocol && (req.ProtocolType == nil || req.Protocol == nil) {
		return kerr.InconsistentGroupProtocol
	}
	defer m.Recount(req.Group)
	who := Identity{MemberID: req.MemberID, InstanceID: req.InstanceID, Epoch: req.Generation}
	if c := m.consumerGroup(req.Group); c != nil {
		return m.syncAsClassicMember(c, who, req, reply)
	}
	c, member, err := m.classicMember(req.Group, who)
	switch {
	case err != nil:
		return err
	case !syncsProtocol(req, c.protocolType, c.protocol):
		return kerr.InconsistentGroupProtocol
	case c.state == classicJoining:
		return errRebalancing
	case c.state == classicSyncing && member.id == c.leader:
		var size int
		for _, a := range req.GroupAssignment {
			size += len(a.MemberAssignment)
		}
		if err := m.admitMember(c.id, int64(size)); err != nil {
			return err
		}
	}
	if earlier := member.unparkSync(); earlier != nil {
		earlier(SyncRefusal(errRebalancing))
	}
	member.parkedSync, member.owesSync = reply, false
	if c.state == classicStable {
		m.releaseSync(c, member)
	} else if member.id == c.leader {
		m.acceptAssignment(c, req.GroupAssignment)
	}
	return nil
}

func syncsProtocol(req *kmsg.SyncGroupRequest, protocolType, protocol string) bool {
	return (req.ProtocolType == nil || *req.ProtocolType == protocolType) && (req.Protocol == nil || *req.Protocol == protocol)
}

func (m *Machine) classicMember(group string, who Identity) (*classicGroup, *classicMember, error) {
	if err := checkGroupID(group); err != nil {
		return nil, nil, err
	}
	c := m.classicGroup(group)
	if c == nil {
		return nil, nil, kerr.UnknownMemberID
	}
	member, err := c.authenticate(who)
	return c, member, err
}

func (m *Machine) acceptAssignment(c *classicGroup, assignments []kmsg.SyncGroupRequestGroupAssignment) {
	for _, a := range assignments {
		if member := c.members[a.MemberID]; member != nil {
			c.assign(member, bytes.Clone(a.MemberAssignment))
		}
	}
	m.enter(c, classicStable)
	m.write(record.KindClassic, c.id, "", c.encode())
	for _, member := range c.sortedMembers() {
		m.releaseSync(c, member)
	}
	m.AfterCommit(func(err error) {
		if err != nil && c.state == classicStable {
			m.collectJoins(c, "the assignment could not be stored: "+err.Error(), "")
		}
	})
}

func (m *Machine) releaseSync(c *classicGroup, member *classicMember) {
	if reply := member.unparkSync(); reply != nil {
		m.touchClassic(c, member)
		m.answerSync(reply, c.protocolType, c.protocol, member.assignment)
	}
}

// Heartbeat serves the classic protocol's Heartbeat. It reports whether the member must rejoin.
func (m *Machine) Heartbeat(group string, who Identity) (rejoin bool, err error) {
	if c := m.consumerGroup(group); c != nil {
		return m.heartbeatAsClassicMember(c, who)
	}
	c, member, err := m.classicMember(group, who)
	if err != nil {
		return false, err
	}
	m.touchClassic(c, member)
	return c.state == classicJoining, nil
}
