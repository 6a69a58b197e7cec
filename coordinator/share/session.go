package share

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
	"sazava/coordinator/share/delivery"
	"sazava/coordinator/share/state"
	"sazava/internal/kafkaerr"
	"sazava/internal/wake"
	"sazava/protocol/records"
	"sazava/replication/partition"
)

// The epochs that open and close a session.
const openingEpoch, closingEpoch = 0, -1

const (
	// memberIDBytesMax is the length of a UUID with its hyphens.
	memberIDBytesMax = 36
	// sessionPartitionsMax bounds one session.
	sessionPartitionsMax = 20_000
	// About what a session, and a partition in it with a queue of its own, take on the heap.
	sessionBytes, entryBytes = 800, 1200
)

type sessionID struct{ group, member string }

// A session is the partitions that one member fetches from this broker.
type session struct {
	sessionID
	// opener, epoch and the session's place in the table are guarded by the Server's lock.
	opener *Client
	epoch  int32
	// signal wakes the fetch that is parked. It gives up its turn if any request is waiting for one.
	signal  wake.Signal
	waiting atomic.Int32

	// turn is held by the request under way, and guards the rest.
	turn    sync.Mutex
	ended   bool
	entries map[state.Key]*entry
	// order is that in which the entries are looked at, from first on and round, so that none starves.
	order  []*entry
	first  int
	config groupConfig
	// verifiedAt is when verifyCopies last went through all the entries.
	verifiedAt time.Time
	// bytes is what the Server's account has for the session.
	bytes int64
}

// An entry is one partition of a session.
type entry struct {
	session *session
	key     state.Key
	queue   *queue
	watch   partition.Watch
	// changed is set when the partition is worth another look.
	changed atomic.Bool
	answer
}

// An answer is an entry's part in the request under way.
type answer struct {
	// listed is set once the entry is among the request's.
	listed bool
	// leaves is set if it is not in the session after the request.
	leaves      bool
	acks        []delivery.Acknowledgement
	err, ackErr error
	// write must commit before the acknowledgements are confirmed, and before the records leave.
	write    *write
	acquired []delivery.Range
	records  records.Region
	// heldBack is the size of records that wait for the request's MinBytes.
	heldBack int
}

// Changed may be called under a partition's lock, or a queue's.
func (e *entry) Changed(urgent bool) {
	e.changed.Store(true)
	if urgent {
		e.session.signal.Notify()
	}
}

// A Client is one connection. The sessions that it opened end with it.
type Client struct {
	server *Server
	// mayRead returns the ACLs' refusal of a topic, or nil.
	mayRead func(topic string) error
	// opened is guarded by the Server's lock.
	opened map[*session]struct{}
}

// Connect returns the Client of a new connection.
func (s *Server) Connect(mayRead func(topic string) error) *Client {
	return &Client{server: s, mayRead: mayRead, opened: map[*session]struct{}{}}
}

// Close releases the records that the members of the connection's sessions hold.
func (c *Client) Close() {
	s := c.server
	s.mu.Lock()
	opened := slices.Collect(maps.Keys(c.opened))
	for _, session := range opened {
		s.remove(session)
	}
	s.mu.Unlock()
	for _, session := range opened {
		session.takeTurn()
		s.release(session.sessionID)
		s.end(session)
		session.turn.Unlock()
	}
}

func sessionIDOf(group, member *string) (sessionID, error) {
	switch {
	case group == nil || *group == "" || len(*group) > record.TextMax:
		return sessionID{}, kafkaerr.New(kerr.InvalidRequest, "a group id must have 1 to %d bytes", record.TextMax)
	case member == nil || strings.TrimSpace(*member) == "" || len(*member) > memberIDBytesMax:
		return sessionID{}, kafkaerr.New(kerr.InvalidRequest, "a member id must have 1 to %d bytes", memberIDBytesMax)
	}
	return sessionID{*group, *member}, nil
}

// enter returns the session of a request, whose turn the caller then holds.
func (c *Client) enter(id sessionID, epoch int32) (*session, error) {
	entered, replaced, err := c.advance(id, epoch)
	if err != nil {
		return nil, err
	}
	if replaced != nil {
		replaced.takeTurn()
		c.server.end(replaced)
		replaced.turn.Unlock()
	}
	entered.takeTurn()
	if entered.ended {
		entered.turn.Unlock()
		return nil, kerr.ShareSessionNotFound
	}
	if entered.config.refresh(&c.server.options, id.group) {
		for _, e := range entered.order {
			e.changed.Store(true)
		}
	}
	return entered, nil
}

func (c *Client) advance(id sessionID, epoch int32) (entered, replaced *session, err error) {
	s := c.server
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.sessions[id]
	switch {
	case epoch == openingEpoch:
		entered, err = c.open(id, known)
		return entered, known, err
	case known == nil:
		return nil, nil, kerr.ShareSessionNotFound
	case epoch == closingEpoch:
		s.remove(known)
	case epoch != known.epoch:
		return nil, nil, kafkaerr.New(kerr.InvalidShareSessionEpoch, "the session's next epoch is %d, not %d", known.epoch, epoch)
	default:
		known.epoch = known.epoch%math.MaxInt32 + 1
	}
	return known, nil, nil
}

// open evicts nobody. The caller holds the Server's lock.
func (c *Client) open(id sessionID, replaced *session) (*session, error) {
	s := c.server
	if limit := int(s.options.Settings().GroupShareMaxShareSessions); replaced == nil && len(s.sessions) >= limit {
		return nil, s.refuse(kafkaerr.New(kerr.ShareSessionLimitReached, "the broker has %d share sessions, which is group.share.max.share.sessions", limit))
	}
	opened := &session{sessionID: id, opener: c, epoch: 1, signal: wake.NewSignal(), entries: map[state.Key]*entry{}}
	if err := s.charge(opened, int64(sessionBytes+len(id.group))); err != nil {
		return nil, err
	}
	if replaced != nil {
		s.remove(replaced)
	}
	s.sessions[id], c.opened[opened] = opened, struct{}{}
	return opened, nil
}

func (s *Server) refuse(why error) error {
	s.Refusals.Note(time.Now(), why.Error())
	return why
}

// charge counts a session's growth, or refuses it. The caller holds mu.
func (s *Server) charge(to *session, bytes int64) error {
	if err := s.account.Admit(shard.Usage{Live: bytes}, time.Now()); err != nil {
		return kafkaerr.Wrap(kerr.ShareSessionLimitReached, err)
	}
	s.account.Add(shard.Usage{Live: bytes})
	to.bytes += bytes
	return nil
}

// resize is charge for the partitions that a session has gained, or lost. The caller has the session's turn.
func (s *Server) resize(session *session, partitions int) error {
	switch {
	case partitions == 0:
		return nil
	case len(session.entries) > sessionPartitionsMax:
		return s.refuse(kafkaerr.New(kerr.ShareSessionLimitReached, "a share session may have %d partitions", sessionPartitionsMax))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.charge(session, int64(partitions)*entryBytes)
}

// remove takes a session out of the table, if it is still there. The caller holds mu.
func (s *Server) remove(session *session) {
	if s.sessions[session.sessionID] == session {
		delete(s.sessions, session.sessionID)
		delete(session.opener.opened, session)
	}
}

func (s *session) takeTurn() {
	s.waiting.Add(1)
	s.signal.Notify()
	s.turn.Lock()
	s.waiting.Add(-1)
}

// end is the last of a session. The caller has its turn.
func (s *Server) end(session *session) {
	for _, e := range session.order {
		e.detach()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(session)
	s.account.Add(shard.Usage{Live: -session.bytes})
	session.ended, session.entries, session.order, session.bytes = true, nil, nil, 0
}

// release lets go of all that a member holds, also in partitions that its session had forgotten.
func (s *Server) release(id sessionID) {
	s.mu.Lock()
	queues := slices.Collect(maps.Values(s.queues[id.group]))
	s.mu.Unlock()
	for _, q := range queues {
		q.change(func(p *delivery.Partition, rules delivery.Rules) { p.ReleaseAll(id.member, rules) })
	}
}
