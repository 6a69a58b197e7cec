package share

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/internal/wake"
	"sazava/protocol/peer"
	"sazava/replication/partition"
)

// A letterBatch is dead letters on their way to another broker.
type letterBatch struct {
	topic     metadata.TopicID
	partition int32
	records   []byte
}

// produce writes one batch with acks=all, wherever its partition is led.
func (s *Server) produce(ctx context.Context, topic *metadata.Topic, index int32, records []byte) error {
	switch leader := topic.Partitions[index].Leader; leader {
	case metadata.NoLeader:
		return kerr.LeaderNotAvailable
	case s.options.NodeID:
		return s.produceHere(ctx, topic, index, records)
	default:
		select {
		case result := <-s.letters.Ask(ctx, leader, letterBatch{topic.ID, index, records}):
			return cmp.Or(result.Err, result.Answer)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Server) produceHere(ctx context.Context, topic *metadata.Topic, index int32, records []byte) error {
	replica, err := s.options.Replica(topic.Name, index)
	if err != nil {
		return err
	}
	receipt, err := replica.Append(partition.Write{Records: records, AcksAll: true, TopicID: topic.ID, LeaderEpoch: partition.AnyEpoch, Now: time.Now()})
	if err != nil {
		return err
	}
	changed := wake.NewSignal()
	defer replica.Forget(changed)
	for {
		if done, err := replica.Settled(receipt, changed); done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// produceLetters sends a request for each batch, since two may be for one partition.
func produceLetters(ctx context.Context, conn peer.Conn, batches []letterBatch) ([]error, error) {
	errs := make([]error, len(batches))
	for i, b := range batches {
		req := &kmsg.ProduceRequest{Version: 13, Acks: -1, TimeoutMillis: int32(letterTimeout.Milliseconds()), Topics: []kmsg.ProduceRequestTopic{
			{TopicID: b.topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: b.partition, Records: b.records}}},
		}}
		resp, err := req.RequestWith(ctx, conn)
		if err != nil {
			return nil, err
		}
		if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return nil, fmt.Errorf("the reply to a Produce for one partition has %d topics", len(resp.Topics))
		}
		errs[i] = kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
	}
	return errs, nil
}
