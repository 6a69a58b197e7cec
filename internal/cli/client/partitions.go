package client

import (
	"context"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// SetOf is the partitions as kadm takes them.
func SetOf(partitions []Partition) (set kadm.TopicsSet) {
	for _, p := range partitions {
		set.Add(p.Topic, p.Index)
	}
	return set
}

func byTopic(partitions []Partition) map[string][]int32 {
	indexes := map[string][]int32{}
	for _, p := range partitions {
		indexes[p.Topic] = append(indexes[p.Topic], p.Index)
	}
	return indexes
}

// A Trimmed partition has a new first offset, or an error.
type Trimmed struct {
	Start int64
	Err   error
}

// Trim deletes the records before each offset, or with Latest all. It has an answer for each partition.
func (c *Client) Trim(ctx context.Context, before map[Partition]int64) map[Partition]Trimmed {
	trimmed := map[Partition]Trimmed{}
	req := kmsg.NewPtrDeleteRecordsRequest()
	for topic, indexes := range byTopic(SortedPartitions(before)) {
		asked := kmsg.DeleteRecordsRequestTopic{Topic: topic}
		for _, index := range indexes {
			asked.Partitions = append(asked.Partitions, kmsg.DeleteRecordsRequestTopicPartition{Partition: index, Offset: before[Partition{topic, index}]})
		}
		req.Topics = append(req.Topics, asked)
	}
	failure := errors.New("no broker answered for the partition")
	for _, shard := range c.RequestSharded(ctx, req) {
		resp, ok := shard.Resp.(*kmsg.DeleteRecordsResponse)
		if shard.Err != nil || !ok {
			failure = Explained(shard.Err, "")
			continue
		}
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				trimmed[Partition{topic.Topic, p.Partition}] = Trimmed{p.LowWatermark, Refused(p.ErrorCode, nil)}
			}
		}
	}
	for p := range before {
		if _, answered := trimmed[p]; !answered {
			trimmed[p] = Trimmed{Err: failure}
		}
	}
	return trimmed
}

// An Election says what became of the partitions that were asked for.
type Election struct {
	Elected, NotNeeded []Partition
	Failed             map[Partition]error
}

// Elect makes each preferred replica the leader, or if unclean gives a leader to those with none. Nil means all partitions.
func (c *Client) Elect(ctx context.Context, unclean bool, partitions []Partition) (Election, error) {
	req := kmsg.NewPtrElectLeadersRequest()
	if unclean {
		req.ElectionType = 1
	}
	if partitions != nil {
		req.Topics = []kmsg.ElectLeadersRequestTopic{}
	}
	for topic, indexes := range byTopic(partitions) {
		req.Topics = append(req.Topics, kmsg.ElectLeadersRequestTopic{Topic: topic, Partitions: indexes})
	}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return Election{}, err
	}
	results := map[Partition]error{}
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			results[Partition{topic.Topic, p.Partition}] = Refused(p.ErrorCode, p.ErrorMessage)
		}
	}
	election := Election{Failed: map[Partition]error{}}
	for _, p := range SortedPartitions(results) {
		switch err := results[p]; {
		case err == nil:
			election.Elected = append(election.Elected, p)
		case errors.Is(err, kerr.ElectionNotNeeded):
			election.NotNeeded = append(election.NotNeeded, p)
		default:
			election.Failed[p] = err
		}
	}
	return election, Refused(resp.ErrorCode, nil)
}

// Reassign gives partitions new replicas, or with nil ones cancels their moves. It returns the partitions that were refused.
func (c *Client) Reassign(ctx context.Context, targets map[Partition][]int32, mayResize bool) (map[Partition]error, error) {
	req := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	req.AllowReplicationFactorChange = mayResize
	for topic, indexes := range byTopic(SortedPartitions(targets)) {
		asked := kmsg.AlterPartitionAssignmentsRequestTopic{Topic: topic}
		for _, index := range indexes {
			asked.Partitions = append(asked.Partitions, kmsg.AlterPartitionAssignmentsRequestTopicPartition{Partition: index, Replicas: targets[Partition{topic, index}]})
		}
		req.Topics = append(req.Topics, asked)
	}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	refused := map[Partition]error{}
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			if err := Refused(p.ErrorCode, p.ErrorMessage); err != nil {
				refused[Partition{topic.Topic, p.Partition}] = err
			}
		}
	}
	return refused, Refused(resp.ErrorCode, resp.ErrorMessage)
}

// JoinPartitions writes them as topic-index.
func JoinPartitions(partitions []Partition, separator string) string {
	names := make([]string, len(partitions))
	for i, p := range partitions {
		names[i] = p.String()
	}
	return strings.Join(names, separator)
}
