package group

import (
	"time"

	"sazava/coordinator/shard"
	"sazava/internal/metadata"
)

// These are the changes of the metadata that a Machine must hear of.
const (
	topicsChanged shard.News = 1 << iota
	topicsDeleted
)

// NewsOf returns what the step from one image to the next means to groups, which is mostly nothing.
func NewsOf(previous, image *metadata.Image) (news shard.News) {
	// ACLs decide which topics a regular expression matches.
	if previous != nil && previous.Entries(metadata.ACLEntries) != image.Entries(metadata.ACLEntries) {
		news = topicsChanged
	}
	for before, after := range image.ChangedTopics(previous) {
		switch {
		case before != nil && (after == nil || after.ID != before.ID):
			return topicsChanged | topicsDeleted
		case before == nil || len(before.Partitions) != len(after.Partitions):
			news = topicsChanged
		}
	}
	return news
}

// Hear takes what NewsOf gave for one image, or for several.
func (m *Machine) Hear(news shard.News, now time.Time) shard.Decision {
	decision, _ := m.Decide(now, func(m *Machine) error {
		m.TopicsChanged(news&topicsDeleted != 0)
		return nil
	})
	return decision
}
