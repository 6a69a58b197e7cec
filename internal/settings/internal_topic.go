package settings

import (
	"maps"
	"strconv"
	"strings"

	"sazava/internal/metadata"
)

// InternalTopic returns the request for an internal topic, from the settings that start with its prefix.
func (s *Server) InternalTopic(topic *metadata.InternalTopic) metadata.NewTopic {
	spec := metadata.NewTopic{Name: topic.Name, Configs: maps.Clone(topic.Configs)}
	for _, row := range new(Server).table() {
		ending, ok := strings.CutPrefix(row.key, topic.Prefix)
		if !ok {
			continue
		}
		number, _ := strconv.Atoi(strings.TrimSpace(s.layers.lookup(row)[0].Value)) // Load has checked it.
		switch ending {
		case "num.partitions":
			spec.Partitions = int32(number)
		case "replication.factor":
			spec.ReplicationFactor = int16(number)
		case "segment.bytes":
			spec.Configs[ending] = strconv.Itoa(number)
		case "min.isr":
			spec.Configs["min.insync.replicas"] = strconv.Itoa(number)
		}
	}
	return spec
}
