package group

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/record"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// Delete removes a group that has no members, with its offsets.
func (m *Machine) Delete(id string) error {
	g := m.groups[id]
	if g == nil {
		return errNoGroup(id)
	}
	if g.hasMembers() {
		return kafkaerr.New(kerr.NonEmptyGroup, "group %q still has members", id)
	}
	m.decision.Separable = true
	for _, tp := range g.partitions() {
		m.writeOffsetTombstone(g, tp)
	}
	m.writeGroupTombstones(g)
	return nil
}

func (m *Machine) writeGroupTombstones(g *group) {
	if g.consumer != nil {
		m.writeConsumerTombstones(g.consumer)
	} else {
		m.write(record.KindClassic, g.id, "", nil)
	}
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
	if g.classic != nil && g.hasMembers() && g.classic.protocolType != consumerProtocol {
		return kerr.NonEmptyGroup
	}
	m.decision.Separable = true
	subscribed, done := g.subscribed(), map[metadata.TopicPartition]bool{}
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

// subscribed returns a test of whether a member may be reading a topic.
func (g *group) subscribed() func(topic string) bool {
	switch {
	case !g.hasMembers():
		return func(string) bool { return false }
	case g.consumer == nil:
		topics := g.classic.subscribedTopics()
		return func(topic string) bool { return topics == nil || topics[topic] }
	}
	return func(topic string) bool {
		for _, s := range g.consumer.subscriptions {
			if s.covers(topic) {
				return true
			}
		}
		return false
	}
}
