package group

import (
	"bytes"
	"cmp"
	"slices"

	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
	"sazava/internal/settings"
)

// A step is what one request does to a consumer group. It works on copies, as
// the group itself changes only when the step's records are replayed.
type step struct {
	*Machine
	group  *consumerGroup
	config settings.Group
	// before is the member as it is stored, perhaps under another id, or nil if it is new.
	before *consumerMember
	member consumerMember

	epoch       int32
	targetEpoch int32
	target      assignor.Set
	// resubscribed is set when the member's request calls for a new assignment.
	resubscribed bool
}

func (m *Machine) groupConfig(id string) settings.Group {
	return m.options.Settings().Group(m.options.Image().GroupConfigs(id))
}

func (m *Machine) newStep(c *consumerGroup, before *consumerMember, memberID string) *step {
	s := &step{Machine: m, group: c, config: m.groupConfig(c.id), before: before, epoch: c.epoch.Epoch, targetEpoch: c.targetEpoch.Epoch}
	if before != nil {
		s.member, s.target = *before, c.targets[before.id]
	}
	s.member.id = memberID
	if s.replaces() {
		m.writeMemberTombstones(c, before.id)
		m.write(record.KindTarget, c.id, memberID, record.EncodeTarget(s.target))
	}
	return s
}

// replaces reports whether a static member is back under a new id.
func (s *step) replaces() bool { return s.before != nil && s.before.id != s.member.id }

func (s *step) isStored() bool { return s.before != nil && !s.replaces() }

// describe stores what the member says of itself, if that is news.
func (s *step) describe(described record.Member) {
	s.member.Member = described
	value := described.Encode()
	if s.isStored() && bytes.Equal(value, s.before.Member.Encode()) {
		return
	}
	s.write(record.KindMember, s.group.id, s.member.id, value)
	s.member.subscription = s.group.subscriptionOf(described)
	if s.before == nil {
		s.resubscribed = len(described.Topics) > 0 || described.Regex != ""
	} else {
		s.resubscribed = s.before.subscription != s.member.subscription || s.before.Assignor != described.Assignor
	}
}

// retarget raises the group's epoch if a subscription or a subscribed topic has
// changed, and runs the assignor if the targets are behind and it has rested long
// enough. Members that join in a crowd thus share one run.
func (s *step) retarget() {
	c := s.group
	if s.resubscribed || c.hashedVersion != s.topicsVersion {
		var gone []*consumerMember
		if s.before != nil {
			gone = append(gone, s.before)
		}
		if hash := s.topicsHash(c, gone, s.member.subscription); s.resubscribed || hash != c.epoch.TopicsHash {
			s.epoch++
			s.write(record.KindGroupEpoch, c.id, "", record.GroupEpoch{Epoch: s.epoch, TopicsHash: hash}.Encode())
		} else {
			c.hashedVersion = s.topicsVersion
		}
	}
	// A negative rest means that the last coordinator's clock was ahead.
	rested := s.now.UnixMilli() - c.targetEpoch.ComputedAt
	if s.epoch > s.targetEpoch && (rested >= s.config.AssignmentInterval.Milliseconds() || rested < 0) {
		s.assign()
	}
}

func (s *step) assign() {
	c := s.group
	members := append(slices.DeleteFunc(c.sortedMembers(), func(member *consumerMember) bool { return member == s.before }), &s.member)
	slices.SortFunc(members, func(a, b *consumerMember) int { return cmp.Compare(a.id, b.id) })
	inputs := make([]assignor.Member, len(members))
	for i, member := range members {
		inputs[i] = assignor.Member{InstanceID: member.InstanceID, Subscription: &s.resolve(member.subscription).resolved, Previous: c.targets[member.id]}
		if member == &s.member {
			inputs[i].Previous = s.target
		}
	}
	for i, target := range assignor.Assign(s.electAssignor(members), inputs) {
		if !slices.Equal(target, inputs[i].Previous) {
			s.write(record.KindTarget, c.id, members[i].id, record.EncodeTarget(target))
		}
		if members[i] == &s.member {
			s.target = target
		}
	}
	s.targetEpoch = s.epoch
	s.write(record.KindTargetEpoch, c.id, "", record.TargetEpoch{Epoch: s.epoch, ComputedAt: s.now.UnixMilli()}.Encode())
}

// electAssignor picks the one that most members ask for, and among equals the first that is configured.
func (m *Machine) electAssignor(members []*consumerMember) string {
	votes := map[string]int{}
	for _, member := range members {
		votes[member.Assignor]++
	}
	return slices.MaxFunc(m.options.Settings().GroupConsumerAssignors, func(a, b string) int { return cmp.Compare(votes[a], votes[b]) })
}
