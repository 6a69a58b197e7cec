package api

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) deleteTopics(ctx context.Context, call *protocol.Call, req *kmsg.DeleteTopicsRequest) *kmsg.DeleteTopicsResponse {
	ctx, cancel := withinAdminTimeout(ctx, req.TimeoutMillis)
	defer cancel()
	resp := kmsg.NewPtrDeleteTopicsResponse()
	answer := func(topic kmsg.DeleteTopicsRequestTopic, err error) {
		resp.Topics = append(resp.Topics, kmsg.DeleteTopicsResponseTopic{
			Topic: topic.Topic, TopicID: topic.TopicID, ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err),
		})
	}
	topics := req.Topics
	for _, name := range req.TopicNames {
		topics = append(topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	single, repeated := splitRepeats(topics, deletionRef)
	var allowed []kmsg.DeleteTopicsRequestTopic
	var refs []metadata.TopicRef
	access, image := s.access(call), s.image()
	restricted := !access.hasOnCluster(acl.ClusterDelete)
	var stale error
	if restricted {
		image, stale = s.Controller.Current(ctx)
	}
	for _, topic := range single {
		err := cmp.Or(s.checkDeletion(topic, req.Version), stale)
		if err == nil && restricted {
			err = checkRightToDelete(access, image, &topic)
		}
		if err != nil {
			answer(topic, err)
		} else {
			allowed, refs = append(allowed, topic), append(refs, deletionRef(topic))
		}
	}
	if len(refs) > 0 {
		for i, result := range s.Controller.DeleteTopics(ctx, refs) {
			if result.Topic != nil {
				allowed[i].Topic, allowed[i].TopicID = &result.Topic.Name, result.Topic.ID
				s.Replicas.AwaitLogsWhileMoving(ctx, result.Topic.Name)
			}
			answer(allowed[i], result.Err)
		}
	}
	for _, topic := range repeated {
		answer(topic, errRepeatedTopic)
	}
	return resp
}

// checkRightToDelete tells a topic's name, and whether it exists, only to one who may describe it.
func checkRightToDelete(access access, image *metadata.Image, topic *kmsg.DeleteTopicsRequestTopic) error {
	if topic.Topic != nil {
		if err := access.check(acl.TopicDescribe, *topic.Topic); err != nil {
			return err
		}
		if image.Topic(*topic.Topic) == nil {
			return kafkaerr.New(kerr.UnknownTopicOrPartition, "topic %.249q does not exist", *topic.Topic)
		}
		return access.check(acl.TopicDelete, *topic.Topic)
	}
	found := image.TopicByID(topic.TopicID)
	if found == nil {
		return kerr.UnknownTopicID
	}
	if err := access.check(acl.TopicDescribe, found.Name); err != nil {
		return err
	}
	err := access.check(acl.TopicDelete, found.Name)
	if err != nil {
		topic.Topic = &found.Name
	}
	return err
}

func deletionRef(topic kmsg.DeleteTopicsRequestTopic) metadata.TopicRef {
	ref := metadata.TopicRef{ID: topic.TopicID}
	if topic.Topic != nil {
		ref.Name = *topic.Topic
	}
	return ref
}

func (s *Server) checkDeletion(topic kmsg.DeleteTopicsRequestTopic, version int16) error {
	if !s.Settings().DeleteTopicEnable {
		code := kerr.TopicDeletionDisabled
		if version < 3 { // older clients do not know that code
			code = kerr.InvalidRequest
		}
		return kafkaerr.New(code, "delete.topic.enable is off")
	}
	if hasID := topic.TopicID != [16]byte{}; hasID == (topic.Topic != nil) {
		return kafkaerr.New(kerr.InvalidRequest, "give either the topic's name or its id")
	}
	return nil
}
