package replication

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"sazava/internal/core/partition"
	"sazava/internal/logtypes"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/wake"
)

const (
	// keeperPatience is how long an image waits for a keeper that gets nothing done.
	keeperPatience = time.Second
	// shortageWait spaces the attempts to make a log on a full disk.
	shortageWait = 500 * time.Millisecond
)

// A keeper makes and deletes logs, so that a stalled disk holds up no image. Manager.mu guards it.
type keeper struct {
	toRemove []*partition.Partition
	toOpen   map[metadata.TopicPartition]struct{}
	// caughtUp is closed once all that was ordered has been tried. It is nil if nobody need wait.
	caughtUp chan struct{}
	// steps counts the logs dealt with, and stalledAt is the count at which an image last gave up waiting.
	steps     atomic.Int64
	stalledAt int64

	due     wake.Signal
	stop    chan struct{}
	running sync.WaitGroup
}

func (k *keeper) order(removed []*partition.Partition, added []metadata.TopicPartition) {
	if len(removed)+len(added) == 0 {
		return
	}
	k.toRemove = append(k.toRemove, removed...)
	for _, name := range added {
		k.toOpen[name] = struct{}{}
	}
	if k.caughtUp == nil {
		k.caughtUp = make(chan struct{})
	}
	k.due.Notify()
}

func (m *Manager) startKeeper() {
	k := &m.keeper
	k.toOpen, k.stalledAt, k.due, k.stop = map[metadata.TopicPartition]struct{}{}, -1, wake.NewSignal(), make(chan struct{})
	k.running.Go(func() {
		var retry <-chan time.Time
		for stopping := false; !stopping; {
			select {
			case <-k.due:
			case <-retry:
			case <-k.stop:
				stopping = true
			}
			if retry = nil; !m.keep() {
				retry = time.After(shortageWait)
			}
		}
	})
}

func (m *Manager) stopKeeper() {
	close(m.keeper.stop)
	m.keeper.running.Wait()
}

// awaitKeeper waits for as long as the keeper gets on.
func (m *Manager) awaitKeeper() {
	k := &m.keeper
	m.mu.Lock()
	caughtUp := k.caughtUp
	m.mu.Unlock()
	for steps := k.steps.Load(); caughtUp != nil && steps != k.stalledAt; steps = k.steps.Load() {
		select {
		case <-caughtUp:
			return
		case <-time.After(keeperPatience):
			k.stalledAt = steps
		}
	}
}

// keep does what has been ordered, and reports whether no log had to be put off.
func (m *Manager) keep() (complete bool) {
	k := &m.keeper
	m.mu.Lock()
	removed, added := k.toRemove, slices.Collect(maps.Keys(k.toOpen))
	k.toRemove, k.toOpen = nil, map[metadata.TopicPartition]struct{}{}
	m.mu.Unlock()

	each(removed, func(p *partition.Partition) {
		p.Close()
		m.deleteLog(p.Name)
		k.steps.Add(1)
	})
	var putOff []metadata.TopicPartition
	slices.SortFunc(added, byName) // so that logs are spread over the directories in turn
	each(added, func(name metadata.TopicPartition) {
		if !m.open(name) {
			m.mu.Lock()
			defer m.mu.Unlock()
			putOff = append(putOff, name)
		}
		k.steps.Add(1)
	})

	m.mu.Lock()
	defer m.mu.Unlock()
	if len(k.toRemove)+len(k.toOpen) == 0 && k.caughtUp != nil {
		close(k.caughtUp)
		k.caughtUp = nil
	}
	for _, name := range putOff {
		k.toOpen[name] = struct{}{}
	}
	return len(putOff) == 0
}

func byName(a, b metadata.TopicPartition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

// awaiting returns the topic whose replica of that name has no log yet, or nil. It needs mu held.
func (m *Manager) awaiting(name metadata.TopicPartition) *topic {
	t := (*m.table.topics.Load())[name.Topic]
	if t == nil || int(name.Partition) >= len(t.partitions) ||
		!m.holds(t.stored.Partitions[name.Partition]) || t.partitions[name.Partition].Load() != nil {
		return nil
	}
	return t
}

// open returns false if the disk is full.
func (m *Manager) open(name metadata.TopicPartition) bool {
	m.mu.Lock()
	t := m.awaiting(name)
	// A later order may come with the removal of an earlier log of this name, which must go first.
	_, orderedAgain := m.keeper.toOpen[name]
	m.mu.Unlock()
	if t == nil || orderedAgain {
		return true
	}
	log, err := m.store.OpenLog(name, t.stored.ID, t.config)
	if errors.Is(err, logtypes.ErrDiskFull) {
		m.shortageLogger.Warn().Err(err).Stringer("partition", name).Msg("cannot make a log; still trying")
		return false
	}
	if err != nil {
		m.options.Logger.Error().Err(err).Stringer("partition", name).Msg("cannot open a log; its replica goes offline")
		m.enter(partition.New(m.host, name, t.stored.ID, nil), func(*settings.Topic) {})
		return true
	}
	p := partition.New(m.host, name, t.stored.ID, log)
	if !m.enter(p, log.Configure) {
		m.deleteLog(name)
		return true
	}
	log.OnChange(p.LogChanged)
	p.LogChanged() // for what happened before anyone listened
	return true
}

// enter gives a replica its role and its place in the table, unless an image has taken that away meanwhile.
func (m *Manager) enter(p *partition.Partition, configure func(*settings.Topic)) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.awaiting(p.Name)
	if t == nil || t.stored.ID != p.TopicID {
		return false
	}
	configure(t.config)
	p.Apply(t.stored.Partitions[p.Name.Partition], t.config, m.applied.ReplicaLagTimeMax)
	t.partitions[p.Name.Partition].Store(p)
	return true
}
