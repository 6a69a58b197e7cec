package group

import (
	"sazava/internal/metadata"
)

func (m *Machine) scheduleSweep() {
	m.timers.SetIfAbsent(Timer{Kind: sweepTimer}, m.now.Add(m.options.Settings().OffsetsRetentionCheckInterval))
}

// sweep removes the offsets that have expired or outlived their topic, and the groups that are left with nothing.
func (m *Machine) sweep() {
	m.forgetIdleCommitters()
	if len(m.groups) == 0 && len(m.committers) == 0 {
		return
	}
	m.decision.Separable = true
	for _, id := range sortedKeys(m.groups) {
		m.sweepGroup(m.groups[id])
	}
	m.scheduleSweep()
	m.RetryIfRefused(Timer{Kind: sweepTimer})
}

func (m *Machine) sweepGroup(g *group) {
	image, subscribed, kept := m.options.Image(), g.membership().Subscribed(), 0
	for _, tp := range g.partitions() {
		if g.outlivedTopic(image, tp) || !g.isPending(tp) && m.hasExpired(g, g.offsets[tp]) && !subscribed(tp.Topic) {
			m.writeOffsetTombstone(g, tp)
		} else {
			kept++
		}
	}
	if kept == 0 && !g.membership().HasMembers() && !g.membership().Retention().AwaitsMember {
		g.membership().WriteTombstones(m)
	}
}

// removeOrphans is the part of a sweep that does not wait for its turn. It leaves the groups.
func (m *Machine) removeOrphans() {
	m.decision.Separable = true
	image := m.options.Image()
	for _, id := range sortedKeys(m.groups) {
		g := m.groups[id]
		for _, tp := range g.partitions() {
			if g.outlivedTopic(image, tp) {
				m.writeOffsetTombstone(g, tp)
			}
		}
	}
	m.RetryIfRefused(Timer{Kind: orphanTimer})
}

// outlivedTopic reports whether none of the group's offsets for tp, pending or not, is of today's topic.
func (g *group) outlivedTopic(image *metadata.Image, tp metadata.TopicPartition) bool {
	for _, table := range g.pending {
		if offset := table[tp]; offset != nil && !offset.outlivedTopic(image, tp.Topic) {
			return false
		}
	}
	offset := g.offsets[tp]
	return offset == nil || offset.outlivedTopic(image, tp.Topic)
}

func (m *Machine) hasExpired(g *group, offset *storedOffset) bool {
	now, since := m.now.UnixMilli(), offset.CommittedAt
	if retention := g.membership().Retention(); retention.Unsettled {
		return false
	} else if !retention.Since.IsZero() {
		since = max(since, retention.Since.UnixMilli())
	}
	if offset.ExpiresAt != 0 {
		return now >= offset.ExpiresAt
	}
	return since <= now-m.options.Settings().OffsetsRetention.Milliseconds()
}
