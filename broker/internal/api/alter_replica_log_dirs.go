package api

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
	"sazava/storage"
)

func (s *Server) alterReplicaLogDirs(_ context.Context, call *protocol.Call, req *kmsg.AlterReplicaLogDirsRequest) *kmsg.AlterReplicaLogDirsResponse {
	refusal := s.access(call).checkCluster(acl.ClusterAlter)
	resp, positions := kmsg.NewPtrAlterReplicaLogDirsResponse(), map[string]int{}
	for _, dir := range req.Dirs {
		for _, topic := range dir.Topics {
			if _, listed := positions[topic.Topic]; !listed {
				positions[topic.Topic] = len(resp.Topics)
				resp.Topics = append(resp.Topics, kmsg.AlterReplicaLogDirsResponseTopic{Topic: topic.Topic})
			}
			out := &resp.Topics[positions[topic.Topic]]
			for _, index := range topic.Partitions {
				err := refusal
				if err == nil {
					err = s.moveLog(metadata.TopicPartition{Topic: topic.Topic, Partition: index}, dir.Dir)
				}
				out.Partitions = append(out.Partitions, kmsg.AlterReplicaLogDirsResponseTopicPartition{Partition: index, ErrorCode: kafkaerr.Code(err)})
			}
		}
	}
	return resp
}

func (s *Server) moveLog(tp metadata.TopicPartition, dir string) error {
	if err := metadata.ValidateTopicName(tp.Topic); err != nil {
		return err
	}
	switch err := s.Store.MoveLog(tp, dir); {
	case err == nil:
		return nil
	case errors.Is(err, storage.ErrNoSuchDir):
		return kerr.LogDirNotFound
	case errors.Is(err, storage.ErrCordoned):
		return kerr.InvalidReplicaAssignment
	case s.image().Partition(tp.Topic, tp.Partition) == nil:
		return kerr.UnknownTopicOrPartition
	case errors.Is(err, storage.ErrNoLogYet):
		return kerr.ReplicaNotAvailable
	}
	return kerr.KafkaStorageError
}
