package share

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/share/delivery"
	"sazava/coordinator/share/state"
	"sazava/internal/kafkaerr"
)

// A request is what ShareFetch and ShareAcknowledge have in common. It holds its session's turn.
type request struct {
	*Client
	session *session
	closes  bool
	// listed holds the entries that the request names, or has something to say about.
	listed []*entry
	// added counts those that are new to the session.
	added int
}

func (c *Client) begin(group, member *string, epoch int32) (*request, error) {
	id, err := sessionIDOf(group, member)
	if err != nil {
		return nil, err
	}
	session, err := c.enter(id, epoch)
	return &request{Client: c, session: session, closes: epoch == closingEpoch}, err
}

// name returns the entry of a partition that the request names, which is new unless the session has it.
func (r *request) name(topic [16]byte, index int32, joins bool) *entry {
	s := r.session
	key := state.Key{Group: s.group, Topic: topic, Partition: index}
	e := s.entries[key]
	if e == nil {
		e = &entry{session: s, key: key}
		e.watch.Watcher, e.leaves = e, !joins
		e.changed.Store(true)
		s.entries[key], s.order = e, append(s.order, e)
		r.added++
	}
	r.list(e)
	return e
}

func (r *request) list(e *entry) {
	if !e.listed {
		e.listed, r.listed = true, append(r.listed, e)
	}
}

// admit follows the naming. A session that has outgrown its room ends, and its member starts another.
func (r *request) admit() error {
	err := r.server.resize(r.session, r.added)
	if err != nil {
		r.server.end(r.session)
	}
	return err
}

// connect makes sure that the caller may read an entry's partition, and that it has its queue.
func (r *request) connect(e *entry) error {
	topic := r.server.options.Image().TopicByID(e.key.Topic)
	if topic == nil {
		e.detach()
		return kerr.UnknownTopicID
	}
	if err := r.mayRead(topic.Name); err != nil || e.queue != nil {
		return err
	}
	return r.server.attach(e, topic.Name)
}

// acknowledge waits for the named partitions to load, and applies their acknowledgements.
func (r *request) acknowledge(ctx context.Context, mayRenew bool) {
	for _, e := range r.listed {
		if len(e.acks) > 0 || !e.leaves && !r.closes {
			e.err = r.connect(e)
		}
	}
	r.awaitOpened(ctx)
	now := time.Now()
	for _, e := range r.listed {
		if len(e.acks) == 0 {
			continue
		}
		switch renews, err := delivery.Check(e.acks); {
		case err != nil || e.err != nil:
			e.ackErr = cmp.Or(err, e.err)
		case renews && !mayRenew:
			e.ackErr = kafkaerr.New(kerr.InvalidRequest, "a request that renews a lock must set IsRenewAck")
		case renews && !r.session.config.RenewAcknowledgeEnable:
			e.ackErr = kafkaerr.New(kerr.InvalidRecordState, "share.renew.acknowledge.enable is false for this group")
		default:
			e.write, e.ackErr = e.queue.acknowledge(r.session.member, e.acks, now, len(r.listed) == 1)
		}
	}
}

func (r *request) awaitOpened(ctx context.Context) {
	var patience context.Context
	for _, e := range r.listed {
		if e.queue == nil || isClosed(e.queue.opened) {
			continue
		}
		if patience == nil {
			var cancel context.CancelFunc
			patience, cancel = r.server.withWriteTimeout(ctx)
			defer cancel()
		}
		select {
		case <-e.queue.opened:
		case <-patience.Done():
		}
	}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// acknowledge asks for a write even if nothing changes: what has put the offsets below the start may not be stored yet.
// A request that has no other partition to write meanwhile is alone, and carries out the write itself unless one is under way.
// That spares each request a goroutine, and two wake-ups.
func (q *queue) acknowledge(member string, acks []delivery.Acknowledgement, now time.Time, alone bool) (*write, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.gone == nil && !q.leads() {
		q.drop(kerr.NotLeaderForPartition)
	}
	if q.gone != nil || q.delivery == nil {
		return nil, cmp.Or(q.gone, errUnstored)
	}
	if err := q.delivery.Acknowledge(member, acks, q.rules(), now); err != nil {
		return nil, err
	}
	stores := alone && !q.storing
	q.storing = q.storing || stores
	w := q.wantWrite()
	if q.gone == nil {
		q.settle()
	}
	if stores {
		q.storeOnce()
	}
	return w, nil
}

// awaitWrites turns a write that failed into the acknowledgements' error, and takes back the records that waited for it.
func (r *request) awaitWrites(ctx context.Context) {
	if slices.ContainsFunc(r.listed, func(e *entry) bool { return e.write != nil && !isClosed(e.write.done) }) {
		var cancel context.CancelFunc
		ctx, cancel = r.server.withWriteTimeout(ctx)
		defer cancel()
	}
	for _, e := range r.listed {
		if e.write == nil {
			continue
		}
		err := e.write.await(ctx)
		if len(e.acks) > 0 {
			e.ackErr = cmp.Or(e.ackErr, err)
		}
		if err != nil && len(e.acquired) > 0 {
			e.queue.change(func(p *delivery.Partition, _ delivery.Rules) {
				p.TakeBack(r.session.member, e.acquired)
				e.queue.wakeEntries()
			})
			e.records.Release()
			e.answer = answer{listed: true, leaves: e.leaves, acks: e.acks, ackErr: e.ackErr, err: err}
		}
	}
}

// byTopic returns the listed entries for which keep holds, with each topic's together.
func (r *request) byTopic(keep func(*entry) bool) []*entry {
	kept := slices.DeleteFunc(slices.Clone(r.listed), func(e *entry) bool { return !keep(e) })
	slices.SortStableFunc(kept, func(a, b *entry) int { return bytes.Compare(a.key.Topic[:], b.key.Topic[:]) })
	return kept
}

// leaderOf returns the hint for a client that has been told that this broker does not lead, and otherwise -1 twice.
func (r *request) leaderOf(e *entry) (id, epoch int32) {
	if errors.Is(e.err, kerr.NotLeaderForPartition) || errors.Is(e.ackErr, kerr.NotLeaderForPartition) {
		if topic := r.server.options.Image().TopicByID(e.key.Topic); topic != nil && e.key.Partition >= 0 && int(e.key.Partition) < len(topic.Partitions) {
			return topic.Partitions[e.key.Partition].Leader, topic.Partitions[e.key.Partition].LeaderEpoch
		}
	}
	return -1, -1
}

// finish clears the answers, and gives up the session's turn.
func (r *request) finish() {
	s := r.session
	defer s.turn.Unlock()
	if r.closes {
		r.server.release(s.sessionID)
		r.server.end(s)
	}
	if s.ended {
		return
	}
	for _, e := range r.listed {
		if e.leaves || e.queue != nil && e.queue.isGone() {
			e.detach()
		}
		if e.leaves {
			delete(s.entries, e.key)
		}
		if e.err != nil || e.queue == nil || len(e.acquired) > 0 || e.heldBack > 0 {
			e.changed.Store(true)
		}
		e.answer = answer{}
	}
	if left := len(s.order) - len(s.entries); left > 0 {
		s.order = slices.DeleteFunc(s.order, func(e *entry) bool { return s.entries[e.key] == nil })
		_ = r.server.resize(s, -left) // only growth is refused
	}
}

func (q *queue) isGone() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.gone != nil
}

// Acknowledge serves ShareAcknowledge. The response lacks the addresses of the leaders that it names.
func (c *Client) Acknowledge(ctx context.Context, req *kmsg.ShareAcknowledgeRequest) (*kmsg.ShareAcknowledgeResponse, error) {
	if req.ShareSessionEpoch == openingEpoch {
		return nil, kafkaerr.New(kerr.InvalidShareSessionEpoch, "only ShareFetch opens a session")
	}
	r, err := c.begin(req.GroupID, req.MemberID, req.ShareSessionEpoch)
	if err != nil {
		return nil, err
	}
	defer r.finish()
	for _, topic := range req.Topics {
		for _, p := range topic.Partitions {
			e := r.name(topic.TopicID, p.Partition, false)
			for _, b := range p.AcknowledgementBatches {
				e.acks = append(e.acks, delivery.Acknowledgement{First: b.FirstOffset, Last: b.LastOffset, Types: b.AcknowledgeTypes})
			}
		}
	}
	if err := r.admit(); err != nil {
		return nil, err
	}
	r.acknowledge(ctx, req.IsRenewAck)
	r.awaitWrites(ctx)
	resp := &kmsg.ShareAcknowledgeResponse{AcquisitionLockTimeoutMillis: int32(r.session.config.RecordLockDuration.Milliseconds())}
	for _, e := range r.byTopic(func(*entry) bool { return true }) {
		if n := len(resp.Topics); n == 0 || resp.Topics[n-1].TopicID != e.key.Topic {
			resp.Topics = append(resp.Topics, kmsg.ShareAcknowledgeResponseTopic{TopicID: e.key.Topic})
		}
		p := kmsg.ShareAcknowledgeResponseTopicPartition{Partition: e.key.Partition, ErrorCode: kafkaerr.Code(e.ackErr), ErrorMessage: kafkaerr.Message(e.ackErr)}
		p.CurrentLeader.LeaderID, p.CurrentLeader.LeaderEpoch = r.leaderOf(e)
		topic := &resp.Topics[len(resp.Topics)-1]
		topic.Partitions = append(topic.Partitions, p)
	}
	return resp, nil
}
