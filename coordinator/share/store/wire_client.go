package store

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/share/delivery"
	"sazava/internal/kafkaerr"
	"sazava/protocol/peer"
)

// exchange sends one request for each API and group among the calls.
func exchange(ctx context.Context, conn peer.Conn, calls []Call) ([]Answer, error) {
	answers, sent := make([]Answer, len(calls)), make([]bool, len(calls))
	for first := range calls {
		if sent[first] {
			continue
		}
		var alike []Call
		var positions []int
		for i := first; i < len(calls); i++ {
			if calls[i].API == calls[first].API && calls[i].Group == calls[first].Group {
				alike, positions, sent[i] = append(alike, calls[i]), append(positions, i), true
			}
		}
		resp, err := conn.Request(ctx, requestOf(alike))
		if err != nil {
			return nil, err
		}
		got := answersOf(resp)
		if len(got) != len(alike) {
			return nil, fmt.Errorf("%d answers to %d calls of %s", len(got), len(alike), alike[0].API.Name())
		}
		for i, answer := range got {
			answers[positions[i]] = answer
		}
	}
	return answers, nil
}

// requestOf gives each call a topic entry of its own, so that the answers come in the calls' order.
func requestOf(calls []Call) kmsg.Request {
	switch group := calls[0].Group; calls[0].API {
	case kmsg.InitializeShareGroupState:
		return &kmsg.InitializeShareGroupStateRequest{GroupID: group, Topics: each(calls, func(c Call) kmsg.InitializeShareGroupStateRequestTopic {
			return kmsg.InitializeShareGroupStateRequestTopic{TopicID: c.Topic, Partitions: []kmsg.InitializeShareGroupStateRequestTopicPartition{
				{Partition: c.Partition, StateEpoch: c.State.StateEpoch, StartOffset: c.State.Start},
			}}
		})}
	case kmsg.ReadShareGroupState:
		return &kmsg.ReadShareGroupStateRequest{GroupID: group, Topics: each(calls, func(c Call) kmsg.ReadShareGroupStateRequestTopic {
			return kmsg.ReadShareGroupStateRequestTopic{TopicID: c.Topic, Partitions: []kmsg.ReadShareGroupStateRequestTopicPartition{
				{Partition: c.Partition, LeaderEpoch: c.State.LeaderEpoch},
			}}
		})}
	case kmsg.WriteShareGroupState:
		return &kmsg.WriteShareGroupStateRequest{GroupID: group, Topics: each(calls, func(c Call) kmsg.WriteShareGroupStateRequestTopic {
			return kmsg.WriteShareGroupStateRequestTopic{TopicID: c.Topic, Partitions: []kmsg.WriteShareGroupStateRequestTopicPartition{{
				Partition: c.Partition, StateEpoch: c.State.StateEpoch, LeaderEpoch: c.State.LeaderEpoch, StartOffset: c.State.Start,
				StateBatches: each(c.State.Ranges, wireRange),
			}}}
		})}
	case kmsg.DeleteShareGroupState:
		return &kmsg.DeleteShareGroupStateRequest{GroupID: group, Topics: each(calls, func(c Call) kmsg.DeleteShareGroupStateRequestTopic {
			return kmsg.DeleteShareGroupStateRequestTopic{TopicID: c.Topic, Partitions: []kmsg.DeleteShareGroupStateRequestTopicPartition{{Partition: c.Partition}}}
		})}
	default:
		return &kmsg.ReadShareGroupStateSummaryRequest{Version: 1, GroupID: group, Topics: each(calls, func(c Call) kmsg.ReadShareGroupStateSummaryRequestTopic {
			return kmsg.ReadShareGroupStateSummaryRequestTopic{TopicID: c.Topic, Partitions: []kmsg.ReadShareGroupStateSummaryRequestTopicPartition{
				{Partition: c.Partition, LeaderEpoch: -1},
			}}
		})}
	}
}

func answersOf(resp kmsg.Response) (answers []Answer) {
	add := func(code int16, message *string) *Answer {
		answers = append(answers, Answer{Err: errorOf(code, message)})
		return &answers[len(answers)-1]
	}
	switch resp := resp.(type) {
	case *kmsg.InitializeShareGroupStateResponse:
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				add(p.ErrorCode, p.ErrorMessage)
			}
		}
	case *kmsg.ReadShareGroupStateResponse:
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				s := &add(p.ErrorCode, p.ErrorMessage).State
				s.StateEpoch, s.Start, s.ReadSince = p.StateEpoch, p.StartOffset, readSinceOf(p.UnknownTags)
				s.Ranges = each(p.StateBatches, func(b readBatch) delivery.Range { return rangeOf(stateBatch(b)) })
			}
		}
	case *kmsg.WriteShareGroupStateResponse:
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				add(p.ErrorCode, p.ErrorMessage)
			}
		}
	case *kmsg.DeleteShareGroupStateResponse:
		for _, t := range resp.Topics {
			answers = append(answers, each(t.Partitions, func(p kmsg.DeleteShareGroupStateResponseTopicPartition) Answer {
				return Answer{Err: errorOf(p.ErrorCode, p.ErrorMessage)}
			})...)
		}
	case *kmsg.ReadShareGroupStateSummaryResponse:
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				a := add(p.ErrorCode, p.ErrorMessage)
				a.State.StateEpoch, a.State.LeaderEpoch, a.State.Start, a.Finished = p.StateEpoch, p.LeaderEpoch, p.StartOffset, int64(p.DeliveryCompleteCount)
			}
		}
	}
	return answers
}

func errorOf(code int16, message *string) error {
	if code == 0 || message == nil {
		return kerr.ErrorForCode(code)
	}
	return kafkaerr.New(kerr.TypedErrorForCode(code), "%s", *message)
}

type (
	stateBatch = kmsg.WriteShareGroupStateRequestTopicPartitionStateBatch
	readBatch  = kmsg.ReadShareGroupStateResponseTopicPartitionStateBatch
)

func wireRange(r delivery.Range) stateBatch {
	return stateBatch{FirstOffset: r.First, LastOffset: r.Last, DeliveryState: int8(r.State), DeliveryCount: r.Count}
}

func rangeOf(b stateBatch) delivery.Range {
	return delivery.Range{First: b.FirstOffset, Last: b.LastOffset, State: delivery.State(b.DeliveryState), Count: b.DeliveryCount}
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
