package group

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group/record"
	"sazava/internal/extension"
)

// The first JoinGroup versions whose clients understand MEMBER_ID_REQUIRED, and skip_assignment.
const (
	joinKnowsInvitation = 4
	joinKnowsSkipping   = 9
)

// A join is a JoinGroup that has passed the checks that need no state.
type join struct {
	*kmsg.JoinGroupRequest
	// applicant is the member as the request describes it, in memory of its own.
	applicant classicMember
	reply     JoinReply
}

// Join serves JoinGroup. Unless it fails, reply gets the answer, now or later.
func (m *Machine) Join(client Client, req *kmsg.JoinGroupRequest, reply JoinReply) error {
	j, err := m.readJoin(client, req, reply)
	if err == nil {
		err = m.admitJoin(j)
	}
	if err != nil {
		return err
	}
	defer m.Recount(req.Group)
	g := m.groups[req.Group]
	switch {
	case g != nil && g.consumer != nil && g.membership().HasMembers():
		return m.joinAsClassicMember(g.consumer, j)
	case g != nil && g.classic != nil:
		return m.joinClassic(g.classic, j)
	case req.MemberID != "":
		return kerr.UnknownMemberID
	case !j.offersProtocol():
		return kerr.InconsistentGroupProtocol
	}
	if err := m.checkRoomForGroup(req.Group); err != nil {
		return err
	}
	return m.joinClassic(m.foundClassic(req.Group), j)
}

func (m *Machine) readJoin(client Client, req *kmsg.JoinGroupRequest, reply JoinReply) (join, error) {
	j := join{JoinGroupRequest: req, reply: reply, applicant: classicMember{
		id: req.MemberID, instanceID: req.InstanceID, client: client, joinedAt: m.now,
		sessionTimeout: millis(req.SessionTimeoutMillis), rebalanceTimeout: millis(req.RebalanceTimeoutMillis),
	}}
	if req.RebalanceTimeoutMillis < 0 {
		j.applicant.rebalanceTimeout = j.applicant.sessionTimeout
	}
	if err := cmp.Or(checkGroupID(req.Group), checkTexts(req.MemberID, textOf(req.InstanceID), req.ProtocolType)); err != nil {
		return j, err
	}
	if s := m.options.Settings(); j.applicant.sessionTimeout < s.GroupMinSessionTimeout || j.applicant.sessionTimeout > s.GroupMaxSessionTimeout {
		return j, kerr.InvalidSessionTimeout
	}
	offered := map[string]bool{}
	for _, p := range req.Protocols {
		if err := checkTexts(p.Name); err != nil {
			return j, err
		}
		if !offered[p.Name] {
			offered[p.Name] = true
			j.applicant.protocols = append(j.applicant.protocols, protocol{Name: p.Name, Metadata: bytes.Clone(p.Metadata)})
		}
	}
	return j, nil
}

func (j join) offersProtocol() bool { return j.ProtocolType != "" && len(j.Protocols) > 0 }

// needsInvitation reports whether a new member must first fetch its id. A client
// that times out and joins again then leaves no ghost behind (KIP-394).
func (j join) needsInvitation() bool {
	return j.MemberID == "" && j.InstanceID == nil && j.Version >= joinKnowsInvitation
}

func (m *Machine) newMemberID(j join) string {
	prefix, suffix := j.applicant.client.ID, "-"+m.options.UniqueID()
	if j.InstanceID != nil {
		prefix = *j.InstanceID
	}
	// The id must come back from the client byte for byte.
	return strings.ToValidUTF8(prefix[:min(len(prefix), record.TextMax-len(suffix))], "") + suffix
}

// foundClassic starts a classic group, in place of an empty group of another kind if there is one.
func (m *Machine) foundClassic(id string) *classicGroup {
	g, replaced := m.groupOrNew(id), m.Membership(id)
	g.classic = newClassicGroup(id, m.now)
	if g.consumer != nil {
		g.classic.generation = g.consumer.epoch.Epoch // See foundConsumerGroup.
	}
	if replaced != nil {
		replaced.WriteTombstones(m)
		m.write(record.KindClassic, id, "", g.classic.encode())
		m.AfterCommit(func(err error) {
			if err != nil {
				m.dropClassic(g)
				m.Recount(id)
			}
		})
	}
	return g.classic
}

func (m *Machine) joinClassic(c *classicGroup, j join) error {
	if j.MemberID == "" && j.InstanceID != nil {
		if returning := c.members[c.instances[*j.InstanceID]]; returning != nil {
			return m.replaceStatic(c, returning, j)
		}
	}
	if j.MemberID == "" && len(c.members)+len(c.invited) >= membersMax {
		return kerr.GroupMaxSizeReached
	}
	if err := m.checkRoom(c, j.MemberID); err != nil {
		return err
	}
	if !c.accepts(j) {
		return kerr.InconsistentGroupProtocol
	}
	switch {
	case j.needsInvitation():
		id := m.newMemberID(j)
		c.setInvited(id, true)
		m.timers.Set(Timer{classicSessionTimer, c.id, id}, m.now.Add(j.applicant.sessionTimeout))
		m.answerJoin(j.reply, JoinRefusal(id, kerr.MemberIDRequired))
	case j.MemberID == "":
		j.applicant.id = m.newMemberID(j)
		m.admit(c, j)
	case c.invited[j.MemberID] && j.InstanceID == nil:
		c.setInvited(j.MemberID, false)
		m.admit(c, j)
	default:
		return m.rejoin(c, j)
	}
	return nil
}

func (c *classicGroup) accepts(j join) bool {
	if len(c.members) == 0 {
		return j.offersProtocol()
	}
	return j.ProtocolType == c.protocolType && sharesProtocol(c.support, len(c.members), j.applicant.protocols)
}

// checkRoom counts only those who have rejoined while joins are collected, so
// that a group shrinks to a limit that was lowered.
func (m *Machine) checkRoom(c *classicGroup, memberID string) error {
	member, limit := c.members[memberID], int(m.options.Settings().GroupMaxSize)
	if c.state != classicJoining {
		if member != nil || len(c.members) < limit {
			return nil
		}
	} else if c.joined < limit || member != nil && member.parkedJoin != nil {
		return nil
	}
	if member != nil {
		m.removeClassic(c, member)
	}
	m.uninvite(c, memberID)
	m.completeJoinIfAllCame(c)
	return kerr.GroupMaxSizeReached
}

func (m *Machine) admit(c *classicGroup, j join) {
	member := &j.applicant
	c.protocolType = j.ProtocolType
	c.add(member)
	c.parkJoin(member, j.reply)
	m.touchClassic(c, member)
	m.Note(c.id, m.witnessClassic(c, member), extension.Joined, textOf(j.Reason))
	m.rebalance(c, "a member joined", member.id)
}

func (m *Machine) rejoin(c *classicGroup, j join) error {
	member, err := c.identify(j.MemberID, j.InstanceID)
	if err != nil {
		return err
	}
	// A leader that rejoins a stable group has seen something that only it looks at, such as new partitions.
	settled := c.state == classicSyncing || c.state == classicStable && member.id != c.leader
	if settled && sameProtocols(member.protocols, j.applicant.protocols) {
		m.touchClassic(c, member)
		m.answerJoin(j.reply, c.joinResult(member))
		return nil
	}
	c.update(member, j)
	c.parkJoin(member, j.reply)
	m.rebalance(c, "a member rejoined", member.id)
	return nil
}

func (c *classicGroup) update(member *classicMember, j join) {
	countSupport(c.support, member.protocols, -1)
	countSupport(c.support, j.applicant.protocols, 1)
	c.memberBytes -= member.size()
	member.protocols, member.client = j.applicant.protocols, j.applicant.client
	c.memberBytes += member.size()
	member.sessionTimeout, member.rebalanceTimeout, member.joinedAt = j.applicant.sessionTimeout, j.applicant.rebalanceTimeout, j.applicant.joinedAt
}

// replaceStatic gives a restarted static member a new id, which fences the old
// one, and if it can the old one's assignment with no rebalance (KIP-345).
func (m *Machine) replaceStatic(c *classicGroup, member *classicMember, j join) error {
	if !c.accepts(j) {
		return kerr.InconsistentGroupProtocol
	}
	m.Note(c.id, m.witnessClassic(c, member), extension.Replaced, "")
	formerID, formerLeader := member.id, c.leader
	m.refuseParked(c, member, kerr.FencedInstanceID)
	m.timers.Cancel(Timer{classicSessionTimer, c.id, formerID})
	delete(c.members, formerID)
	member.id = m.newMemberID(j)
	c.memberBytes += int64(len(member.id) - len(formerID))
	c.members[member.id], c.instances[*j.InstanceID] = member, member.id
	if formerID == c.leader {
		c.leader = member.id
	}
	c.update(member, j)
	m.touchClassic(c, member)
	m.Note(c.id, m.witnessClassic(c, member), extension.Joined, textOf(j.Reason))

	if c.state != classicStable || c.electProtocol() != c.protocol {
		c.parkJoin(member, j.reply)
		m.rebalance(c, "a static member came back", member.id)
		return nil
	}
	m.write(record.KindClassic, c.id, "", c.encode())
	result := c.joinResult(member)
	if j.Version >= joinKnowsSkipping {
		result.SkipAssignment = member.id == c.leader
	} else {
		// Told that it leads, an older client would assign anew, to no effect.
		result.LeaderID, result.Members = formerLeader, nil
	}
	m.answerJoin(j.reply, result)
	return nil
}

func (c *classicGroup) joinResult(member *classicMember) *kmsg.JoinGroupResponse {
	result := &kmsg.JoinGroupResponse{
		Generation: c.generation, ProtocolType: new(c.protocolType), Protocol: new(c.protocol), LeaderID: c.leader, MemberID: member.id,
	}
	if member.id == c.leader {
		for _, other := range c.sortedMembers() {
			result.Members = append(result.Members, kmsg.JoinGroupResponseMember{
				MemberID: other.id, InstanceID: other.instanceID, ProtocolMetadata: metadataFor(other.protocols, c.protocol),
			})
		}
	}
	return result
}
