package streams

import (
	"slices"

	"sazava/coordinator/shard"
	"sazava/coordinator/streams/task"
	"sazava/coordinator/streams/topology"
)

// About what each thing takes on the heap beside its texts, with its share of maps and timers.
const (
	groupBytes       = 1200
	subtopologyBytes = 400
	topicBytes       = 250
	memberBytes      = 1200
	heldTaskBytes    = 220
	entryBytes       = 60
)

func (g *streamsGroup) Usage() shard.Usage {
	usage := shard.Usage{Stored: groupBytes, Live: g.memberBytes}
	if g.plan != nil {
		usage.Stored += g.plan.bytes
	}
	return usage
}

func topologySize(t *topology.Topology) (size int64) {
	for topic := range t.Topics() {
		size += int64(topicBytes + len(topic))
	}
	for _, s := range t.Subtopologies {
		size += int64(subtopologyBytes + len(s.SubtopologyID) + 2*entryBytes*len(s.CopartitionGroups))
		for _, topic := range slices.Concat(s.RepartitionSourceTopics, s.StateChangelogTopics) {
			for _, config := range topic.Configs {
				size += int64(2*entryBytes + len(config.Key) + len(config.Value))
			}
		}
	}
	return size
}

func targetSize(target task.Assignment) int64 { return int64(entryBytes * len(target)) }

// size is 0 for a member that does not exist.
func (member *member) size() int64 {
	if member == nil {
		return 0
	}
	size := memberBytes + len(member.id) + len(member.InstanceID) + len(member.RackID) + len(member.ClientID) + len(member.ProcessID)
	if member.Endpoint != nil {
		size += len(member.Endpoint.Host)
	}
	for key, value := range member.Tags {
		size += entryBytes + len(key) + len(value)
	}
	return int64(size + heldTaskBytes*(len(member.Assigned)+len(member.Revoking)) + entryBytes*(len(member.offsets)+len(member.endOffsets)))
}
