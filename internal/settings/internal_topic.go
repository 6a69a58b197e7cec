package settings

import (
	"maps"
	"slices"
	"strconv"

	"sazava/internal/metadata"
)

// internalTopic holds the settings that start with an internal topic's prefix. minISR is 0 if it has no such setting.
type internalTopic struct {
	numPartitions, segmentBytes, minISR int32
	replicationFactor                   int16
}

func (s *Server) internalTopic(name string) *internalTopic {
	return &s.internal[slices.IndexFunc(metadata.InternalTopics[:], func(t metadata.InternalTopic) bool { return t.Name == name })]
}

// InternalTopic returns the request that creates an internal topic.
func (s *Server) InternalTopic(topic *metadata.InternalTopic) metadata.NewTopic {
	own, configs := s.internalTopic(topic.Name), maps.Clone(topic.Configs)
	configs["segment.bytes"] = strconv.Itoa(int(own.segmentBytes))
	if own.minISR > 0 {
		configs["min.insync.replicas"] = strconv.Itoa(int(own.minISR))
	}
	return metadata.NewTopic{Name: topic.Name, Partitions: own.numPartitions, ReplicationFactor: own.replicationFactor, Configs: configs}
}
