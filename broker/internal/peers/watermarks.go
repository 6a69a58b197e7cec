package peers

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/replication"
	"sazava/replication/partition"
)

// Watermarks returns the high watermarks that a leader gives before ctx ends.
func (p *Dialer) Watermarks(ctx context.Context, local *replication.Manager, leader int32, partitions []metadata.TopicPartition) map[metadata.TopicPartition]int64 {
	if leader != p.Static.NodeID {
		return p.AskForWatermarks(ctx, leader, partitions)
	}
	found := make(map[metadata.TopicPartition]int64, len(partitions))
	for _, tp := range partitions {
		if replica, err := local.Partition(tp.Topic, tp.Partition); err == nil {
			if listed, err := replica.ListOffset(partition.OffsetQuery{Timestamp: partition.Latest, LeaderEpoch: partition.AnyEpoch}); err == nil {
				found[tp] = listed.Offset
			}
		}
	}
	return found
}

// AskForWatermarks is Watermarks over the network.
func (p *Dialer) AskForWatermarks(ctx context.Context, leader int32, partitions []metadata.TopicPartition) map[metadata.TopicPartition]int64 {
	byTopic := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for _, tp := range partitions {
		byTopic[tp.Topic] = append(byTopic[tp.Topic],
			kmsg.ListOffsetsRequestTopicPartition{Partition: tp.Partition, CurrentLeaderEpoch: partition.AnyEpoch, Timestamp: partition.Latest})
	}
	req := &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: -1}
	for topic, asked := range byTopic {
		req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: asked})
	}
	conn, err := p.Dial(ctx, leader)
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
		for _, listed := range topic.Partitions {
			if listed.ErrorCode == 0 {
				found[metadata.TopicPartition{Topic: topic.Topic, Partition: listed.Partition}] = listed.Offset
			}
		}
	}
	return found
}
