package group

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
)

// About what each thing takes on the heap beside its texts, with its share of maps and timers.
const (
	groupBytes      = 450
	membershipBytes = 600
	offsetBytes     = 140
	memberBytes     = 700
	partitionBytes  = 120
	targetBytes     = 24
	elementBytes    = 80
)

// usage is cheap, since each part of a group keeps its own sum.
func (g *group) usage() shard.Usage {
	u := g.membership().Usage()
	u.Stored += groupBytes + int64(len(g.id)) + g.offsetBytes
	return u
}

// Recount brings the account up to date with a group that may have changed.
func (m *Machine) Recount(id string) {
	if g := m.groups[id]; g != nil {
		now := g.usage()
		m.account.Add(now.Minus(g.counted))
		g.counted = now
	}
}

// admitMember checks that there is room for members to grow by bytes, and for their group if it is new.
func (m *Machine) admitMember(group string, bytes int64) error {
	growth := shard.Usage{Live: bytes}
	if g := m.groups[group]; g == nil {
		growth.Stored = groupBytes + membershipBytes + int64(len(group))
	} else if g.other != nil {
		return errOtherKind(group)
	}
	return m.account.Admit(growth, m.now)
}

// admitOffsets always lets a group move the offsets that it has.
func (m *Machine) admitOffsets(commit *Commit, transaction *shard.Transaction) error {
	const (
		// freeTransactions are not charged for offsets that will soon replace stored ones.
		freeTransactions = 64
		// freeMetadataBytes lets a short text vary in length, as that of Kafka Streams does.
		freeMetadataBytes = 64
	)
	var growth int64
	var replaced offsetTable
	switch g := m.groups[commit.Group]; {
	case g == nil:
		growth = groupBytes + int64(len(commit.Group))
	case transaction != nil && len(g.pending) >= freeTransactions:
		replaced = g.pending[transaction.ProducerID]
	default:
		replaced = g.offsets
	}
	for i := range commit.Offsets {
		o := &commit.Offsets[i]
		switch old := replaced[o.TopicPartition]; {
		case o.Err != nil:
		case old == nil:
			growth += offsetSize(o.Topic, o.Metadata)
		default:
			growth += int64(max(len(o.Metadata)-max(len(old.Metadata), freeMetadataBytes), 0))
		}
	}
	return m.account.Admit(shard.Usage{Stored: growth}, m.now)
}

func offsetSize(topic, metadata string) int64 { return int64(offsetBytes + len(topic) + len(metadata)) }

// size is 0 for an offset that does not exist.
func (o *storedOffset) size(topic string) int64 {
	if o == nil {
		return 0
	}
	return offsetSize(topic, o.Metadata)
}

func (member *classicMember) size() int64 {
	if member == nil {
		return 0
	}
	return invitationSize(member.id) + int64(len(textOf(member.instanceID))+len(member.client.ID)+len(member.assignment)) + protocolsSize(member.protocols)
}

func invitationSize(memberID string) int64 { return int64(memberBytes + len(memberID)) }

func protocolsSize(protocols []protocol) (size int64) {
	for _, p := range protocols {
		size += int64(elementBytes + len(p.Name) + len(p.Metadata))
	}
	return size
}

func (c *classicGroup) assign(member *classicMember, assignment []byte) {
	c.memberBytes += int64(len(assignment) - len(member.assignment))
	member.assignment = assignment
}

func (c *classicGroup) setInvited(id string, invited bool) {
	switch {
	case invited == c.invited[id]:
	case invited:
		c.invited[id], c.memberBytes = true, c.memberBytes+invitationSize(id)
	default:
		delete(c.invited, id)
		c.memberBytes -= invitationSize(id)
	}
}

// memberSize is what the group holds for one member id, which may be nothing.
func (c *consumerGroup) memberSize(id string) int64 {
	size := int64(len(c.targets[id]) * targetBytes)
	if member := c.members[id]; member != nil {
		size += describedSize(id, member.Member) + int64(len(member.Since)*partitionBytes)
	}
	return size
}

func describedSize(id string, member record.Member) int64 {
	// A compiled expression is many times its text.
	const patternFactor = 100
	size := int64(memberBytes + len(id) + len(member.InstanceID) + len(member.RackID) + len(member.ClientID) + patternFactor*len(member.Regex))
	for _, topic := range member.Topics {
		size += int64(elementBytes + 2*len(topic))
	}
	if member.Classic != nil {
		size += protocolsSize(member.Classic.Protocols)
	}
	return size
}

// admitJoin lets a member that is known join again as it was.
func (m *Machine) admitJoin(j join) error {
	growth := j.applicant.size()
	if c := m.classicGroup(j.Group); c != nil {
		known := c.members[j.MemberID]
		if j.MemberID == "" && j.InstanceID != nil {
			known = c.members[c.instances[*j.InstanceID]]
		}
		growth -= known.size()
	} else if c := m.consumerGroup(j.Group); c != nil {
		growth -= c.memberSize(j.MemberID)
	}
	if g := m.groups[j.Group]; g != nil && g.yieldsToClassic() {
		return m.account.Admit(shard.Usage{Live: growth}, m.now)
	} else if g != nil && g.other != nil {
		return kerr.InconsistentGroupProtocol
	}
	return m.admitMember(j.Group, growth)
}

// admitHeartbeat is admitJoin for the consumer protocol.
func (m *Machine) admitHeartbeat(client Client, req *heartbeatRequest) error {
	if req.MemberEpoch < 0 || req.MemberEpoch != joinEpoch && !subscribes(req) && req.RackID == nil {
		return nil
	}
	var before record.Member
	var held int64
	if c := m.consumerGroup(req.Group); c != nil && c.members[req.MemberID] != nil {
		before = c.members[req.MemberID].Member
		held = describedSize(req.MemberID, before)
	} else if req.MemberEpoch != joinEpoch {
		return nil // it is refused as unknown
	}
	after, _ := redescribe(before, client, req)
	return m.admitMember(req.Group, describedSize(req.MemberID, after)-held)
}
