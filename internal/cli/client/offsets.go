package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The times that ListOffsets gives a meaning.
const (
	Latest        int64 = -1
	Earliest      int64 = -2
	EarliestLocal int64 = -4
	LatestTiered  int64 = -5
)

// Offsets finds the first offset at or after a time, in milliseconds; -1 if there is none.
// It returns those that it found beside the error for the others.
func (c *Client) Offsets(ctx context.Context, time int64, partitions []Partition) (map[Partition]int64, error) {
	byTopic := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for _, p := range partitions {
		byTopic[p.Topic] = append(byTopic[p.Topic], kmsg.ListOffsetsRequestTopicPartition{Partition: p.Index, CurrentLeaderEpoch: -1, Timestamp: time})
	}
	offsets := map[Partition]int64{}
	if len(partitions) == 0 {
		return offsets, nil
	}
	req := kmsg.NewPtrListOffsetsRequest()
	for topic, asked := range byTopic {
		req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: asked})
	}
	var failures error
	for _, shard := range c.RequestSharded(ctx, req) {
		resp, ok := shard.Resp.(*kmsg.ListOffsetsResponse)
		if shard.Err != nil || !ok {
			failures = errors.Join(failures, shard.Err)
			continue
		}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				name := Partition{t.Topic, p.Partition}
				if err := Refused(p.ErrorCode, nil); err != nil {
					failures = errors.Join(failures, fmt.Errorf("%v: %w", name, err))
				} else {
					offsets[name] = p.Offset
				}
			}
		}
	}
	return offsets, failures
}
