package share

import (
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/share/delivery"
	"sazava/coordinator/share/state"
	"sazava/replication/partition"
)

// A queue is this leader's copy of one group's delivery state in one partition, which Kafka calls a share-partition.
type queue struct {
	server      *Server
	key         state.Key
	replica     *partition.Partition
	leaderEpoch int32
	// opened is closed once the state has been loaded and its start stored, or either has failed.
	opened chan struct{}

	// mu is held while the log is read, so whoever applies an image must never take it.
	mu sync.Mutex
	// delivery is nil until it has been loaded.
	delivery   *delivery.Partition
	stateEpoch int32
	config     groupConfig
	// gone is why the copy has been dropped, which is final.
	gone    error
	entries map[*entry]struct{}

	// next is the write that will carry what has changed by now, or nil if none is wanted.
	next *write
	// unstored holds the changes of writes that failed. Nothing is delivered meanwhile.
	unstored *delivery.Stored
	// storing, lettering and verifying are set while that work is under way.
	storing, lettering, verifying bool
	letterPauses                  *backoff.ExponentialBackOff
	verifiedAt                    time.Time

	// timer fires at timerAt, unless that is zero, and no later than the first lock runs out.
	timer   *time.Timer
	timerAt time.Time
	// recordBytes and batchBytes are the averages of the last read.
	recordBytes, batchBytes int64
}

// attach ties an entry to its partition's queue, which it makes and starts to load if need be.
func (s *Server) attach(e *entry, topic string) error {
	image := s.options.Image()
	stored := image.Partition(topic, e.key.Partition)
	switch {
	case stored == nil:
		return kerr.UnknownTopicOrPartition
	case stored.Leader != s.options.NodeID:
		return kerr.NotLeaderForPartition
	}
	replica, err := s.options.Replica(topic, e.key.Partition)
	if err != nil {
		return err
	} else if replica.TopicID != e.key.Topic {
		return kerr.UnknownTopicID
	}
	for s.ctx.Err() == nil {
		if q := s.queueOf(e.key, replica, stored.LeaderEpoch); q.admit(e, replica, stored.LeaderEpoch) {
			e.queue = q
			return nil
		}
	}
	return kerr.NotLeaderForPartition
}

func (s *Server) queueOf(key state.Key, replica *partition.Partition, leaderEpoch int32) *queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queues[key.Group][key]
	if q == nil {
		q = &queue{server: s, key: key, replica: replica, leaderEpoch: leaderEpoch, opened: make(chan struct{}), entries: map[*entry]struct{}{}}
		if s.queues[key.Group] == nil {
			s.queues[key.Group] = map[state.Key]*queue{}
		}
		s.queues[key.Group][key] = q
		s.stats.Partitions++
	}
	return q
}

// admit reports false if the queue is gone, or is of an earlier leadership and so goes now.
func (q *queue) admit(e *entry, replica *partition.Partition, leaderEpoch int32) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.leaderEpoch < leaderEpoch || q.replica != replica {
		q.drop(kerr.NotLeaderForPartition)
	}
	if q.gone == nil && q.delivery == nil && !q.storing {
		q.startStoring(q.open)
	}
	if q.gone == nil {
		q.entries[e] = struct{}{}
	}
	return q.gone == nil
}

// detach releases nothing, since locks belong to the member and not to its session.
func (e *entry) detach() {
	if q := e.queue; q != nil {
		q.replica.Unwatch(&e.watch)
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.entries, e)
		q.dropIfIdle()
		e.queue = nil
	}
}

// change runs an operation on a state that is loaded, and follows it up. Until its successor has read the state, a deposed
// leader could still store a release, and so use up a delivery of a record whose holder had no way left to acknowledge it.
func (q *queue) change(operation func(*delivery.Partition, delivery.Rules)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.leads() {
		q.drop(kerr.NotLeaderForPartition)
	}
	if q.gone == nil && q.delivery != nil {
		operation(q.delivery, q.rules())
		q.settle()
	}
}

func (q *queue) rules() delivery.Rules {
	q.config.refresh(&q.server.options, q.key.Group)
	return q.config.rules
}

// settle follows each operation on the state. The caller holds mu.
func (q *queue) settle() {
	if tally := q.delivery.TakeTally(); tally != (delivery.Tally{}) {
		q.server.count(tally, 0)
		if tally.Exhausted > 0 && !q.config.rules.DeadLetters {
			q.server.log.Warn().Str("group", brief(q.key.Group)).Stringer("partition", q.replica.Name).Int64("records", tally.Exhausted).
				Msg("records have reached the delivery limit, and the share group has no dead-letter topic")
		}
		if tally.Deleted > 0 {
			q.server.log.Warn().Str("group", brief(q.key.Group)).Stringer("partition", q.replica.Name).Int64("records", tally.Deleted).
				Msg("records were deleted before the share group had finished them")
		}
	}
	if q.delivery.TakeNews() {
		q.wantWrite()
		if _, open := q.delivery.Next(q.config.rules); open {
			q.wakeEntries()
		}
	}
	// A timer that is early is left alone, so that steady traffic seldom touches it.
	if at := q.delivery.NextExpiry(); !at.IsZero() && q.gone == nil && (q.timerAt.IsZero() || at.Before(q.timerAt)) {
		q.timerAt = at
		if q.timer == nil {
			q.timer = time.AfterFunc(time.Until(at), q.expire)
		} else {
			q.timer.Reset(time.Until(at))
		}
	}
	q.dropIfIdle()
}

func (q *queue) expire() {
	q.change(func(p *delivery.Partition, rules delivery.Rules) {
		q.timerAt = time.Time{}
		p.Expire(rules, time.Now())
	})
}

func (q *queue) wakeEntries() {
	for e := range q.entries {
		e.Changed(true)
	}
}

func (q *queue) dropIfIdle() {
	if len(q.entries) == 0 && !q.storing && !q.lettering && (q.delivery == nil || q.delivery.NextExpiry().IsZero()) {
		q.drop(kerr.NotLeaderForPartition)
	}
}

// drop gives the copy up. The next request loads another. The caller holds mu.
func (q *queue) drop(why error) {
	if q.gone != nil {
		return
	}
	q.gone = why
	if q.timer != nil {
		q.timer.Stop()
	}
	if q.next != nil {
		q.next.finish(why)
		q.next = nil
	}
	q.wakeEntries()
	s := q.server
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.Partitions--
	delete(s.queues[q.key.Group], q.key)
	if len(s.queues[q.key.Group]) == 0 {
		delete(s.queues, q.key.Group)
	}
}

// brief keeps a client's long text out of the log.
func brief(text string) string { return text[:min(len(text), 200)] }
