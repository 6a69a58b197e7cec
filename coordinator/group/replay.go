package group

import (
	"errors"
	"fmt"

	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
)

// Replay applies one record. Compaction may have removed any record that a later
// one replaces, so no record may count on another having come first.
func (m *Machine) Replay(r shard.Record, at shard.Position) error {
	key, err := record.ReadKey(r.Key)
	if errors.Is(err, record.ErrUnknownKind) {
		return nil
	} else if err == nil {
		switch key.Kind {
		case record.KindOffset:
			err = m.replayOffset(key, r.Value, at)
		case record.KindClassic:
			err = m.replayClassic(key.Group, r.Value)
		default:
			err = m.replayConsumer(key, r.Value)
		}
		m.count(key.Group)
	}
	if err != nil {
		return fmt.Errorf("record at offset %d: %w", at.Offset, err)
	}
	return nil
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
	m.groupOrNew(id).classic = c
	if m.loaded {
		m.resumeClassic(c)
	}
	return nil
}

func (m *Machine) dropClassic(g *group) {
	if c := g.classic; c != nil {
		c.dismissParked(errRebalancing)
		m.timers.Cancel(timer{phaseTimer, c.id, ""})
		for id := range c.members {
			m.timers.Cancel(timer{classicSessionTimer, c.id, id})
		}
		for id := range c.invited {
			m.timers.Cancel(timer{classicSessionTimer, c.id, id})
		}
		g.classic = nil
	}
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
	if c.memberBytes += c.memberSize(key.Name) - before; err != nil || !m.loaded {
		return err
	}
	if member := c.members[key.Name]; member == nil {
		m.timers.Cancel(timer{consumerSessionTimer, c.id, key.Name})
		m.timers.Cancel(timer{rebalanceTimer, c.id, key.Name})
	} else if key.Kind == record.KindProgress {
		m.watchConsumer(c, member)
	}
	return nil
}

// dropIfBare follows a group's tombstone. A group that changes its protocol keeps its offsets.
func (m *Machine) dropIfBare(g *group) {
	if g.classic == nil && g.consumer == nil && len(g.offsets) == 0 && len(g.pending) == 0 {
		delete(m.groups, g.id)
		m.account.Add(shard.Usage{}.Minus(g.counted))
	}
}
