package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) createPartitions(ctx context.Context, call *protocol.Call, req *kmsg.CreatePartitionsRequest) *kmsg.CreatePartitionsResponse {
	ctx, cancel := withinAdminTimeout(ctx, req.TimeoutMillis)
	defer cancel()
	resp := kmsg.NewPtrCreatePartitionsResponse()
	answer := func(topic string, err error) {
		resp.Topics = append(resp.Topics, kmsg.CreatePartitionsResponseTopic{Topic: topic, ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)})
	}
	single, repeated := splitRepeats(req.Topics, func(t kmsg.CreatePartitionsRequestTopic) string { return t.Topic })
	single = slices.DeleteFunc(single, func(topic kmsg.CreatePartitionsRequestTopic) bool {
		err := s.access(call).check(acl.TopicAlter, topic.Topic)
		if err != nil {
			answer(topic.Topic, err)
		}
		return err != nil
	})
	specs := make([]metadata.NewPartitions, len(single))
	for i, topic := range single {
		specs[i] = metadata.NewPartitions{Topic: topic.Topic, Count: topic.Count}
		if topic.Assignment != nil {
			specs[i].Assignment = make([][]int32, len(topic.Assignment))
		}
		for j, assigned := range topic.Assignment {
			specs[i].Assignment[j] = assigned.Replicas
		}
	}
	errs := s.Controller.CreatePartitions(ctx, specs, req.ValidateOnly)
	ctx, cancel = context.WithTimeout(ctx, logsTimeout)
	defer cancel()
	for i, err := range errs {
		if err == nil && !req.ValidateOnly {
			err = s.Replicas.AwaitLogs(ctx, specs[i].Topic)
		}
		answer(specs[i].Topic, err)
	}
	for _, topic := range repeated {
		answer(topic.Topic, errRepeatedTopic)
	}
	return resp
}
