package group

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// Delete removes a group that has no members, with its offsets.
func (m *Machine) Delete(id string) error {
	g := m.groups[id]
	if g == nil {
		return errNoGroup(id)
	}
	if g.membership().HasMembers() {
		return kafkaerr.New(kerr.NonEmptyGroup, "group %q still has members", id)
	}
	m.decision.Separable = true
	for _, tp := range g.partitions() {
		m.writeOffsetTombstone(g, tp)
	}
	g.membership().WriteTombstones(m)
	return nil
}

// DeleteOffsets serves OffsetDelete. It sets the Err of an offset that a member may still need.
func (m *Machine) DeleteOffsets(id string, offsets []Offset) error {
	if err := checkGroupID(id); err != nil {
		return err
	}
	g := m.groups[id]
	if g == nil {
		return errNoGroup(id)
	}
	if err := g.membership().CheckOffsetDeletion(); err != nil {
		return err
	}
	m.decision.Separable = true
	subscribed, done := g.membership().Subscribed(), map[metadata.TopicPartition]bool{}
	for i := range offsets {
		switch o := &offsets[i]; {
		case o.Err != nil || done[o.TopicPartition]:
		case subscribed(o.Topic):
			o.Err = kerr.GroupSubscribedToTopic
		case g.offsets[o.TopicPartition] != nil || g.isPending(o.TopicPartition):
			m.writeOffsetTombstone(g, o.TopicPartition)
			done[o.TopicPartition] = true
		}
	}
	return nil
}
