package broker

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/protocol"
)

const (
	preferredElection = 0
	uncleanElection   = 1
)

func (b *Broker) electLeaders(ctx context.Context, _ *protocol.Call, req *kmsg.ElectLeadersRequest) *kmsg.ElectLeadersResponse {
	ctx, cancel := withinAdminTimeout(ctx, req.TimeoutMillis)
	defer cancel()
	resp := kmsg.NewPtrElectLeadersResponse()
	var partitions []metadata.TopicPartition
	for _, topic := range req.Topics {
		for _, index := range topic.Partitions {
			partitions = append(partitions, metadata.TopicPartition{Topic: topic.Topic, Partition: index})
		}
	}
	all := req.Topics == nil
	if all {
		for topic := range b.image().Topics() {
			for index := range topic.Partitions {
				partitions = append(partitions, metadata.TopicPartition{Topic: topic.Name, Partition: int32(index)})
			}
		}
	}
	var errs []error
	switch req.ElectionType {
	case preferredElection, uncleanElection:
		errs = b.controller.ElectLeaders(ctx, partitions, req.ElectionType == uncleanElection)
	default:
		err := kafkaerr.New(kerr.InvalidRequest, "there is no election of type %d", req.ElectionType)
		resp.ErrorCode, errs = kafkaerr.Code(err), slices.Repeat([]error{err}, len(partitions))
	}
	for i, err := range errs {
		if i == 0 || partitions[i].Topic != partitions[i-1].Topic {
			resp.Topics = append(resp.Topics, kmsg.ElectLeadersResponseTopic{Topic: partitions[i].Topic})
		}
		if topic := &resp.Topics[len(resp.Topics)-1]; !all || !errors.Is(err, kerr.ElectionNotNeeded) {
			topic.Partitions = append(topic.Partitions, kmsg.ElectLeadersResponseTopicPartition{
				Partition: partitions[i].Partition, ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err),
			})
		}
	}
	return resp
}
