package replicaset

import (
	"errors"
	"time"

	"sazava/internal/metadata"
	"sazava/replication/partition"
	"sazava/storage"
	"sazava/storage/vfs"
)

// shortageWait spaces the attempts to make a log on a full disk.
const shortageWait = 500 * time.Millisecond

// startTasks needs mu held.
func (s *Set) startTasks() {
	for !s.closed {
		t := s.tasks.next(s.host.Scheduler.Now())
		if t == nil {
			return
		}
		deletes, retired, between := t.deletes, t.retired, t.between
		t.deletes, t.retired, t.between = false, nil, nil
		s.host.Scheduler.Go(func() {
			if retired != nil {
				retired.Close()
			}
			if between != nil {
				between()
			}
			if deletes {
				s.deleteLog(t.name)
			}
			s.finish(t, s.open(t))
		})
	}
}

func (s *Set) finish(t *task, putOff bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if putOff {
		if len(s.putOff) == 0 {
			s.host.Scheduler.AfterFunc(shortageWait, s.retry)
		}
		s.putOff = append(s.putOff, t.name)
	}
	s.tasks.finish(t, s.host.Scheduler.Now())
	s.startTasks()
}

func (s *Set) retry() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	for _, name := range s.putOff {
		s.tasks.order(name)
	}
	s.putOff = nil
	s.startTasks()
}

func (s *Set) deleteLog(name metadata.TopicPartition) {
	if err := s.store.DeleteLog(name); err != nil {
		s.host.Logger.Error().Err(err).Stringer("partition", name).Msg("cannot delete a log")
	}
}

// unopened returns the topic whose replica of that name has no log yet, or nil.
func (s *Set) unopened(name metadata.TopicPartition) *topic {
	t := (*s.topics.Load())[name.Topic]
	if t == nil || name.Partition < 0 || !s.holdsIn(t, t.stored.ID, int(name.Partition)) || t.partitions[name.Partition].Load() != nil {
		return nil
	}
	return t
}

// wanting is unopened for a task that runs. If a deletion has been ordered since
// it began, the log of its name is an earlier replica's. It needs mu held.
func (s *Set) wanting(t *task) *topic {
	if s.closed || t.deletes {
		return nil
	}
	return s.unopened(t.name)
}

func (s *Set) open(t *task) (putOff bool) {
	s.mu.Lock()
	local := s.wanting(t)
	s.mu.Unlock()
	if local == nil {
		return false
	}
	log, err := s.store.OpenLog(t.name, local.stored.ID, local.config)
	if errors.Is(err, vfs.ErrDiskFull) {
		s.shortageLogger.Warn().Err(err).Stringer("partition", t.name).Msg("cannot make a log; still trying")
		s.standAside(t, errors.Is(err, storage.ErrNotMade))
		return true
	}
	if taken, ok := errors.AsType[*storage.NameTakenError](err); ok && !s.keeps(taken.Owner) {
		return true // The folder is that of a log that is about to be deleted.
	}
	if err != nil {
		s.host.Logger.Error().Err(err).Stringer("partition", t.name).Msg("cannot open a log; its replica goes offline")
		s.enter(t, partition.New(&s.host, t.name, local.stored.ID, nil), nil)
		return false
	}
	p := partition.New(&s.host, t.name, local.stored.ID, log)
	p.DoubtLastEpoch(local.stored.Partitions[t.name.Partition])
	log.OnSynced(p.LogSynced) // before the first append, whose acknowledgement would otherwise wait for the next
	if s.enter(t, p, log) {
		log.OnChange(p.LogChanged)
		p.LogChanged() // for what happened before anyone listened
	}
	return false
}

// keeps reports whether the last image gives this broker a replica of that name.
func (s *Set) keeps(name metadata.TopicPartition) bool {
	t := (*s.topics.Load())[name.Topic]
	return t != nil && s.holdsIn(t, t.stored.ID, int(name.Partition))
}

// enter gives a replica its role and publishes it, unless an image has taken it away meanwhile.
func (s *Set) enter(t *task, p *partition.Partition, log Log) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	local := s.wanting(t)
	if local == nil {
		return false
	}
	if log != nil {
		log.Configure(local.config)
		p.AwaitRestore(s.image.Load().Restoration(local.stored.ID, t.name.Partition).End)
	}
	p.Apply(local.stored.Partitions[t.name.Partition], local.config, s.applied.ReplicaLagTimeMax)
	local.partitions[t.name.Partition].Store(p)
	if s.host.Tier != nil && local.config.RemoteStorage {
		s.host.Tier.Wake()
	}
	return true
}

// A Progress is the state of some work on logs.
type Progress struct {
	// Done is closed once the work has been tried. It is nil if there is none.
	Done <-chan struct{}
	// MovedAt is when the work, or what it waits for, last got on.
	MovedAt time.Time
}

// Pending returns the progress in making and deleting a topic's logs.
func (s *Set) Pending(topic string) Progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.tasks.lanes[topic]
	if l == nil || s.closed {
		return Progress{}
	}
	return Progress{l.done, s.tasks.lastMove(l)}
}

// PendingTopics names the topics that have logs to be made or deleted.
func (s *Set) PendingTopics() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tasks.topics()
}

// Hurry has the log of a partition that this broker is to lead made ahead of all
// others, since a client asks for it. For any other partition it takes no lock.
func (s *Set) Hurry(name metadata.TopicPartition) Progress {
	if local := s.unopened(name); local == nil || local.stored.Partitions[name.Partition].Leader != s.host.NodeID {
		return Progress{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tasks.byName[name]
	if t == nil || s.closed {
		return Progress{}
	}
	s.tasks.hurry(t)
	s.startTasks()
	return Progress{t.done, s.tasks.lastMove(t.lane)}
}
