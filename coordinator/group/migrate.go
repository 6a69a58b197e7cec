package group

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
	"sazava/internal/kafkaerr"
)

// The values of group.consumer.migration.policy.
const (
	migrateBothWays = "bidirectional"
	migrateUp       = "upgrade"
	migrateDown     = "downgrade"
	migrateNever    = "disabled"
)

func (m *Machine) mayMigrate(direction string) bool {
	policy := m.options.Settings().GroupConsumerMigrationPolicy
	return policy == direction || policy == migrateBothWays
}

// foundConsumerGroup queues the records of a new consumer group, whose classic members are the
// members of the classic group that it replaces. It returns a draft: the group as they will make it.
func (m *Machine) foundConsumerGroup(id string) (*consumerGroup, error) {
	draft := newConsumerGroup(id)
	classic := m.classicGroup(id)
	if classic != nil {
		m.write(record.KindClassic, id, "", nil)
	}
	if classic == nil {
		return draft, m.writeDraft(draft, record.KindTargetEpoch, "", draft.targetEpoch.Encode())
	}
	if len(classic.members) == 0 {
		// A member keeps its id when it joins again. If an epoch came twice, its late commit would pass for a new one.
		epoch := max(classic.generation, firstEpoch)
		return draft, cmp.Or(
			m.writeDraft(draft, record.KindGroupEpoch, "", record.GroupEpoch{Epoch: epoch}.Encode()),
			m.writeDraft(draft, record.KindTargetEpoch, "", record.TargetEpoch{Epoch: epoch}.Encode()),
		)
	}
	if err := m.upgrade(classic, draft); err != nil {
		return nil, kafkaerr.New(kerr.GroupIDNotFound, "classic group %q cannot move to the consumer protocol: %w", id, err)
	}
	return draft, nil
}

func (m *Machine) writeDraft(draft *consumerGroup, kind record.Kind, member string, value []byte) error {
	m.write(kind, draft.id, member, value)
	return draft.replay(record.Key{Kind: kind, Group: draft.id, Name: member}, value)
}

func (m *Machine) upgrade(classic *classicGroup, draft *consumerGroup) error {
	if !m.mayMigrate(migrateUp) {
		return fmt.Errorf("group.consumer.migration.policy is %s", m.options.Settings().GroupConsumerMigrationPolicy)
	}
	if classic.protocolType != consumerProtocol {
		return fmt.Errorf("its protocol type is %q", classic.protocolType)
	}
	if limit := int(m.options.Settings().GroupConsumerMaxSize); len(classic.members) > limit {
		return fmt.Errorf("it has more members than the %d of group.consumer.max.size", limit)
	}
	if err := m.upgradeMembers(classic, draft); err != nil {
		return err
	}
	// With no hash of the topics the assignor runs at once, as it must: the classic assignment may be out of date.
	return cmp.Or(
		m.writeDraft(draft, record.KindGroupEpoch, "", record.GroupEpoch{Epoch: max(classic.generation, firstEpoch)}.Encode()),
		m.writeDraft(draft, record.KindTargetEpoch, "", record.TargetEpoch{Epoch: classic.generation}.Encode()),
	)
}

func (m *Machine) upgradeMembers(classic *classicGroup, draft *consumerGroup) error {
	members, assignees := classic.sortedMembers(), map[assignor.Partition]*classicMember{}
	assignments := make([]assignor.Set, len(members))
	for i, member := range members {
		var err error
		if assignments[i], err = m.readAssignment(member.assignment); err != nil {
			return fmt.Errorf("member %q: %w", member.id, err)
		}
		for _, p := range assignments[i] {
			assignees[p] = member
		}
	}
	for i, member := range members {
		described, owned, err := m.describeClassicMember(member)
		if err != nil {
			return fmt.Errorf("member %q: %w", member.id, err)
		}
		// A cooperative member may still hold what it owned when it joined, unless that has passed on.
		held := assignor.NewSet(slices.Concat(assignments[i], owned)).Where(func(p assignor.Partition) bool {
			return assignees[p] == member || assignees[p] == nil && draft.owners[p] == nil
		})
		if err := m.writeDraftMember(draft, member.id, described, holding(held, classic.generation)); err != nil {
			return err
		}
	}
	return nil
}

func (m *Machine) writeDraftMember(draft *consumerGroup, id string, described record.Member, progress record.Progress) error {
	return cmp.Or(
		m.writeDraft(draft, record.KindMember, id, described.Encode()),
		m.writeDraft(draft, record.KindTarget, id, record.EncodeTarget(progress.Assigned)),
		m.writeDraft(draft, record.KindProgress, id, progress.Encode()),
	)
}

// downgrade turns the group into a classic one if only classic members stay, and reports whether it did.
// The record names no leader, which makes the group rebalance whenever it is read.
func (m *Machine) downgrade(c *consumerGroup, leavers []*consumerMember) bool {
	if len(c.members)-len(leavers) > c.classicMembers {
		return false
	}
	classic := m.asClassic(c, slices.DeleteFunc(c.sortedMembers(), func(member *consumerMember) bool { return slices.Contains(leavers, member) }))
	if classic != nil {
		m.writeConsumerTombstones(c)
		m.write(record.KindClassic, c.id, "", classic.encode())
	}
	return classic != nil
}

// downgradeOnReturn is downgrade for when the last member that is not a classic member is
// static and comes back as one. It answers the join if it reports true.
func (m *Machine) downgradeOnReturn(s *step, j join) bool {
	c := s.group
	members := c.sortedMembers()
	members[slices.Index(members, s.before)] = &s.member
	classic := m.asClassic(c, members)
	if classic == nil {
		return false
	}
	m.writeMemberTombstones(c, s.member.id)
	m.writeConsumerTombstones(c)
	m.answerJoin(j.reply, classic.joinResult(classic.members[s.member.id]))
	if s.movesNothing() {
		classic.leader = s.member.id
	}
	m.write(record.KindClassic, c.id, "", classic.encode())
	return true
}

// movesNothing reports whether every member has its target, and the targets are up to date.
func (s *step) movesNothing() bool {
	c := s.group
	for _, member := range c.members {
		if member != s.before && !member.hasReached(s.epoch) {
			return false
		}
	}
	return !s.resubscribed && s.epoch == s.targetEpoch && slices.Equal(s.member.Assigned, s.target) && s.topicsHash(c, nil, nil) == c.epoch.TopicsHash
}

// asClassic returns nil unless the members are all classic members and may form a classic group.
func (m *Machine) asClassic(c *consumerGroup, members []*consumerMember) *classicGroup {
	if len(members) == 0 || len(members) > int(m.options.Settings().GroupMaxSize) || !m.mayMigrate(migrateDown) ||
		slices.ContainsFunc(members, func(member *consumerMember) bool { return member.Classic == nil }) {
		return nil
	}
	classic := newClassicGroup(c.id, m.now)
	classic.protocolType, classic.generation = consumerProtocol, c.targetEpoch.Epoch
	for _, member := range members {
		classic.add(&classicMember{
			id: member.id, instanceID: nullable(member.InstanceID), client: Client{ID: member.ClientID, Host: member.ClientHost},
			sessionTimeout: millis(member.Classic.SessionTimeoutMillis), rebalanceTimeout: millis(member.RebalanceTimeoutMillis),
			protocols: member.Classic.Protocols, assignment: m.classicAssignment(member),
		})
	}
	classic.protocol = classic.electProtocol()
	return classic
}
