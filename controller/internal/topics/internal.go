package topics

import (
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// Widens reports whether a topic gains replicas as brokers join.
func Widens(name string, s *settings.Server) bool {
	topic := metadata.Internal(name)
	return topic != nil && !s.IsSet(topic.Prefix+"replication.factor")
}

// Automatic returns the request for a topic that is created on first use.
func Automatic(name string, image *metadata.Image, s *settings.Server) metadata.NewTopic {
	if declared, ok := s.Declared.Topic(name); ok {
		return declared
	}
	spec := metadata.NewTopic{Name: name, Partitions: metadata.Default, ReplicationFactor: metadata.Default}
	if topic := metadata.Internal(name); topic != nil {
		spec = s.InternalTopic(topic)
	}
	if Widens(name, s) {
		var ready int16
		for _, b := range image.Brokers() {
			if b.IsReady() && !image.IsCordoned(b.ID) {
				ready++
			}
		}
		spec.ReplicationFactor = min(max(ready, 1), metadata.WideFactor)
	}
	return spec
}
