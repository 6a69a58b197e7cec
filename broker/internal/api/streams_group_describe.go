package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

// descriptionNotStored is the status of a topology's description, which Kafka keeps only with a plugin (KIP-1331).
const descriptionNotStored = 1

func (s *Server) streamsGroupDescribe(ctx context.Context, call *protocol.Call, req *kmsg.StreamsGroupDescribeRequest) *kmsg.StreamsGroupDescribeResponse {
	resp := kmsg.NewPtrStreamsGroupDescribeResponse()
	access := s.access(call)
	for _, id := range distinctGroups(req.Groups) {
		group, err := s.describeStreamsGroup(ctx, access, id)
		group.Group, group.ErrorCode, group.ErrorMessage = id, kafkaerr.Code(err), kafkaerr.Message(err)
		group.AuthorizedOperations = access.operations(req.IncludeAuthorizedOperations && err == nil, kmsg.ACLResourceTypeGroup, id)
		if req.IncludeTopologyDescription && err == nil {
			group.TopologyDescriptionStatus = descriptionNotStored
		}
		resp.Groups = append(resp.Groups, group)
	}
	return resp
}

// describeStreamsGroup shows nothing of a group whose topology has a topic which the caller may not see.
func (s *Server) describeStreamsGroup(ctx context.Context, access access, id string) (none kmsg.StreamsGroupDescribeResponseGroup, err error) {
	if err := access.check(acl.GroupDescribe, id); err != nil {
		return none, err
	}
	group, err := s.Coordinator.DescribeStreamsGroup(ctx, id)
	if err != nil {
		return none, err
	}
	for _, subtopology := range group.Topology.Subtopologies {
		topics := slices.Concat(subtopology.SourceTopics, subtopology.RepartitionSinkTopics)
		for _, internal := range slices.Concat(subtopology.RepartitionSourceTopics, subtopology.StateChangelogTopics) {
			topics = append(topics, internal.Topic)
		}
		for _, topic := range topics {
			if err := access.check(acl.TopicDescribe, topic); err != nil {
				return none, err
			}
		}
	}
	return group, nil
}
