package replicaset

import "sazava/internal/metadata"

// Reopen closes a replica, calls between on a task's goroutine, and opens the replica again in the same state.
// It does nothing, and is false, unless the replica is sound and knows no more than the last image does.
func (s *Set) Reopen(name metadata.TopicPartition, between func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	local := (*s.topics.Load())[name.Topic]
	if s.closed || local == nil || int(name.Partition) >= len(local.partitions) || s.tasks.byName[name] != nil {
		return false
	}
	p := local.partitions[name.Partition].Load()
	if p == nil || !p.RetireIfSettled(local.stored.Partitions[name.Partition]) {
		return false
	}
	local.partitions[name.Partition].Store(nil)
	t := s.tasks.order(name)
	t.retired, t.between = p, between
	s.startTasks()
	return true
}
