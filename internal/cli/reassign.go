package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
	"sazava/internal/extension"
)

// movesPerRequest keeps a large plan within the limits of a request.
const movesPerRequest = 2000

// reassign cancels the move of a partition whose replicas are nil. A pace, unless nil, leaves it to the controller when each begins.
func (s *session) reassign(ctx context.Context, targets map[client.Partition][]int32, pace *extension.Pace) (err error) {
	for some := range slices.Chunk(client.SortedPartitions(targets), movesPerRequest) {
		req := kmsg.NewPtrAlterPartitionAssignmentsRequest()
		if pace != nil {
			extension.Set(&req.UnknownTags, *pace)
		}
		for i, p := range some {
			if i == 0 || p.Topic != some[i-1].Topic {
				req.Topics = append(req.Topics, kmsg.AlterPartitionAssignmentsRequestTopic{Topic: p.Topic})
			}
			topic := &req.Topics[len(req.Topics)-1]
			topic.Partitions = append(topic.Partitions, kmsg.AlterPartitionAssignmentsRequestTopicPartition{Partition: p.Index, Replicas: targets[p]})
		}
		err = cmp.Or(err, s.alterAssignments(ctx, req))
	}
	return err
}

func (s *session) alterAssignments(ctx context.Context, req *kmsg.AlterPartitionAssignmentsRequest) error {
	ctx, cancel := s.limit(ctx)
	defer cancel()
	resp, err := req.RequestWith(ctx, s)
	if err != nil {
		return err
	}
	err = client.Refused(resp.ErrorCode, resp.ErrorMessage)
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			refusal := client.Refused(p.ErrorCode, p.ErrorMessage)
			if refusal != nil && !errors.Is(refusal, kerr.NoReassignmentInProgress) && !errors.Is(refusal, kerr.UnknownTopicOrPartition) {
				err = cmp.Or(err, fmt.Errorf("%s-%d: %w", topic.Topic, p.Partition, refusal))
			}
		}
	}
	return err
}
