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

func (s *Server) createTopics(ctx context.Context, call *protocol.Call, req *kmsg.CreateTopicsRequest) *kmsg.CreateTopicsResponse {
	ctx, cancel := withinAdminTimeout(ctx, req.TimeoutMillis)
	defer cancel()
	resp := kmsg.NewPtrCreateTopicsResponse()
	single, repeated := splitRepeats(req.Topics, func(t kmsg.CreateTopicsRequestTopic) string { return t.Topic })
	resp.Topics = make([]kmsg.CreateTopicsResponseTopic, len(single))
	var specs []metadata.NewTopic
	var positions []int
	access := s.access(call)
	for i, topic := range single {
		spec, err := parseNewTopic(topic)
		if err := cmp.Or(access.checkCreation(topic.Topic), err); err != nil {
			resp.Topics[i] = refusedTopic(topic.Topic, err)
		} else {
			specs, positions = append(specs, spec), append(positions, i)
		}
	}
	results := s.Controller.CreateTopics(ctx, specs, req.ValidateOnly)
	ctx, cancel = context.WithTimeout(ctx, logsTimeout)
	defer cancel()
	for i, result := range results {
		if result.Err == nil && !req.ValidateOnly {
			result.Err = s.Replicas.AwaitLogs(ctx, specs[i].Name)
		}
		if result.Err != nil {
			resp.Topics[positions[i]] = refusedTopic(specs[i].Name, result.Err)
		} else {
			resp.Topics[positions[i]] = s.createdTopic(access, result.Topic)
		}
	}
	for _, topic := range repeated {
		resp.Topics = append(resp.Topics, refusedTopic(topic.Topic, errRepeatedTopic))
	}
	return resp
}

func (a access) checkCreation(topic string) error {
	if a.hasOnCluster(acl.ClusterCreate) {
		return nil
	}
	return a.check(acl.TopicCreate, topic)
}

func parseNewTopic(topic kmsg.CreateTopicsRequestTopic) (metadata.NewTopic, error) {
	spec := metadata.NewTopic{
		Name: topic.Topic, Partitions: topic.NumPartitions, ReplicationFactor: topic.ReplicationFactor,
		Assignment: make([][]int32, len(topic.ReplicaAssignment)), Configs: map[string]string{},
	}
	for _, config := range topic.Configs {
		if config.Value == nil {
			return spec, kafkaerr.New(kerr.InvalidConfig, "setting %.200q has no value", config.Name)
		}
		spec.Configs[config.Name] = *config.Value
	}
	for _, assigned := range topic.ReplicaAssignment {
		index := int(assigned.Partition)
		if index < 0 || index >= len(spec.Assignment) || spec.Assignment[index] != nil {
			return spec, kafkaerr.New(kerr.InvalidReplicaAssignment,
				"the assignment must have each of partitions 0 to %d once, so %d is out of place", len(spec.Assignment)-1, index)
		}
		spec.Assignment[index] = assigned.Replicas
	}
	return spec, nil
}

func refusedTopic(name string, err error) kmsg.CreateTopicsResponseTopic {
	out := kmsg.NewCreateTopicsResponseTopic()
	out.Topic, out.ErrorCode, out.ErrorMessage = name, kafkaerr.Code(err), kafkaerr.Message(err)
	out.Configs = []kmsg.CreateTopicsResponseTopicConfig{}
	return out
}

func (s *Server) createdTopic(access access, topic *metadata.Topic) kmsg.CreateTopicsResponseTopic {
	if !access.has(acl.TopicDescribeConfigs, topic.Name) {
		out := refusedTopic(topic.Name, nil)
		out.TopicID, out.ConfigErrorCode = topic.ID, kerr.TopicAuthorizationFailed.Code
		return out
	}
	out := kmsg.CreateTopicsResponseTopic{
		Topic: topic.Name, TopicID: topic.ID,
		NumPartitions: int32(len(topic.Assignment)), ReplicationFactor: int16(len(topic.Assignment[0])),
	}
	for _, entry := range s.describeTopic(topic.Configs, len(topic.Assignment[0])) {
		out.Configs = append(out.Configs, kmsg.CreateTopicsResponseTopicConfig{
			Name: entry.Name, Value: entry.Value, ReadOnly: entry.ReadOnly, Source: int8(entry.Source), IsSensitive: entry.Sensitive,
		})
	}
	return out
}
