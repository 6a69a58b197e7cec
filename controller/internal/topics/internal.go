package topics

import (
	"strconv"

	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// Widens reports whether a topic gains replicas as brokers join.
func Widens(name string, s *settings.Server) bool {
	return name == metadata.OffsetsTopic && !s.IsSet("offsets.topic.replication.factor") ||
		name == metadata.TransactionsTopic && !s.IsSet("transaction.state.log.replication.factor")
}

// Automatic returns the request for a topic that is created on first use.
func Automatic(name string, image *metadata.Image, s *settings.Server) metadata.NewTopic {
	if declared, ok := s.Declared.Topic(name); ok {
		return declared
	}
	spec := metadata.NewTopic{Name: name, Partitions: metadata.Default, ReplicationFactor: metadata.Default}
	switch name {
	case metadata.OffsetsTopic:
		spec.Partitions, spec.ReplicationFactor = s.OffsetsTopicNumPartitions, s.OffsetsTopicReplicationFactor
		spec.Configs = map[string]string{
			"cleanup.policy":   "compact",
			"compression.type": "producer",
			"segment.bytes":    strconv.Itoa(int(s.OffsetsTopicSegmentBytes)),
		}
	case metadata.TransactionsTopic:
		spec.Partitions, spec.ReplicationFactor = s.TransactionStateLogNumPartitions, s.TransactionStateLogReplicationFactor
		spec.Configs = map[string]string{
			"cleanup.policy":                 "compact",
			"compression.type":               "uncompressed",
			"segment.bytes":                  strconv.Itoa(int(s.TransactionStateLogSegmentBytes)),
			"min.insync.replicas":            strconv.Itoa(int(s.TransactionStateLogMinISR)),
			"unclean.leader.election.enable": "false",
		}
	}
	if Widens(name, s) {
		var ready int16
		for _, b := range image.Brokers() {
			if b.IsReady() {
				ready++
			}
		}
		spec.ReplicationFactor = min(max(ready, 1), metadata.WideFactor)
	}
	return spec
}
