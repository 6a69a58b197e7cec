package group

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
)

// A JoinReply or a SyncReply takes the answer to a request. It must not block.
type (
	JoinReply func(*kmsg.JoinGroupResponse)
	SyncReply func(*kmsg.SyncGroupResponse)
)

// JoinRefusal is the answer to a JoinGroup that failed.
func JoinRefusal(memberID string, err error) *kmsg.JoinGroupResponse {
	return &kmsg.JoinGroupResponse{ErrorCode: kafkaerr.Code(MembershipError(err)), Generation: -1, MemberID: memberID}
}

// SyncRefusal is the answer to a SyncGroup that failed.
func SyncRefusal(err error) *kmsg.SyncGroupResponse {
	return &kmsg.SyncGroupResponse{ErrorCode: kafkaerr.Code(MembershipError(err))}
}

func (m *Machine) answerJoin(reply JoinReply, resp *kmsg.JoinGroupResponse) {
	m.AfterCommit(func(err error) {
		if err != nil {
			resp = JoinRefusal("", err)
		}
		reply(resp)
	})
}

func (m *Machine) answerSync(reply SyncReply, protocolType, protocol string, assignment []byte) {
	m.AfterCommit(func(err error) {
		if err != nil {
			reply(SyncRefusal(err))
			return
		}
		reply(&kmsg.SyncGroupResponse{ProtocolType: &protocolType, Protocol: &protocol, MemberAssignment: assignment})
	})
}

// parkJoin answers a join that this one repeats, whose client has given up on it.
func (c *classicGroup) parkJoin(member *classicMember, reply JoinReply) {
	if earlier := c.unparkJoin(member); earlier != nil {
		earlier(JoinRefusal(member.id, errRebalancing))
	}
	member.parkedJoin = reply
	c.joined++
}

func (c *classicGroup) unparkJoin(member *classicMember) JoinReply {
	reply := member.parkedJoin
	if reply != nil {
		member.parkedJoin = nil
		c.joined--
	}
	return reply
}

func (member *classicMember) unparkSync() SyncReply {
	reply := member.parkedSync
	member.parkedSync = nil
	return reply
}

// refuseParked fails what a member has parked, once the reason is committed.
func (m *Machine) refuseParked(c *classicGroup, member *classicMember, reason error) {
	id := member.id
	if reply := c.unparkJoin(member); reply != nil {
		m.AfterCommit(func(err error) { reply(JoinRefusal(id, cmp.Or(err, reason))) })
	}
	if reply := member.unparkSync(); reply != nil {
		m.AfterCommit(func(err error) { reply(SyncRefusal(cmp.Or(err, reason))) })
	}
}

// dismissParked fails all that is parked at once, with a reason that only asks for a retry.
func (c *classicGroup) dismissParked(reason error) {
	for _, member := range c.sortedMembers() {
		if reply := c.unparkJoin(member); reply != nil {
			reply(JoinRefusal(member.id, reason))
		}
		if reply := member.unparkSync(); reply != nil {
			reply(SyncRefusal(reason))
		}
	}
}
