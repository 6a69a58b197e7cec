package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/protocol"
)

func (b *Broker) deleteTopics(ctx context.Context, _ *protocol.Call, req *kmsg.DeleteTopicsRequest) *kmsg.DeleteTopicsResponse {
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
	for _, topic := range single {
		if err := b.checkDeletion(topic, req.Version); err != nil {
			answer(topic, err)
		} else {
			allowed, refs = append(allowed, topic), append(refs, deletionRef(topic))
		}
	}
	if len(refs) > 0 {
		for i, result := range b.controller.DeleteTopics(ctx, refs) {
			if result.Topic != nil {
				allowed[i].Topic, allowed[i].TopicID = &result.Topic.Name, result.Topic.ID
			}
			answer(allowed[i], result.Err)
		}
	}
	for _, topic := range repeated {
		answer(topic, errRepeatedTopic)
	}
	return resp
}

func deletionRef(topic kmsg.DeleteTopicsRequestTopic) metadata.TopicRef {
	ref := metadata.TopicRef{ID: topic.TopicID}
	if topic.Topic != nil {
		ref.Name = *topic.Topic
	}
	return ref
}

func (b *Broker) checkDeletion(topic kmsg.DeleteTopicsRequestTopic, version int16) error {
	if !b.settings().DeleteTopicEnable {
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
