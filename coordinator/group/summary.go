package group

import "sazava/internal/metadata"

// Summaries returns every group with its committed offsets, which are in no order.
func (m *Machine) Summaries() []Summary {
	image := m.options.Image()
	var summaries []Summary
	for _, listed := range m.List() {
		summary := Summary{ID: listed.Group, State: listed.GroupState}
		for tp, stored := range m.groups[listed.Group].offsets {
			if !stored.outlivedTopic(image, tp.Topic) {
				summary.Offsets = append(summary.Offsets, Position{TopicPartition: tp, Offset: stored.Offset.Offset})
			}
		}
		summaries = append(summaries, summary)
	}
	return summaries
}

// A Summary is what a monitor needs of a group.
type Summary struct {
	ID, State string
	Offsets   []Position
}

// A Position is a committed offset.
type Position struct {
	metadata.TopicPartition
	Offset int64
}
