package store

import (
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/share/delivery"
	"sazava/coordinator/share/state"
	"sazava/internal/kafkaerr"
)

func callsOf(req kmsg.Request) (calls []Call) {
	add := func(group string, topic [16]byte, partition int32) *state.Partition {
		calls = append(calls, Call{API: kmsg.Key(req.Key()), Key: state.Key{Group: group, Topic: topic, Partition: partition}})
		return &calls[len(calls)-1].State
	}
	switch req := req.(type) {
	case *kmsg.InitializeShareGroupStateRequest:
		for _, t := range req.Topics {
			for _, p := range t.Partitions {
				s := add(req.GroupID, t.TopicID, p.Partition)
				s.StateEpoch, s.Start = p.StateEpoch, p.StartOffset
			}
		}
	case *kmsg.ReadShareGroupStateRequest:
		for _, t := range req.Topics {
			for _, p := range t.Partitions {
				add(req.GroupID, t.TopicID, p.Partition).LeaderEpoch = p.LeaderEpoch
			}
		}
	case *kmsg.WriteShareGroupStateRequest:
		for _, t := range req.Topics {
			for _, p := range t.Partitions {
				s := add(req.GroupID, t.TopicID, p.Partition)
				s.StateEpoch, s.LeaderEpoch, s.Start, s.Ranges = p.StateEpoch, p.LeaderEpoch, p.StartOffset, each(p.StateBatches, rangeOf)
			}
		}
	case *kmsg.DeleteShareGroupStateRequest:
		for _, t := range req.Topics {
			for _, p := range t.Partitions {
				add(req.GroupID, t.TopicID, p.Partition)
			}
		}
	case *kmsg.ReadShareGroupStateSummaryRequest:
		for _, t := range req.Topics {
			for _, p := range t.Partitions {
				add(req.GroupID, t.TopicID, p.Partition)
			}
		}
	}
	return calls
}

// responseTo gives each call a topic entry of its own.
func responseTo(req kmsg.Request, calls []Call, answers []Answer) kmsg.Response {
	resp := req.ResponseKind()
	for i, c := range calls {
		s, code, message := answers[i].State, kafkaerr.Code(answers[i].Err), kafkaerr.Message(answers[i].Err)
		switch resp := resp.(type) {
		case *kmsg.InitializeShareGroupStateResponse:
			resp.Topics = append(resp.Topics, kmsg.InitializeShareGroupStateResponseTopic{TopicID: c.Topic, Partitions: []kmsg.InitializeShareGroupStateResponseTopicPartition{
				{Partition: c.Partition, ErrorCode: code, ErrorMessage: message},
			}})
		case *kmsg.ReadShareGroupStateResponse:
			resp.Topics = append(resp.Topics, kmsg.ReadShareGroupStateResponseTopic{TopicID: c.Topic, Partitions: []kmsg.ReadShareGroupStateResponseTopicPartition{{
				Partition: c.Partition, ErrorCode: code, ErrorMessage: message, StateEpoch: s.StateEpoch, StartOffset: s.Start,
				StateBatches: each(s.Ranges, func(r delivery.Range) readBatch { return readBatch(wireRange(r)) }),
				UnknownTags:  readSinceTags(s.ReadSince),
			}}})
		case *kmsg.WriteShareGroupStateResponse:
			resp.Topics = append(resp.Topics, kmsg.WriteShareGroupStateResponseTopic{TopicID: c.Topic, Partitions: []kmsg.WriteShareGroupStateResponseTopicPartition{
				{Partition: c.Partition, ErrorCode: code, ErrorMessage: message},
			}})
		case *kmsg.DeleteShareGroupStateResponse:
			resp.Topics = append(resp.Topics, kmsg.DeleteShareGroupStateResponseTopic{TopicID: c.Topic, Partitions: []kmsg.DeleteShareGroupStateResponseTopicPartition{
				{Partition: c.Partition, ErrorCode: code, ErrorMessage: message},
			}})
		case *kmsg.ReadShareGroupStateSummaryResponse:
			resp.Topics = append(resp.Topics, kmsg.ReadShareGroupStateSummaryResponseTopic{TopicID: c.Topic, Partitions: []kmsg.ReadShareGroupStateSummaryResponseTopicPartition{{
				Partition: c.Partition, ErrorCode: code, ErrorMessage: message, StateEpoch: s.StateEpoch, LeaderEpoch: s.LeaderEpoch, StartOffset: s.Start,
				DeliveryCompleteCount: int32(min(answers[i].Finished, math.MaxInt32)),
			}}})
		}
	}
	return resp
}

// readSinceTag is far above the tags that Kafka assigns.
const readSinceTag = 10_000

func readSinceTags(since int64) (tags kmsg.Tags) {
	if since != 0 {
		tags.Set(readSinceTag, kbin.AppendInt64(nil, since))
	}
	return tags
}

func readSinceOf(tags kmsg.Tags) (since int64) {
	tags.Each(func(tag uint32, field []byte) {
		if tag == readSinceTag {
			since = (&kbin.Reader{Src: field}).Int64()
		}
	})
	return since
}
