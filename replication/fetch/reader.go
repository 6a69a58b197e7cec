// Package fetch answers the Fetch requests of consumers and followers.
//
// # Invariants
//
//   - A request in a session looks only at the partitions that it names, that
//     have changed, or that still had something to give.
//   - A follower's offsets count as acknowledgements only as its request
//     arrives, never when a parked request looks again.
//   - A consumer hears that it is past the end only from a broker that has
//     made sure that it still leads.
//   - A session that a follower opened serves only that follower.
//   - A parked request is woken by the partition that changed.
//   - Once warm, serving a request allocates nothing and takes no lock that all
//     readers share.
package fetch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/records"
	"sazava/replication/internal/throttle"
	"sazava/replication/partition"
)

// The session epochs that make a request a full one.
const (
	openingEpoch = 0
	noSession    = -1
)

// The versions of Fetch that brought a change.
const (
	versionStorageError = 6
	versionFollowerRead = 11
	versionTopicIDs     = 13
	versionLeaderHints  = 16
)

// Partitions finds this broker's replicas.
type Partitions interface {
	ByName(topic string, index int32) (*partition.Partition, error)
	TopicByID(metadata.TopicID) *metadata.Topic
}

// A Server holds what the connections of one broker share.
type Server struct {
	partitions Partitions
	settings   func() *settings.Replication
	catchUp    func(context.Context) error
	cache      cache
	throttle   throttle.Bucket
	// spares counts the entries that all connections keep for their next request.
	spares atomic.Int64
}

// NewServer returns a Server with no sessions. catchUp returns once the partitions know of every earlier election.
func NewServer(partitions Partitions, settings func() *settings.Replication, catchUp func(context.Context) error) *Server {
	return &Server{partitions: partitions, settings: settings, catchUp: catchUp, cache: cache{sessions: map[int32]*session{}}}
}

// A Reader serves the requests of one connection, one at a time.
type Reader struct {
	server   *Server
	listener string
	access   Access
	private  *session
	// opened is the session that this connection last opened, which ends with it.
	opened *session
	timer  *time.Timer
	result records.Fetched
	// spares is this connection's part of the Server's.
	spares int
}

// NewReader returns a Reader for a connection to the named listener.
func (s *Server) NewReader(listener string) *Reader {
	return &Reader{server: s, listener: listener, private: newSession()}
}

// Close frees the connection's session and spare entries.
func (r *Reader) Close() {
	r.closeSession()
	r.dropSpares()
}

func (r *Reader) dropSpares() {
	r.server.spares.Add(-int64(r.spares))
	r.spares = 0
}

// handOver returns the result, and keeps its memory for the next one only while all connections together keep little.
func (r *Reader) handOver() *records.Fetched {
	wanted := max(len(r.result.Partitions), len(r.private.spare)) - freeEntriesMax
	if wanted <= r.spares {
		return &r.result
	}
	total := r.server.spares.Add(int64(wanted - r.spares))
	r.spares = wanted
	if wanted <= spareEntriesMax && total <= allSpareEntriesMax {
		return &r.result
	}
	r.dropSpares()
	result := new(r.result)
	r.result, r.private = records.Fetched{}, newSession()
	return result
}

func (r *Reader) closeSession() {
	r.server.cache.close(r.opened)
	r.opened = nil
}

// Restrict holds the next requests to access, unless that is nil.
func (r *Reader) Restrict(access Access) { r.access = access }

// Withhold returns an empty result. A session takes in the request's changes, and its next request looks at them.
func (r *Reader) Withhold(req *kmsg.FetchRequest) *records.Fetched {
	r.result = records.Fetched{Partitions: r.result.Partitions[:0]}
	if p := newPoll(r, req); p.incremental {
		if p.session, r.result.Err = r.resume(req, p.reader, p.now); r.result.Err == nil {
			r.result.SessionID = p.session.id
			p.session.release(p.now)
		}
	}
	return &r.result
}

// Refuse answers every partition of a full request with err. An incremental one is told to start again.
func (r *Reader) Refuse(req *kmsg.FetchRequest, err error) *records.Fetched {
	r.result = records.Fetched{Partitions: r.result.Partitions[:0]}
	if newPoll(r, req).incremental {
		r.result.Err = kerr.FetchSessionIDNotFound
		return &r.result
	}
	for _, topic := range req.Topics {
		for _, asked := range topic.Partitions {
			refusal := records.NewFetchedPartition(topic.Topic, topic.TopicID, asked.Partition)
			refusal.Err = err
			r.result.Partitions = append(r.result.Partitions, refusal)
		}
	}
	return r.handOver()
}

// Fetch returns a result that is valid until the next call, and that the caller releases.
func (r *Reader) Fetch(ctx context.Context, req *kmsg.FetchRequest) *records.Fetched {
	r.result = records.Fetched{Partitions: r.result.Partitions[:0]}
	p := newPoll(r, req)
	if p.incremental {
		p.session, r.result.Err = r.resume(req, p.reader, p.now)
	} else {
		p.session = r.open(req, p.reader, p.now)
	}
	if r.result.Err != nil {
		return &r.result
	}
	p.run(ctx)
	p.confirmLead(ctx)
	p.reply(&r.result)
	if p.session == r.private {
		p.session.reset()
		return r.handOver()
	}
	if len(p.session.entries) > 0 {
		r.result.SessionID = p.session.id
	}
	p.session.rotate()
	p.session.release(p.now)
	return r.handOver()
}

// find keeps a follower's session from all other readers, whose offsets it would take for acknowledgements.
func (r *Reader) find(id int32, reader partition.Reader) *session {
	s := r.opened
	if s == nil || s.id != id {
		s = r.server.cache.find(id)
	}
	if s == nil || s.owner != ownerOf(reader) {
		return nil
	}
	return s
}

func ownerOf(reader partition.Reader) int32 { return max(reader.ID, anyConsumer) }

// open starts a full request: in a new session if it asks for one and there is room.
func (r *Reader) open(req *kmsg.FetchRequest, reader partition.Reader, now time.Time) *session {
	if req.SessionID != 0 {
		r.server.cache.close(r.find(req.SessionID, reader))
	}
	s, entries := r.private, 0
	for i := range req.Topics {
		entries += len(req.Topics[i].Partitions)
	}
	if req.SessionEpoch == openingEpoch && entries > 0 {
		r.closeSession()
		slots := int(r.server.settings().FetchSessionCacheSlots)
		// A follower's session takes no slot, so a replica id alone does not earn one.
		follower := reader.IsFollower() && (r.access == nil || r.access.MayFetch("", true))
		r.opened = r.server.cache.open(ownerOf(reader), follower, entries, slots, now)
		if r.opened != nil {
			s = r.opened
		}
	}
	s.nextEpoch, s.topicIDs, s.reader = followingEpoch(openingEpoch), req.Version >= versionTopicIDs, reader
	s.access = r.access
	s.update(req.Topics)
	return s
}

func (r *Reader) resume(req *kmsg.FetchRequest, reader partition.Reader, now time.Time) (*session, error) {
	s := r.find(req.SessionID, reader)
	if s == nil {
		return nil, kerr.FetchSessionIDNotFound
	}
	if !s.acquire() {
		if s.isEvicted() {
			return nil, kerr.FetchSessionIDNotFound
		}
		return nil, kerr.InvalidFetchSessionEpoch
	}
	if err := r.advance(s, req, reader); err != nil {
		s.release(now)
		return nil, err
	}
	return s, nil
}

func (r *Reader) advance(s *session, req *kmsg.FetchRequest, reader partition.Reader) error {
	switch {
	case req.SessionEpoch != s.nextEpoch:
		return kerr.InvalidFetchSessionEpoch
	case s.topicIDs != (req.Version >= versionTopicIDs):
		return kerr.FetchSessionTopicIDError
	}
	s.nextEpoch = followingEpoch(s.nextEpoch)
	// What was seen for another reader, another broker epoch or under other ACLs does not hold.
	if s.reader != reader || s.access != r.access {
		s.reader, s.access = reader, r.access
		for _, e := range s.entries {
			e.unwatch()
			s.activate(e)
		}
	}
	before := len(s.entries)
	s.update(req.Topics)
	s.forget(req.ForgottenTopics)
	if len(s.entries) != before && !r.server.cache.resize(s) {
		return kerr.FetchSessionIDNotFound
	}
	return nil
}
