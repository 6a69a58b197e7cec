package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) describeTopicPartitions(ctx context.Context, call *protocol.Call, req *kmsg.DescribeTopicPartitionsRequest) *kmsg.DescribeTopicPartitionsResponse {
	resp := kmsg.NewPtrDescribeTopicPartitionsResponse()
	access := s.access(call)
	names := s.topicsToDescribe(access, req)
	cursor := cmp.Or(req.Cursor, new(kmsg.DescribeTopicPartitionsRequestCursor))
	start, found := slices.BinarySearch(names, cursor.Topic)
	if cursor.Partition < 0 || req.Cursor != nil && len(req.Topics) > 0 && !found {
		for _, topic := range req.Topics {
			resp.Topics = append(resp.Topics, undescribedTopic(topic.Topic, kerr.InvalidRequest))
		}
		return resp
	}
	image, err := s.Controller.Lookup(ctx, names)
	var missing error = kerr.UnknownTopicOrPartition
	if err != nil {
		missing = kerr.LeaderNotAvailable
	}
	view := metadataView{access: access, image: image, listener: call.Listener, version: kmsg.NewPtrMetadataRequest().MaxVersion()}
	room := max(min(req.ResponsePartitionLimit, s.Settings().MaxRequestPartitionSizeLimit), 1)
	for _, name := range names[start:] {
		if room == 0 {
			resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name}
			break
		}
		if err := access.check(acl.TopicDescribe, name); err != nil {
			resp.Topics = append(resp.Topics, undescribedTopic(name, err))
			continue
		}
		topic := image.Topic(name)
		if topic == nil {
			if len(req.Topics) > 0 {
				out := undescribedTopic(name, cmp.Or(metadata.ValidateTopicName(name), missing))
				out.AuthorizedOperations = access.operations(true, kmsg.ACLResourceTypeTopic, name)
				resp.Topics = append(resp.Topics, out)
			}
			continue
		}
		from, count := int32(0), int32(len(topic.Partitions))
		if name == cursor.Topic {
			from = min(cursor.Partition, count)
		}
		to := from + min(room, count-from)
		resp.Topics = append(resp.Topics, view.describedTopic(topic, from, to))
		if room -= to - from; to < count {
			resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name, Partition: to}
			break
		}
	}
	return resp
}

// topicsToDescribe returns each name once, in order. No names mean all that the caller may see.
func (s *Server) topicsToDescribe(access access, req *kmsg.DescribeTopicPartitionsRequest) []string {
	var names []string
	for _, topic := range req.Topics {
		names = append(names, topic.Topic)
	}
	if len(names) == 0 {
		for topic := range s.image().Topics() {
			if access.has(acl.TopicDescribe, topic.Name) {
				names = append(names, topic.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func undescribedTopic(name string, err error) kmsg.DescribeTopicPartitionsResponseTopic {
	out := kmsg.NewDescribeTopicPartitionsResponseTopic()
	out.Topic, out.ErrorCode = &name, kafkaerr.Code(err)
	out.IsInternal = metadata.IsInternal(name) && out.ErrorCode != kerr.TopicAuthorizationFailed.Code
	return out
}

func (v metadataView) describedTopic(topic *metadata.Topic, from, to int32) kmsg.DescribeTopicPartitionsResponseTopic {
	out := kmsg.DescribeTopicPartitionsResponseTopic{
		Topic: &topic.Name, TopicID: topic.ID, IsInternal: metadata.IsInternal(topic.Name),
		AuthorizedOperations: v.access.operations(true, kmsg.ACLResourceTypeTopic, topic.Name),
	}
	for index := from; index < to; index++ {
		p := topic.Partitions[index]
		seen := v.partition(index, p)
		out.Partitions = append(out.Partitions, kmsg.DescribeTopicPartitionsResponseTopicPartition{
			Partition: index, LeaderID: seen.Leader, LeaderEpoch: p.LeaderEpoch,
			Replicas: p.Replicas, ISR: p.ISR, OfflineReplicas: seen.OfflineReplicas,
			// Null would tell the tools that the broker does not track these.
			EligibleLeaderReplicas: append([]int32{}, p.ELR...), LastKnownELR: append([]int32{}, p.LastKnown...),
		})
	}
	return out
}
