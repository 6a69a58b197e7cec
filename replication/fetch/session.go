package fetch

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/internal/wake"
	"sazava/protocol/records"
	"sazava/replication/partition"
)

// What is kept for the next request: by any connection, at most by one, and by all together.
const freeEntriesMax, spareEntriesMax, allSpareEntriesMax = 64, 8192, 1 << 16

// anyConsumer is the owner of a session that no follower opened.
const anyConsumer = -1

// A key names a partition as the request did: by topic name or by topic id.
type key struct {
	topic   string
	topicID metadata.TopicID
	index   int32
}

// marks are the numbers whose change puts a partition into an incremental reply.
type marks struct{ highWatermark, lastStable, start, removalBound int64 }

var nothingSent = marks{-1, -1, -1, -1}

// An entry is one partition of a session.
type entry struct {
	key
	session   *session
	partition *partition.Partition
	watch     partition.Watch
	cursor    partition.Cursor
	maxBytes  int
	sent      marks
	// clockSentAt is when a follower was last told the time for this partition.
	clockSentAt time.Time

	active    bool
	forgotten bool
	// woken is guarded by session.wokenMu.
	woken bool

	// The rest belongs to the request being served.
	answer records.FetchedPartition
	// weight is what the entry counts towards the request's minimum of bytes.
	weight int
	// ahead is set if the answer says that the reader is past this log.
	ahead bool
	// unfinished keeps the entry active although its partition may not change again.
	unfinished bool
}

// Changed is called under the partition's lock.
func (e *entry) Changed(urgent bool) {
	s := e.session
	s.wokenMu.Lock()
	if !e.woken {
		e.woken = true
		s.woken = append(s.woken, e)
	}
	s.wokenMu.Unlock()
	if urgent {
		s.signal.Notify()
	}
}

func (e *entry) unwatch() {
	if e.partition != nil {
		e.partition.Unwatch(&e.watch)
		e.partition = nil
	}
}

// A session is the partitions that one reader fetches. Each is either active,
// and looked at by the next request, or watched. A request outside any session
// uses its connection's private one, whose id is 0.
type session struct {
	id int32
	// owner is the follower's id, or anyConsumer. It never changes.
	owner     int32
	nextEpoch int32
	topicIDs  bool
	reader    partition.Reader
	access    Access

	entries map[key]*entry
	active  []*entry
	spare   []*entry
	scratch []*entry

	signal  wake.Signal
	wokenMu sync.Mutex
	woken   []*entry

	// useMu guards who may touch all above: the one request that has set inUse.
	useMu    sync.Mutex
	inUse    bool
	evicted  bool
	lastUsed time.Time
	// charged is guarded by the cache's lock, and changes only while inUse.
	charged int
}

func newSession() *session {
	return &session{entries: map[key]*entry{}, signal: wake.NewSignal()}
}

// update takes in what a request adds and changes.
func (s *session) update(topics []kmsg.FetchRequestTopic) {
	for i := range topics {
		topic := &topics[i]
		for j := range topic.Partitions {
			asked := &topic.Partitions[j]
			e := s.entry(key{topic.Topic, topic.TopicID, asked.Partition})
			e.maxBytes = int(asked.PartitionMaxBytes)
			e.cursor = partition.Cursor{
				LeaderEpoch: asked.CurrentLeaderEpoch, LastEpoch: asked.LastFetchedEpoch,
				Offset: asked.FetchOffset, Start: asked.LogStartOffset,
			}
			if asked.UnknownTags.Len() > 0 {
				e.cursor.Cleaned = records.CompactionOffset(&asked.UnknownTags)
				e.cursor.RefusedAt, e.cursor.Refused = records.Refusal(&asked.UnknownTags)
			}
			s.activate(e)
		}
	}
}

func (s *session) entry(k key) *entry {
	e := s.entries[k]
	if e != nil {
		return e
	}
	if last := len(s.spare) - 1; last >= 0 {
		e, s.spare = s.spare[last], s.spare[:last]
	} else {
		e = new(entry)
	}
	*e = entry{key: k, session: s, sent: nothingSent}
	e.watch.Watcher = e
	s.entries[k] = e
	return e
}

func (s *session) forget(topics []kmsg.FetchRequestForgottenTopic) {
	for _, topic := range topics {
		for _, index := range topic.Partitions {
			if e := s.entries[key{topic.Topic, topic.TopicID, index}]; e != nil {
				e.unwatch()
				e.forgotten = true
				delete(s.entries, e.key)
			}
		}
	}
	s.active = slices.DeleteFunc(s.active, func(e *entry) bool { return e.forgotten })
}

func (s *session) activate(e *entry) {
	if !e.active {
		e.active = true
		s.active = append(s.active, e)
	}
}

// activateWoken returns the entries whose partitions have changed, valid until the next use of scratch.
func (s *session) activateWoken() []*entry {
	s.scratch = s.scratch[:0]
	s.wokenMu.Lock()
	defer s.wokenMu.Unlock()
	for _, e := range s.woken {
		e.woken = false
		if !e.forgotten {
			s.activate(e)
			s.scratch = append(s.scratch, e)
		}
	}
	s.woken = s.woken[:0]
	return s.scratch
}

// rotate keeps the unfinished entries active, those that were served last, so
// that a busy partition cannot starve the others of the size limit.
func (s *session) rotate() {
	waiting, served := s.active[:0], s.scratch[:0]
	for _, e := range s.active {
		switch {
		case e.answer.Records.Size > 0:
			served = append(served, e)
		case e.unfinished:
			waiting = append(waiting, e)
		default:
			e.active = false
		}
		e.answer.Records, e.answer.Aborted, e.weight = records.Region{}, nil, 0
	}
	s.active, s.scratch = waiting, served
	s.active = append(s.active, served...)
}

// reset empties the private session, all of whose entries are active.
func (s *session) reset() {
	for _, e := range s.active {
		e.unwatch()
	}
	if len(s.active) > spareEntriesMax {
		s.entries, s.active, s.scratch, s.woken = map[key]*entry{}, nil, nil, nil
		return
	}
	clear(s.entries)
	s.spare, s.active, s.woken = append(s.spare, s.active...), s.active[:0], s.woken[:0]
}

// followingEpoch wraps to 1, since 0 opens a session.
func followingEpoch(epoch int32) int32 {
	if epoch == math.MaxInt32 {
		return 1
	}
	return epoch + 1
}

// acquire fails if the session is evicted, or another request has it.
func (s *session) acquire() bool {
	s.useMu.Lock()
	defer s.useMu.Unlock()
	if s.inUse || s.evicted {
		return false
	}
	s.inUse = true
	return true
}

func (s *session) release(now time.Time) {
	s.useMu.Lock()
	defer s.useMu.Unlock()
	s.inUse, s.lastUsed = false, now
	s.disposeIfDone()
}

func (s *session) evict() {
	s.useMu.Lock()
	defer s.useMu.Unlock()
	s.evicted = true
	s.disposeIfDone()
	s.signal.Notify()
}

func (s *session) disposeIfDone() {
	if s.inUse || !s.evicted {
		return
	}
	for _, e := range s.entries {
		e.unwatch()
	}
	s.entries, s.active, s.scratch, s.woken = nil, nil, nil, nil
}

func (s *session) isEvicted() bool {
	s.useMu.Lock()
	defer s.useMu.Unlock()
	return s.evicted
}

// idleSince returns now for a session in use.
func (s *session) idleSince(now time.Time) time.Time {
	s.useMu.Lock()
	defer s.useMu.Unlock()
	if s.inUse {
		return now
	}
	return s.lastUsed
}
