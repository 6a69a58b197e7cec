package api

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/broker/internal/metrics"
	"sazava/internal/kafkaerr"
	"sazava/internal/wake"
	"sazava/protocol/batch"
)

const (
	// pooledAnswersMax keeps the memory of a rare huge reply from living on.
	pooledAnswersMax = 10_000
	// namedRecordsMax is how many refused records a reply names before each further batch gets only one.
	namedRecordsMax = 1000
)

// A produceReply waits until each of a request's writes is safe, or known not to be.
type produceReply struct {
	server   *Server
	listener string
	deadline time.Time
	timing   metrics.Timing
	// writes[i] is answered in answers[i], which response's topics point into.
	writes   []write
	answers  []kmsg.ProduceResponseTopicPartition
	response kmsg.ProduceResponse
}

func (s *Server) newProduceReply(req *kmsg.ProduceRequest, listener string) *produceReply {
	r, ok := s.produceReplies.Get().(*produceReply)
	if !ok {
		r = &produceReply{server: s}
	}
	r.listener = listener
	partitions := 0
	for i := range req.Topics {
		partitions += len(req.Topics[i].Partitions)
	}
	r.answers = slices.Grow(r.answers[:0], partitions)[:partitions]
	r.response = kmsg.ProduceResponse{Version: req.Version, Topics: r.response.Topics[:0]}
	rest := r.answers
	for i := range req.Topics {
		topic := &req.Topics[i]
		r.response.Topics = append(r.response.Topics,
			kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: rest[:len(topic.Partitions)]})
		rest = rest[len(topic.Partitions):]
	}
	return r
}

// trimRecordErrors takes err's refused records out of room. A few compressed bytes can hold a thousand.
func trimRecordErrors(err error, room *int) {
	if refused, ok := errors.AsType[*batch.RecordsError](err); ok {
		refused.Records = slices.Clone(refused.Records[:max(1, min(*room, len(refused.Records)))])
		*room -= len(refused.Records)
	}
}

func (r *produceReply) Deadline() time.Time { return r.deadline }

func (r *produceReply) Poll(changed wake.Signal, now time.Time) kmsg.Response {
	for i := range r.writes {
		w := &r.writes[i]
		if w.err != nil || w.settled {
			continue
		}
		if w.settled, w.err = w.replica.Settled(w.receipt, changed); w.settled || w.err != nil {
			continue
		}
		if now.Before(r.deadline) {
			return nil
		}
		w.replica.Forget(changed)
		w.err = kafkaerr.New(kerr.RequestTimedOut, "the batch was not replicated within the request's timeout")
	}
	for i := range r.writes {
		r.answer(&r.writes[i], &r.answers[i])
	}
	return &r.response
}

func (r *produceReply) answer(w *write, out *kmsg.ProduceResponseTopicPartition) {
	*out = kmsg.NewProduceResponseTopicPartition()
	out.Partition = w.Partition
	if w.err == nil {
		out.BaseOffset, out.LogAppendTime, out.LogStartOffset = w.receipt.BaseOffset, w.receipt.LogAppendTime, w.receipt.LogStartOffset
		return
	}
	out.BaseOffset, out.ErrorCode, out.ErrorMessage = -1, kafkaerr.Code(w.err), kafkaerr.Message(w.err)
	r.server.Metrics.CountError(kmsg.Produce, out.ErrorCode)
	if w.replica != nil {
		out.LogStartOffset = w.replica.Offsets().Start
	}
	if refused, ok := errors.AsType[*batch.RecordsError](w.err); ok {
		for _, record := range refused.Records {
			out.ErrorRecords = append(out.ErrorRecords,
				kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: record.Index, ErrorMessage: &record.Message})
		}
	}
	switch {
	case out.ErrorCode == kerr.KafkaStorageError.Code && r.response.Version < 4: // such clients would not retry it
		out.ErrorCode = kerr.NotLeaderForPartition.Code
	case out.ErrorCode == kerr.NotLeaderForPartition.Code && r.response.Version >= 10:
		r.nameLeader(w, out)
	}
}

// nameLeader spares the client a Metadata request (KIP-951).
func (r *produceReply) nameLeader(w *write, out *kmsg.ProduceResponseTopicPartition) {
	image := r.server.Controller.Latest()
	state := image.Partition(w.Topic, w.Partition)
	if state == nil {
		return
	}
	rack, endpoint, ok := locate(image, state.Leader, r.listener)
	if !ok {
		return
	}
	out.CurrentLeader.LeaderID, out.CurrentLeader.LeaderEpoch = state.Leader, state.LeaderEpoch
	if !slices.ContainsFunc(r.response.Brokers, func(b kmsg.ProduceResponseBroker) bool { return b.NodeID == state.Leader }) {
		r.response.Brokers = append(r.response.Brokers,
			kmsg.ProduceResponseBroker{NodeID: state.Leader, Host: endpoint.Host, Port: endpoint.Port, Rack: rack})
	}
}

func (r *produceReply) firstError() error {
	for i := range r.writes {
		if w := &r.writes[i]; w.err != nil {
			r.server.Metrics.CountError(kmsg.Produce, kafkaerr.Code(w.err))
			return fmt.Errorf("produce to %q with acks=0: %w", w.TopicPartition, w.err)
		}
	}
	return nil
}

func (r *produceReply) Release(changed wake.Signal) {
	r.timing.End()
	for i := range r.writes {
		if w := &r.writes[i]; w.err == nil && !w.settled {
			w.replica.Forget(changed)
		}
	}
	r.recycle()
}

func (r *produceReply) recycle() {
	if cap(r.answers)+cap(r.response.Topics) > pooledAnswersMax {
		return
	}
	clear(r.writes)
	r.writes = r.writes[:0]
	r.server.produceReplies.Put(r)
}
