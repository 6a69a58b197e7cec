package console

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

// brokerPatience bounds a question to several brokers, so that one that hangs leaves the others' answers to show.
const brokerPatience = 3 * time.Second

// unknown stands for a figure that no broker gave.
const unknown = -1

// A mark is a place in every log.
type mark struct {
	timestamp     int64
	readCommitted int8
}

func logStart() mark      { return mark{timestamp: -2} }
func highWatermark() mark { return mark{timestamp: -1} }
func localStart() mark    { return mark{timestamp: -4} }
func lastCopied() mark    { return mark{timestamp: -5} }
func lastStable() mark    { return mark{timestamp: -1, readCommitted: 1} }

type offsets map[metadata.TopicPartition]int64

func (o offsets) of(p kadm.PartitionDetail) int64 {
	if offset, ok := o[metadata.TopicPartition{Topic: p.Topic, Partition: p.Partition}]; ok {
		return offset
	}
	return unknown
}

// offsets leaves out the partitions whose leader does not answer.
func (s *session) offsets(ctx context.Context, partitions []kadm.PartitionDetail, at mark) offsets {
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	byTopic := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for _, p := range partitions {
		if p.Leader != metadata.NoLeader {
			byTopic[p.Topic] = append(byTopic[p.Topic],
				kmsg.ListOffsetsRequestTopicPartition{Partition: p.Partition, CurrentLeaderEpoch: -1, Timestamp: at.timestamp})
		}
	}
	found := offsets{}
	if len(byTopic) == 0 {
		return found
	}
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = at.readCommitted
	for topic, asked := range byTopic {
		req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: asked})
	}
	for _, shard := range s.client.RequestSharded(ctx, req) {
		resp, ok := shard.Resp.(*kmsg.ListOffsetsResponse)
		if !ok || shard.Err != nil {
			continue
		}
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode == 0 {
					found[metadata.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = p.Offset
				}
			}
		}
	}
	return found
}

func (s *session) describeTopic(ctx context.Context, name string) (kadm.TopicDetail, error) {
	if name == "" {
		return kadm.TopicDetail{}, refuse(http.StatusBadRequest, "no topic is named")
	}
	cluster, err := s.admin.Metadata(ctx, name)
	if err == nil {
		err = cluster.Topics[name].Err
	}
	if err != nil {
		return kadm.TopicDetail{}, fmt.Errorf("topic %q: %w", name, err)
	}
	return cluster.Topics[name], nil
}
