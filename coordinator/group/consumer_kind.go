package group

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
)

// consumerKind is the protocol of ConsumerGroupHeartbeat (KIP-848).
type consumerKind struct{}

func (consumerKind) RecordTypes() []record.Kind {
	return []record.Kind{record.KindGroupEpoch, record.KindMember, record.KindTargetEpoch, record.KindTarget, record.KindProgress}
}

func (consumerKind) Replay(m *Machine, r shard.Record) (string, error) {
	key, err := record.ReadKey(r.Key)
	if err != nil {
		return "", err
	}
	return key.Group, m.replayConsumer(key, r.Value)
}

func (m *Machine) replayConsumer(key record.Key, value []byte) error {
	c := m.consumerGroup(key.Group)
	switch {
	case c == nil && value == nil:
		return nil
	case c == nil:
		c = newConsumerGroup(key.Group)
		m.groupOrNew(key.Group).consumer = c
	case key.Kind == record.KindGroupEpoch && value == nil:
		g := m.groups[key.Group]
		g.consumer = nil
		m.dropIfBare(g)
		return nil
	}
	before := c.memberSize(key.Name)
	err := c.replay(key, value)
	c.memberBytes += c.memberSize(key.Name) - before
	if err != nil || !m.loaded {
		return err
	}
	if member := c.members[key.Name]; member == nil {
		m.timers.Cancel(Timer{consumerSessionTimer, c.id, key.Name})
		m.timers.Cancel(Timer{rebalanceTimer, c.id, key.Name})
	} else if key.Kind == record.KindProgress {
		m.watchConsumer(c, member)
	}
	return nil
}

func (c *consumerGroup) Listing() (_, _, _ string)  { return "consumer", consumerProtocol, c.state() }
func (c *consumerGroup) HasMembers() bool           { return len(c.members) > 0 }
func (c *consumerGroup) CheckOffsetDeletion() error { return nil }
func (c *consumerGroup) Retention() Retention       { return Retention{} }
func (c *consumerGroup) WriteTombstones(m *Machine) { m.writeConsumerTombstones(c) }
func (c *consumerGroup) Suspend()                   {}
func (c *consumerGroup) Expire(m *Machine, t Timer) { m.expireConsumer(c, t) }

func (c *consumerGroup) Usage() shard.Usage {
	return shard.Usage{Stored: membershipBytes, Live: c.memberBytes}
}

func (c *consumerGroup) Resume(m *Machine) {
	for _, member := range c.sortedMembers() {
		m.watchConsumer(c, member)
	}
}

func (c *consumerGroup) Subscribed() func(string) bool {
	return func(topic string) bool {
		for _, s := range c.subscriptions {
			if s.covers(topic) {
				return true
			}
		}
		return false
	}
}

func (c *consumerGroup) CheckCommit(_ *Machine, commit *Commit, transactional bool) error {
	member, err := c.identify(commit.MemberID, nil)
	switch {
	case err != nil:
		return err
	case member.Classic == nil && !commit.KnowsMemberEpochs && !transactional:
		return kerr.UnsupportedVersion
	case commit.Epoch == member.Epoch || commit.Epoch < member.Epoch && member.heldAllSince(commit):
		return nil
	case member.Classic == nil && commit.KnowsMemberEpochs:
		return kerr.StaleMemberEpoch
	}
	return kerr.IllegalGeneration
}

// heldAllSince reports whether the member has had the commit's partitions ever since
// its epoch. Then nobody else has, and the commit is safe though it is late (KIP-1251).
func (member *consumerMember) heldAllSince(commit *Commit) bool {
	for _, o := range commit.Offsets {
		since, held := member.Since[assignor.Partition{Topic: o.TopicID, Index: o.Partition}]
		if o.Err == nil && (!held || commit.Epoch < since) {
			return false
		}
	}
	return true
}

func (c *consumerGroup) CheckFetch(who Identity) error {
	member, err := c.identify(who.MemberID, nil)
	switch {
	case err != nil || who.Epoch == member.Epoch:
		return err
	case member.Classic != nil:
		return kerr.IllegalGeneration
	}
	return kerr.StaleMemberEpoch
}
