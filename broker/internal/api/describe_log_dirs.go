package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
	"sazava/storage"
)

// describeLogDirs lists every directory, with all its logs unless the request names some.
func (s *Server) describeLogDirs(_ context.Context, call *protocol.Call, req *kmsg.DescribeLogDirsRequest) *kmsg.DescribeLogDirsResponse {
	if access := s.access(call); !access.hasOnCluster(acl.ClusterAction) {
		if err := access.checkCluster(acl.ClusterDescribe); err != nil {
			return &kmsg.DescribeLogDirsResponse{ErrorCode: kafkaerr.Code(err)}
		}
	}
	named := make(map[metadata.TopicPartition]bool)
	for _, topic := range req.Topics {
		for _, partition := range topic.Partitions {
			named[metadata.TopicPartition{Topic: topic.Topic, Partition: partition}] = true
		}
	}
	resp := kmsg.NewPtrDescribeLogDirsResponse()
	for _, info := range s.Store.DescribeDirs() {
		if req.Topics != nil {
			unnamed := func(log storage.StoredLog) bool { return !named[log.TopicPartition] }
			info.Logs, info.Futures = slices.DeleteFunc(info.Logs, unnamed), slices.DeleteFunc(info.Futures, unnamed)
		}
		resp.Dirs = append(resp.Dirs, describeLogDir(info))
	}
	return resp
}

func describeLogDir(info storage.DirInfo) kmsg.DescribeLogDirsResponseDir {
	dir := kmsg.NewDescribeLogDirsResponseDir()
	dir.Dir = info.Path
	if info.Err != nil {
		dir.ErrorCode = kerr.KafkaStorageError.Code
		return dir
	}
	dir.TotalBytes, dir.UsableBytes = info.TotalBytes, info.UsableBytes
	dir.IsCordoned = info.Cordoned
	logs := slices.Concat(info.Logs, info.Futures)
	for i, log := range logs {
		if i == 0 || log.Topic != logs[i-1].Topic {
			dir.Topics = append(dir.Topics, kmsg.DescribeLogDirsResponseDirTopic{Topic: log.Topic})
		}
		topic := &dir.Topics[len(dir.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{
			Partition: log.Partition, Size: log.Size, OffsetLag: log.Lag, IsFuture: i >= len(info.Logs),
		})
	}
	return dir
}
