package group

import "sazava/internal/grouptypes"

// Summaries returns every group with its committed offsets, which are in no order.
func (m *Machine) Summaries() []grouptypes.Summary {
	image := m.options.Image()
	var summaries []grouptypes.Summary
	for _, listed := range m.List() {
		summary := grouptypes.Summary{ID: listed.Group, State: listed.GroupState}
		for tp, stored := range m.groups[listed.Group].offsets {
			if !stored.outlivedTopic(image, tp.Topic) {
				summary.Offsets = append(summary.Offsets, grouptypes.Position{TopicPartition: tp, Offset: stored.Offset.Offset})
			}
		}
		summaries = append(summaries, summary)
	}
	return summaries
}
