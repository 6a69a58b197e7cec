package replicaset

import (
	"maps"
	"slices"
	"sync/atomic"

	"sazava/internal/metadata"
	"sazava/replication/partition"
)

// Apply makes the replicas match a complete image. On return those whose logs
// are open have their roles, except that a new leader lets a write that is
// under way end first. Pending tells when the other logs are made or deleted.
func (s *Set) Apply(image *metadata.Image, brokerEpoch int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	previous := s.image.Swap(image)
	registeredAnew := s.brokerEpoch.Swap(brokerEpoch) != brokerEpoch
	if previous == nil {
		s.deleteStrays(image)
		s.expectLogs(image)
	}
	var names []string
	for before, after := range image.ChangedTopics(previous) {
		if after == nil {
			after = before
		}
		names = append(names, after.Name)
	}
	topics := *s.topics.Load()
	current := s.settings()
	reconfigured := current != s.applied || previous != nil && previous.Level() != image.Level()
	s.applied = current
	if reconfigured {
		names = slices.AppendSeq(names, maps.Keys(topics))
	}
	slices.Sort(names)
	if len(names) > 0 {
		s.reconcile(maps.Clone(topics), slices.Compact(names), image, reconfigured)
	}
	if previous != nil && (registeredAnew || !slices.Equal(previous.Brokers(), image.Brokers())) {
		for p := range s.All {
			p.Rejudge()
		}
	}
	s.startTasks()
}

func (s *Set) reconcile(topics map[string]*topic, names []string, image *metadata.Image, reconfigured bool) {
	for _, name := range names {
		before := topics[name]
		after := s.plan(before, image.Topic(name), reconfigured)
		if before != nil {
			s.dropReplicas(before, after)
		}
		if after == nil {
			delete(topics, name)
			continue
		}
		topics[name] = after
		s.assignReplicas(before, after, reconfigured)
	}
	s.topics.Store(&topics)
}

// plan returns the topic with the replicas that carry over, or nil if none is to be here.
func (s *Set) plan(before *topic, stored *metadata.Topic, reconfigured bool) *topic {
	if stored == nil || !slices.ContainsFunc(stored.Partitions, s.holds) {
		return nil
	}
	after := &topic{stored: stored, partitions: make([]atomic.Pointer[partition.Partition], len(stored.Partitions))}
	if before != nil && before.stored.ID == stored.ID && !reconfigured && maps.Equal(before.stored.Configs, stored.Configs) {
		after.config = before.config
	} else {
		after.config = s.applied.Topic(stored.Configs)
	}
	for i, state := range stored.Partitions {
		if s.holds(state) && s.holdsIn(before, stored.ID, i) {
			after.partitions[i].Store(before.partitions[i].Load())
		}
	}
	return after
}

// dropReplicas also deletes the logs that were not opened yet, which an earlier run may have left.
func (s *Set) dropReplicas(before, after *topic) {
	for i, state := range before.stored.Partitions {
		if !s.holds(state) || s.holdsIn(after, before.stored.ID, i) {
			continue
		}
		t := s.orderDeletion(metadata.TopicPartition{Topic: before.stored.Name, Partition: int32(i)})
		if p := before.partitions[i].Load(); p != nil {
			p.Retire()
			t.retired = p
		}
	}
}

func (s *Set) assignReplicas(before, after *topic, reconfigured bool) {
	for i, state := range after.stored.Partitions {
		switch p := after.partitions[i].Load(); {
		case p != nil && (reconfigured || after.config != before.config || state != before.stored.Partitions[i]):
			p.Apply(state, after.config, s.applied.ReplicaLagTimeMax)
		case p == nil && s.holds(state) && !s.holdsIn(before, after.stored.ID, i):
			s.tasks.order(metadata.TopicPartition{Topic: after.stored.Name, Partition: int32(i)})
		}
	}
}

func (s *Set) orderDeletion(name metadata.TopicPartition) *task {
	t := s.tasks.order(name)
	t.deletes = true
	return t
}

func (s *Set) holds(state *metadata.Partition) bool {
	return slices.Contains(state.Replicas, s.host.NodeID)
}

// holdsIn reports whether t, which may be nil, gives this broker a partition of the topic with that id.
func (s *Set) holdsIn(t *topic, id metadata.TopicID, index int) bool {
	return t != nil && t.stored.ID == id && index < len(t.partitions) && s.holds(t.stored.Partitions[index])
}

// deleteStrays removes the logs of replicas that were taken away while this broker was down.
func (s *Set) deleteStrays(image *metadata.Image) {
	for _, stored := range s.store.Stored() {
		name := stored.TopicPartition
		state := image.Partition(name.Topic, name.Partition)
		if state == nil || !s.holds(state) {
			s.host.Logger.Info().Stringer("partition", name).Msg("deleting a log that this broker no longer holds")
			s.orderDeletion(name)
		} else if s.addedAnew(state) && s.settings().Topic(image.Topic(name.Topic).Configs).Compact {
			// It may date from an earlier assignment, and tombstones have not waited for it since.
			s.host.Logger.Info().Stringer("partition", name).Msg("copying a compacted log that is being moved here from its start")
			s.orderDeletion(name)
		}
	}
}

// addedAnew reports whether this broker's replica is on its way in, and nobody counts on its log.
func (s *Set) addedAnew(state *metadata.Partition) bool {
	self := s.host.NodeID
	return state.Leader != metadata.NoLeader && slices.Contains(state.Adding, self) &&
		!slices.Contains(slices.Concat(state.ISR, state.ELR, state.LastKnown), self)
}

// expectLogs tells the store which logs an earlier run may have left.
func (s *Set) expectLogs(image *metadata.Image) {
	for topic := range image.Topics() {
		for i, state := range topic.Partitions {
			if s.holds(state) {
				s.store.Expect(metadata.TopicPartition{Topic: topic.Name, Partition: int32(i)}, topic.ID)
			}
		}
	}
}
