package replication

import (
	"maps"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"sazava/internal/core/partition"
	"sazava/internal/metadata"
)

// concurrentChangesMax lets the file operations of many partitions overlap.
const concurrentChangesMax = 8

// Apply makes the replicas match a complete image: it opens, deletes and
// reconfigures logs, and changes roles. On return this broker leads what the
// image says, except where a log has failed or lost records, or its disk is full or stalled.
func (m *Manager) Apply(image *metadata.Image, brokerEpoch int64) {
	m.applyRoles(image, brokerEpoch)
	m.awaitKeeper()
}

func (m *Manager) applyRoles(image *metadata.Image, brokerEpoch int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	previous := m.table.image.Swap(image)
	registeredAnew := m.table.brokerEpoch.Swap(brokerEpoch) != brokerEpoch
	if previous == nil {
		m.deleteStrays(image)
		m.expectLogs(image)
	}
	var names []string
	for before, after := range image.ChangedTopics(previous) {
		if after == nil {
			after = before
		}
		names = append(names, after.Name)
	}
	topics := *m.table.topics.Load()
	current := m.options.Settings()
	reconfigured := current != m.applied
	if m.applied = current; reconfigured {
		names = slices.AppendSeq(names, maps.Keys(topics))
	}
	slices.Sort(names)
	if len(names) > 0 {
		m.reconcile(maps.Clone(topics), slices.Compact(names), image, reconfigured)
	}
	if previous != nil && (registeredAnew || !slices.Equal(previous.Brokers(), image.Brokers())) {
		for p := range m.table.all {
			p.Rejudge()
		}
	}
}

// A change is what an image asks of one replica that is open.
type change struct {
	topic *topic
	index int32
}

// reconcile leaves it to the keeper to make and delete logs, since a failover must not wait for that.
func (m *Manager) reconcile(topics map[string]*topic, names []string, image *metadata.Image, reconfigured bool) {
	var kept []change
	var added []metadata.TopicPartition
	var removed []*partition.Partition
	for _, name := range names {
		before, after := topics[name], m.plan(topics[name], image.Topic(name), reconfigured)
		removed = append(removed, dropped(before, after)...)
		if after == nil {
			delete(topics, name)
			continue
		}
		topics[name] = after
		for i, state := range after.stored.Partitions {
			switch held := after.partitions[i].Load() != nil; {
			case held && (after.config != before.config || state != before.stored.Partitions[i]):
				kept = append(kept, change{after, int32(i)})
			case !held && m.holds(state):
				added = append(added, metadata.TopicPartition{Topic: name, Partition: int32(i)})
			}
		}
	}
	each(kept, m.assign)
	for _, p := range removed {
		p.Retire()
	}
	m.table.topics.Store(&topics)
	m.keeper.order(removed, added)
}

// plan returns the topic with the replicas that carry over, or nil if none is to be here.
func (m *Manager) plan(before *topic, stored *metadata.Topic, reconfigured bool) *topic {
	if stored == nil || !slices.ContainsFunc(stored.Partitions, m.holds) {
		return nil
	}
	after := &topic{stored: stored, partitions: make([]atomic.Pointer[partition.Partition], len(stored.Partitions))}
	same := before != nil && before.stored.ID == stored.ID
	if same && !reconfigured && maps.Equal(before.stored.Configs, stored.Configs) {
		after.config = before.config
	} else {
		after.config = m.applied.Topic(stored.Configs)
	}
	for i, state := range stored.Partitions {
		if same && i < len(before.partitions) && m.holds(state) {
			after.partitions[i].Store(before.partitions[i].Load())
		}
	}
	return after
}

func dropped(before, after *topic) (gone []*partition.Partition) {
	if before == nil {
		return nil
	}
	for i := range before.partitions {
		if p := before.partitions[i].Load(); p != nil && (after == nil || i >= len(after.partitions) || after.partitions[i].Load() != p) {
			gone = append(gone, p)
		}
	}
	return gone
}

func (m *Manager) holds(state *metadata.Partition) bool {
	return slices.Contains(state.Replicas, m.options.NodeID)
}

func (m *Manager) assign(c change) {
	c.topic.partitions[c.index].Load().Apply(c.topic.stored.Partitions[c.index], c.topic.config, m.applied.ReplicaLagTimeMax)
}

// deleteStrays removes the logs of replicas that were taken away while this broker was down.
func (m *Manager) deleteStrays(image *metadata.Image) {
	for _, stored := range m.store.Stored() {
		name := stored.TopicPartition
		state := image.Partition(name.Topic, name.Partition)
		if state == nil || !m.holds(state) {
			m.options.Logger.Info().Stringer("partition", name).Msg("deleting a log that this broker no longer holds")
			m.deleteLog(name)
		} else if m.addedAnew(state) && m.options.Settings().Topic(image.Topic(name.Topic).Configs).Compact {
			// It may date from an earlier assignment, and tombstones have not waited for it since.
			m.options.Logger.Info().Stringer("partition", name).Msg("copying a compacted log that is being moved here from its start")
			m.deleteLog(name)
		}
	}
}

// addedAnew reports whether this broker's replica is on its way in, and nobody counts on its log.
func (m *Manager) addedAnew(state *metadata.Partition) bool {
	self := m.options.NodeID
	return state.Leader != metadata.NoLeader && slices.Contains(state.Adding, self) &&
		!slices.Contains(slices.Concat(state.ISR, state.ELR, state.LastKnown), self)
}

// expectLogs tells the store which logs an earlier run may have left.
func (m *Manager) expectLogs(image *metadata.Image) {
	for topic := range image.Topics() {
		for i, state := range topic.Partitions {
			if m.holds(state) {
				m.store.Expect(metadata.TopicPartition{Topic: topic.Name, Partition: int32(i)}, topic.ID)
			}
		}
	}
}

func (m *Manager) deleteLog(name metadata.TopicPartition) {
	if err := m.store.DeleteLog(name); err != nil {
		m.options.Logger.Error().Err(err).Stringer("partition", name).Msg("cannot delete a log")
	}
}

func each[T any](items []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(concurrentChangesMax)
	for _, item := range items {
		group.Go(func() error { do(item); return nil })
	}
	_ = group.Wait() // none fails
}
