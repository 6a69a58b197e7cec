package api

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/streams"
	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) streamsGroupHeartbeat(ctx context.Context, call *protocol.Call, req *kmsg.StreamsGroupHeartbeatRequest) *kmsg.StreamsGroupHeartbeatResponse {
	resp, err := s.serveStreamsMember(ctx, call, req)
	if err != nil {
		resp = kmsg.NewPtrStreamsGroupHeartbeatResponse()
		resp.ErrorCode, resp.ErrorMessage, resp.Status = kafkaerr.Code(err), kafkaerr.Message(err), []kmsg.StreamsGroupHeartbeatResponseStatus{}
	}
	return resp
}

func (s *Server) serveStreamsMember(ctx context.Context, call *protocol.Call, req *kmsg.StreamsGroupHeartbeatRequest) (*kmsg.StreamsGroupHeartbeatResponse, error) {
	access := s.access(call)
	if err := access.check(acl.GroupRead, req.Group); err != nil {
		return nil, err
	}
	heartbeat, err := streams.ReadHeartbeat(s.groupClient(call), req, func(topic string) error { return access.check(acl.TopicDescribe, topic) })
	if err != nil {
		return nil, err
	}
	return s.Coordinator.StreamsGroupHeartbeat(ctx, heartbeat, func(ctx context.Context, topics []kmsg.CreateTopicsRequestTopic) error {
		return s.createInternalTopics(ctx, call, topics)
	})
}

// createInternalTopics acts as if the member had sent CreateTopics, and returns the first failure.
func (s *Server) createInternalTopics(ctx context.Context, call *protocol.Call, topics []kmsg.CreateTopicsRequestTopic) error {
	req := &kmsg.CreateTopicsRequest{Topics: topics}
	resp := s.createTopics(ctx, call, req)
	auditCreatedTopics(s.auditor(call), req, resp)
	for _, topic := range resp.Topics {
		// The threads of an application join together, and each may find the topics missing.
		if topic.ErrorCode != 0 && topic.ErrorCode != kerr.TopicAlreadyExists.Code {
			return fmt.Errorf("%s: %s", topic.Topic, textOf(topic.ErrorMessage))
		}
	}
	return nil
}
