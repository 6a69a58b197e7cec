package follow

import (
	"math"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/replication/partition"
)

type key struct {
	topicID metadata.TopicID
	index   int32
}

// An entry is one followed partition. It is a member of the session, or paused, or about to be located.
type entry struct {
	key
	partition *partition.Partition
	// position is what the leader has been told, or is about to be.
	position partition.Position
	member   bool
	// stale and changed say that the entry is in the session's lists of those names.
	stale, changed bool
	failures       int
	pauses         *backoff.ExponentialBackOff
	// refused says that the last answer, to a fetch from refusedAt, held a bad batch.
	refused   bool
	refusedAt int64
}

// A session is the follower's side of a fetch session.
type session struct {
	entries map[key]*entry
	members int
	// stale entries must be located before the next request.
	stale []*entry
	// changed holds the entries that joined, moved or left since the last request.
	changed   []*entry
	paused    map[*entry]time.Time
	throttled map[*entry]struct{}
	// rate is the lowest that any of them has.
	rate int64
	// resumeAt is no later than any time in paused.
	resumeAt time.Time

	request *kmsg.FetchRequest
	asked   []kmsg.FetchRequestTopicPartition
}

func newSession() session {
	s := session{
		entries: map[key]*entry{}, paused: map[*entry]time.Time{}, throttled: map[*entry]struct{}{},
		request: kmsg.NewPtrFetchRequest(),
	}
	s.request.Version = fetchVersion
	s.restart()
	return s
}

// restart makes the next request a full one, which also closes the leader's old session.
func (s *session) restart() {
	s.request.SessionEpoch = 0
	s.clearChanged()
}

func (s *session) markChanged(e *entry) {
	if !e.changed {
		e.changed = true
		s.changed = append(s.changed, e)
	}
}

func (s *session) clearChanged() {
	for _, e := range s.changed {
		e.changed = false
	}
	clear(s.changed)
	s.changed = s.changed[:0]
}

func (s *session) proceed(id int32) {
	s.request.SessionID = id
	if id == 0 || s.request.SessionEpoch == math.MaxInt32 {
		s.restart()
	} else {
		s.request.SessionEpoch++
	}
}

func (s *session) adopt(p *partition.Partition) {
	k := key{p.TopicID, p.Name.Partition}
	e := s.entries[k]
	if e == nil {
		e = &entry{key: k}
		s.entries[k] = e
	}
	// A replica that was removed and assigned again has a new Partition, and the old one may be reviewed last.
	if e.partition == nil || !p.Closed() {
		e.partition = p
	}
	delete(s.paused, e)
	e.failures = 0
	s.markStale(e)
}

func (s *session) markStale(e *entry) {
	if !e.stale {
		e.stale = true
		s.stale = append(s.stale, e)
	}
}

func (s *session) join(e *entry, at partition.Position) {
	if e.member && e.position == at {
		return
	}
	if !e.member {
		s.members++
	}
	e.member, e.position = true, at
	s.markChanged(e)
}

func (s *session) leave(e *entry) {
	delete(s.throttled, e)
	if e.member {
		e.member = false
		s.members--
		s.markChanged(e)
	}
}

func (s *session) pause(e *entry, until time.Time) {
	s.leave(e)
	if len(s.paused) == 0 || until.Before(s.resumeAt) {
		s.resumeAt = until
	}
	s.paused[e] = until
}

func (s *session) resume(now time.Time) {
	if len(s.paused) == 0 || now.Before(s.resumeAt) {
		return
	}
	s.resumeAt = now.Add(time.Hour)
	for e, until := range s.paused {
		if !now.Before(until) {
			delete(s.paused, e)
			s.markStale(e)
		} else if until.Before(s.resumeAt) {
			s.resumeAt = until
		}
	}
}
