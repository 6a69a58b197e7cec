package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/settings"
	"sazava/protocol/records"
	"sazava/protocol/spec"
	"sazava/replication/internal/throttle"
	"sazava/replication/partition"
)

// clockInterval spaces the answers that tell a follower the leader's time, since reading a tag allocates.
const clockInterval = 10 * time.Second

// A poll is one request, from its arrival to its reply.
type poll struct {
	*Reader
	session     *session
	settings    *settings.Replication
	reader      partition.Reader
	version     int16
	incremental bool

	minBytes, maxBytes int
	now, deadline      time.Time

	bytes, weight int
	// urgent is set by anything that the reader must hear of at once.
	urgent bool
}

func newPoll(r *Reader, req *kmsg.FetchRequest) poll {
	p := poll{
		Reader: r, settings: r.server.settings(), version: req.Version, now: time.Now(),
		incremental: req.SessionEpoch != openingEpoch && req.SessionEpoch != noSession,
	}
	p.reader.ID, p.reader.BrokerEpoch = spec.ReplicaOf(req)
	if !p.reader.IsFollower() {
		p.reader.ReadCommitted = req.IsolationLevel == 1
		p.reader.LeaderOnly = req.Version < versionFollowerRead
		if p.settings.RackAwareReplicaSelector {
			p.reader.Rack, p.reader.Listener = req.Rack, r.listener
		}
	}
	p.maxBytes = int(min(req.MaxBytes, p.settings.FetchMaxBytes))
	p.minBytes = min(int(req.MinBytes), max(p.maxBytes, 1))
	wait := time.Duration(req.MaxWaitMillis) * time.Millisecond
	if idle := p.settings.ConnectionsMaxIdle; idle > 0 {
		wait = min(wait, idle) // nothing else notices that the client has gone
	}
	p.deadline = p.now.Add(wait)
	return p
}

func (p *poll) run(ctx context.Context) {
	s := p.session
	select {
	case <-s.signal:
	default:
	}
	s.activateWoken()
	for _, e := range s.active {
		p.look(e, true)
	}
	for waiting := len(s.entries) > 0; waiting && !p.urgent && p.weight < p.minBytes && p.now.Before(p.deadline); {
		waiting = p.park(ctx)
		for _, e := range s.activateWoken() {
			p.look(e, false)
		}
	}
}

// park reports whether it is worth waiting on.
func (p *poll) park(ctx context.Context) bool {
	if p.session.isEvicted() {
		return false
	}
	if wait := p.deadline.Sub(p.now); p.timer == nil {
		p.timer = time.NewTimer(wait)
	} else {
		p.timer.Reset(wait)
	}
	select {
	case <-p.session.signal:
	case <-p.timer.C:
	case <-ctx.Done():
	}
	p.timer.Stop()
	now := time.Now()
	p.result.Parked += now.Sub(p.now)
	p.now = now
	return ctx.Err() == nil
}

// look replaces the entry's answer.
func (p *poll) look(e *entry, arriving bool) {
	p.bytes -= e.answer.Records.Size
	p.weight -= e.weight
	e.answer.Records.Release()
	e.answer, e.weight = records.NewFetchedPartition(e.topic, e.topicID, e.index), 0

	view, err := p.inspect(e, arriving)
	e.ahead = e.isAhead(err)
	e.unfinished = view.Urgent || e.cursor.Offset < view.Limit
	if err == nil && !view.Urgent && e.unfinished {
		err = p.read(e, view)
	}
	if err != nil {
		p.refuse(e, err)
		return
	}
	p.urgent = p.urgent || view.Urgent || p.followerMustHear(e)
}

func (p *poll) inspect(e *entry, arriving bool) (view partition.View, err error) {
	if e.partition == nil {
		name := e.topic
		if p.session.topicIDs {
			topic := p.server.partitions.TopicByID(e.topicID)
			if topic == nil {
				return view, kerr.UnknownTopicID
			}
			name = topic.Name
		}
		if p.access != nil && !p.access.MayFetch(name, p.reader.IsFollower() || p.reader.ID == partition.MendingReader) {
			return view, kerr.TopicAuthorizationFailed
		}
		found, err := p.server.partitions.ByName(name, e.index)
		if err != nil {
			return view, err
		}
		if p.session.topicIDs && found.TopicID != e.topicID {
			return view, kerr.UnknownTopicID
		}
		e.partition, e.watch.Eager = found, p.settings.RackAwareReplicaSelector
	}
	return e.partition.Inspect(&p.reader, &e.cursor, arriving, &e.watch, &e.answer, p.now)
}

func (p *poll) read(e *entry, view partition.View) error {
	limit, first := min(e.maxBytes, p.maxBytes-p.bytes), p.bytes == 0
	if limit <= 0 && !first {
		p.weigh(e, e.maxBytes)
		return nil
	}
	rate := view.Throttle.Rate(p.settings.LeaderReplicationThrottledRate)
	throttled := rate != throttle.Unlimited
	if throttled {
		if wait := p.server.throttle.Wait(rate, p.now); wait > 0 {
			if retry := p.now.Add(wait); retry.Before(p.deadline) {
				p.deadline = retry
			}
			return nil
		}
		limit = min(limit, throttle.Portion(rate))
	}
	more, err := e.partition.Read(&p.reader, e.cursor.Offset, view, max(limit, 0), first, &e.answer)
	size := e.answer.Records.Size
	if throttled {
		p.server.throttle.Spend(size, rate, p.now)
	}
	p.bytes += size
	if more { // waiting would not make this partition's share any larger
		size = max(size, e.maxBytes)
	}
	p.weigh(e, size)
	return err
}

func (p *poll) weigh(e *entry, weight int) {
	e.weight = max(weight, 0)
	p.weight += e.weight
}

// followerMustHear leaves the high watermark to ride with the next records,
// which halves the round trips, unless consumers read from followers.
func (p *poll) followerMustHear(e *entry) bool {
	return p.reader.IsFollower() && p.session.id != 0 && (e.answer.LogStartOffset != e.sent.start ||
		p.settings.RackAwareReplicaSelector && e.answer.HighWatermark != e.sent.highWatermark)
}

func (p *poll) refuse(e *entry, err error) {
	if p.version < versionStorageError && errors.Is(err, kerr.KafkaStorageError) {
		err = kerr.NotLeaderForPartition
	}
	refusal := records.NewFetchedPartition(e.topic, e.topicID, e.index)
	refusal.Err = err
	switch {
	case p.reader.IsFollower() && errors.Is(err, kerr.OffsetOutOfRange): // it saves the follower a ListOffsets
		refusal.HighWatermark, refusal.LogStartOffset = e.answer.HighWatermark, e.answer.LogStartOffset
	case errors.Is(err, kerr.OffsetMovedToTieredStorage):
		refusal.LogStartOffset, refusal.DivergingEpoch, refusal.DivergingEndOffset = e.answer.LogStartOffset, e.answer.DivergingEpoch, e.answer.DivergingEndOffset
	case p.version >= versionLeaderHints && (errors.Is(err, kerr.NotLeaderForPartition) || errors.Is(err, kerr.FencedLeaderEpoch)):
		if topic := p.server.partitions.TopicByID(e.topicID); topic != nil && int(e.index) < len(topic.Partitions) {
			state := topic.Partitions[e.index]
			refusal.LeaderID, refusal.LeaderEpoch = state.Leader, state.LeaderEpoch
		}
	}
	e.unwatch()
	e.answer, e.unfinished, p.urgent = refusal, true, true
}

// reply hands the answers' records over to result.
func (p *poll) reply(result *records.Fetched) {
	told := p.session.scratch[:0]
	for _, e := range p.session.active {
		a := &e.answer
		now := marks{a.HighWatermark, a.LastStableOffset, a.LogStartOffset, a.RemovalBound}
		if now != e.sent || a.Records.Size > 0 || a.Err != nil || a.DivergingEpoch >= 0 || a.PreferredReadReplica >= 0 {
			if e.sent = now; a.DivergingEpoch >= 0 { // The reader takes only the fork from this answer.
				e.sent = nothingSent
			}
			told = append(told, e)
		}
	}
	if p.incremental {
		slices.SortStableFunc(told, func(a, b *entry) int {
			return cmp.Or(bytes.Compare(a.topicID[:], b.topicID[:]), cmp.Compare(a.topic, b.topic))
		})
	}
	for _, e := range told {
		if p.reader.IsFollower() && e.answer.Err == nil && p.now.Sub(e.clockSentAt) > clockInterval {
			e.answer.LeaderTime, e.clockSentAt = p.now.UnixMilli(), p.now
		}
		result.Partitions = append(result.Partitions, e.answer)
		if size := e.answer.Records.Size; size > 0 {
			e.partition.CountSent(&p.reader, size)
		}
	}
	p.session.scratch = told
}
