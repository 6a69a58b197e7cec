package broker

import (
	"context"

	"sazava/replication/partition"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

// watermarks returns the high watermarks that a leader gives before ctx ends.
func (b *Broker) watermarks(ctx context.Context, leader int32, partitions []metadata.TopicPartition) map[metadata.TopicPartition]int64 {
	if leader != b.static.NodeID {
		return b.askForWatermarks(ctx, leader, partitions)
	}
	found := make(map[metadata.TopicPartition]int64, len(partitions))
	for _, tp := range partitions {
		if replica, err := b.replicas.Partition(tp.Topic, tp.Partition); err == nil {
			if listed, err := replica.ListOffset(partition.OffsetQuery{Timestamp: partition.Latest, LeaderEpoch: partition.AnyEpoch}); err == nil {
				found[tp] = listed.Offset
			}
		}
	}
	return found
}

func (b *Broker) askForWatermarks(ctx context.Context, leader int32, partitions []metadata.TopicPartition) map[metadata.TopicPartition]int64 {
	byTopic := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for _, tp := range partitions {
		byTopic[tp.Topic] = append(byTopic[tp.Topic],
			kmsg.ListOffsetsRequestTopicPartition{Partition: tp.Partition, CurrentLeaderEpoch: partition.AnyEpoch, Timestamp: partition.Latest})
	}
	req := &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: consumerReplicaID}
	for topic, asked := range byTopic {
		req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: asked})
	}
	conn, err := peers{b}.Dial(ctx, leader)
	if err != nil {
		return nil
	}
	defer conn.Close()
	resp, err := req.RequestWith(ctx, conn)
	if err != nil {
		return nil
	}
	found := make(map[metadata.TopicPartition]int64, len(partitions))
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode == 0 {
				found[metadata.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = p.Offset
			}
		}
	}
	return found
}
