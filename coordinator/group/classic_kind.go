package group

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
)

const classicType = "classic"

// classicKind is the protocol of JoinGroup and SyncGroup.
type classicKind struct{}

func (classicKind) RecordTypes() []record.Kind { return []record.Kind{record.KindClassic} }

func (classicKind) Replay(m *Machine, r shard.Record) (string, error) {
	key, err := record.ReadKey(r.Key)
	if err != nil {
		return "", err
	}
	return key.Group, m.replayClassic(key.Group, r.Value)
}

func (m *Machine) replayClassic(id string, value []byte) error {
	if value == nil {
		if g := m.groups[id]; g != nil {
			m.dropClassic(g)
			m.dropIfBare(g)
		}
		return nil
	}
	if m.loaded && m.classicGroup(id) != nil {
		return nil // the record is a copy of the live group
	}
	stored, err := record.ReadClassic(value)
	if err != nil {
		return err
	}
	c := restoreClassic(id, stored)
	g := m.groupOrNew(id)
	g.classic, g.other = c, nil // as in SetMembership, the later record wins
	if m.loaded {
		m.resumeClassic(c)
	}
	return nil
}

func (m *Machine) dropClassic(g *group) {
	if c := g.classic; c != nil {
		c.dismissParked(errRebalancing)
		m.timers.Cancel(Timer{phaseTimer, c.id, ""})
		for id := range c.members {
			m.timers.Cancel(Timer{classicSessionTimer, c.id, id})
		}
		for id := range c.invited {
			m.timers.Cancel(Timer{classicSessionTimer, c.id, id})
		}
		g.classic = nil
	}
}

func (c *classicGroup) Listing() (_, _, _ string) {
	return classicType, c.protocolType, string(c.state)
}
func (c *classicGroup) HasMembers() bool           { return c.state != classicEmpty }
func (c *classicGroup) CheckFetch(Identity) error  { return nil }
func (c *classicGroup) WriteTombstones(m *Machine) { m.write(record.KindClassic, c.id, "", nil) }
func (c *classicGroup) Resume(m *Machine)          { m.resumeClassic(c) }
func (c *classicGroup) Suspend()                   { c.dismissParked(errNotCoordinator) }

func (c *classicGroup) Subscribed() func(string) bool {
	if !c.HasMembers() {
		return subscribedToNothing
	}
	topics := c.subscribedTopics()
	return func(topic string) bool { return topics == nil || topics[topic] }
}

func (c *classicGroup) CheckCommit(m *Machine, commit *Commit, transactional bool) error {
	member, err := c.authenticate(commit.Identity)
	if err != nil || transactional {
		return err
	}
	if c.state == classicSyncing {
		// The member has the new generation, but not yet the partitions that go with it.
		return errRebalancing
	}
	m.touchClassic(c, member)
	return nil
}

func (c *classicGroup) CheckOffsetDeletion() error {
	if c.HasMembers() && c.protocolType != consumerProtocol {
		return kerr.NonEmptyGroup
	}
	return nil
}

func (c *classicGroup) Retention() Retention {
	r := Retention{Unsettled: c.state != classicEmpty && c.state != classicStable, AwaitsMember: len(c.invited) > 0}
	if c.state == classicEmpty && c.protocolType != "" {
		r.Since = c.stateSince
	}
	return r
}

func (c *classicGroup) Usage() shard.Usage {
	return shard.Usage{Stored: membershipBytes + int64(len(c.protocolType)), Live: c.memberBytes}
}

func (c *classicGroup) Expire(m *Machine, t Timer) {
	if t.Kind == phaseTimer {
		m.endPhase(c)
	} else {
		m.expireClassicMember(c, t.Member)
	}
}
