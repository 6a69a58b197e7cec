package share

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/share/delivery"
	"sazava/coordinator/share/state"
	"sazava/internal/kafkaerr"
	"sazava/protocol/records"
)

// recordLimitMode is the acquire mode in which MaxRecords is exact. The other is 0.
const recordLimitMode = 1

// waitMax bounds a parked fetch, since nothing else notices that its client has gone.
const waitMax = 30 * time.Second

// A fetch is one ShareFetch, from its arrival to its reply.
type fetch struct {
	*request
	// ask and bytesLeft shrink as partitions are served.
	ask               delivery.Ask
	bytesLeft, served int
	// minBytes falls to 0 once heldBack has reached it, or the wait is over.
	minBytes, heldBack int
	// urgent is set by an error that the client must hear of at once.
	urgent bool
	now    time.Time
}

// Fetched is the answer to a ShareFetch, with its records still on disk.
type Fetched struct {
	// Response lacks the addresses of the leaders that it names.
	Response *kmsg.ShareFetchResponse
	// Records has one Region for each of its partitions, in order. The caller releases them.
	Records []records.Region
	// Waited is how long the request waited, for records or for the store.
	Waited time.Duration
}

func checkFetch(req *kmsg.ShareFetchRequest) error {
	switch {
	case req.ShareAcquireMode != 0 && req.ShareAcquireMode != recordLimitMode:
		return kafkaerr.New(kerr.InvalidRequest, "%d is not an acquire mode", req.ShareAcquireMode)
	case req.IsRenewAck && (req.MaxWaitMillis != 0 || req.MinBytes != 0 || req.MaxBytes != 0 || req.MaxRecords != 0):
		return kafkaerr.New(kerr.InvalidRequest, "a ShareFetch that renews locks must ask for no wait, bytes or records")
	case req.ShareSessionEpoch != openingEpoch:
		return nil
	}
	for _, topic := range req.Topics {
		for _, p := range topic.Partitions {
			if len(p.AcknowledgementBatches) > 0 {
				return kafkaerr.New(kerr.InvalidRequest, "the request that opens a session may carry no acknowledgements")
			}
		}
	}
	return nil
}

// Fetch serves ShareFetch.
func (c *Client) Fetch(ctx context.Context, req *kmsg.ShareFetchRequest) (Fetched, error) {
	if err := checkFetch(req); err != nil {
		return Fetched{}, err
	}
	r, err := c.begin(req.GroupID, req.MemberID, req.ShareSessionEpoch)
	if err != nil {
		return Fetched{}, err
	}
	defer r.finish()
	r.nameAll(req)
	if err := r.admit(); err != nil {
		return Fetched{}, err
	}
	arrived := time.Now()
	r.acknowledge(ctx, req.IsRenewAck)
	r.verifyCopies(arrived)
	f := fetch{
		request: r, bytesLeft: int(req.MaxBytes), minBytes: int(min(req.MinBytes, req.MaxBytes)), now: time.Now(),
		ask: delivery.Ask{Member: r.session.member, MaxRecords: int64(req.MaxRecords), Exact: req.ShareAcquireMode == recordLimitMode, BatchSize: int64(req.BatchSize)},
	}
	var waited time.Duration
	if !r.closes && req.MaxRecords > 0 {
		waited = f.run(ctx, arrived.Add(min(time.Duration(req.MaxWaitMillis)*time.Millisecond, waitMax)))
	}
	began := time.Now()
	r.awaitWrites(ctx)
	fetched := f.reply(req.ShareSessionEpoch == openingEpoch)
	fetched.Waited = waited + time.Since(began)
	return fetched, nil
}

func (r *request) nameAll(req *kmsg.ShareFetchRequest) {
	for _, topic := range req.Topics {
		for _, p := range topic.Partitions {
			e := r.name(topic.TopicID, p.Partition, true)
			for _, b := range p.AcknowledgementBatches {
				e.acks = append(e.acks, delivery.Acknowledgement{First: b.FirstOffset, Last: b.LastOffset, Types: b.AcknowledgeTypes})
			}
		}
	}
	for _, topic := range req.ForgottenTopicsData {
		for _, index := range topic.Partitions {
			if e := r.session.entries[state.Key{Group: r.session.group, Topic: topic.TopicID, Partition: index}]; e != nil {
				e.leaves = true
				r.list(e)
			}
		}
	}
}

// run returns, with the time that it was parked, once there is something to tell or the deadline has come.
func (f *fetch) run(ctx context.Context, deadline time.Time) (parked time.Duration) {
	s := f.session
	var timer *time.Timer
	for {
		select {
		case <-s.signal:
		default:
		}
		if s.waiting.Load() > 0 || ctx.Err() != nil {
			return parked // the client has given up on this request
		}
		over := !f.now.Before(deadline)
		if over {
			f.stopHoldingOut()
		}
		f.lookAtAll()
		if over || f.served > 0 || f.urgent || len(s.order) == 0 {
			return parked
		}
		if timer == nil {
			timer = time.NewTimer(deadline.Sub(f.now))
			defer timer.Stop()
		}
		began := time.Now()
		select {
		case <-s.signal:
		case <-timer.C:
		case <-ctx.Done():
		}
		f.now = time.Now()
		parked += f.now.Sub(began)
	}
}

func (f *fetch) lookAtAll() {
	s, first := f.session, f.session.first
	for i := range s.order {
		at := (first + i) % len(s.order)
		e := s.order[at]
		if f.ask.MaxRecords <= 0 || f.served > 0 && f.bytesLeft <= 0 {
			return
		}
		if e.leaves || e.err == nil && !e.changed.Swap(false) {
			continue
		}
		f.look(e)
		if len(e.acquired) > 0 {
			s.first = at + 1
		}
	}
}

func (f *fetch) look(e *entry) {
	if e.err == nil {
		e.err = f.connect(e)
	}
	if e.err == nil {
		e.err = e.queue.acquire(e, f)
	}
	if e.err != nil || len(e.acquired) > 0 || e.heldBack > 0 {
		f.list(e)
	}
	// A client can do nothing about the other errors but ask again, and would spin.
	if code := kafkaerr.Code(e.err); code != 0 && code != kerr.UnknownServerError.Code && code != kerr.KafkaStorageError.Code {
		f.urgent = true
	}
	if len(e.acquired) > 0 {
		f.served, f.bytesLeft = f.served+1, f.bytesLeft-e.records.Size
		for _, r := range e.acquired {
			f.ask.MaxRecords -= r.Len()
		}
	}
}

// holdsOut reports whether records are to be left where they are, since the request waits for more.
func (f *fetch) holdsOut(e *entry, size int, more bool) bool {
	f.heldBack += size - e.heldBack
	e.heldBack = size
	if more || f.heldBack >= f.minBytes {
		e.heldBack = 0
		f.stopHoldingOut()
	}
	return f.minBytes > 0
}

func (f *fetch) stopHoldingOut() {
	if f.minBytes > 0 {
		f.minBytes = 0
		for _, e := range f.listed {
			if e.heldBack > 0 {
				e.changed.Store(true)
			}
		}
	}
}

// reply leaves out idle partitions, unless the request opened the session.
func (f *fetch) reply(full bool) Fetched {
	resp := &kmsg.ShareFetchResponse{AcquisitionLockTimeoutMillis: int32(f.session.config.RecordLockDuration.Milliseconds())}
	told := f.byTopic(func(e *entry) bool { return full || e.err != nil || len(e.acks) > 0 || len(e.acquired) > 0 })
	regions := make([]records.Region, len(told))
	for i, e := range told {
		if n := len(resp.Topics); n == 0 || resp.Topics[n-1].TopicID != e.key.Topic {
			resp.Topics = append(resp.Topics, kmsg.ShareFetchResponseTopic{TopicID: e.key.Topic})
		}
		p := kmsg.ShareFetchResponseTopicPartition{
			Partition: e.key.Partition, ErrorCode: kafkaerr.Code(e.err), ErrorMessage: kafkaerr.Message(e.err),
			AcknowledgeErrorCode: kafkaerr.Code(e.ackErr), AcknowledgeErrorMessage: kafkaerr.Message(e.ackErr),
		}
		p.CurrentLeader.LeaderID, p.CurrentLeader.LeaderEpoch = f.leaderOf(e)
		for _, r := range e.acquired {
			p.AcquiredRecords = append(p.AcquiredRecords, kmsg.ShareFetchResponseTopicPartitionAcquiredRecord{FirstOffset: r.First, LastOffset: r.Last, DeliveryCount: r.Count})
		}
		topic := &resp.Topics[len(resp.Topics)-1]
		topic.Partitions, regions[i] = append(topic.Partitions, p), e.records
	}
	return Fetched{Response: resp, Records: regions}
}
