package record

import (
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/streams/topology"
)

// EncodeTopology returns the value of KindTopology.
func EncodeTopology(t *topology.Topology) []byte {
	return append(appendArray(kbin.AppendInt32(newValue(), t.Epoch), t.Subtopologies, appendSubtopology), noTags)
}

// ReadTopology decodes the value of KindTopology.
func ReadTopology(src []byte) (*topology.Topology, error) {
	return readValue(src, func(r *reader) *topology.Topology {
		t := &topology.Topology{Epoch: r.Int32(), Subtopologies: readArray(r, readSubtopology)}
		r.skipTags()
		return t
	})
}

func appendSubtopology(dst []byte, s topology.Subtopology) []byte {
	dst = kbin.AppendCompactString(dst, s.SubtopologyID)
	dst = appendArray(dst, s.SourceTopics, kbin.AppendCompactString)
	dst = appendArray(dst, s.SourceTopicRegex, kbin.AppendCompactString)
	dst = appendArray(dst, s.StateChangelogTopics, appendTopic)
	dst = appendArray(dst, s.RepartitionSinkTopics, kbin.AppendCompactString)
	dst = appendArray(dst, s.RepartitionSourceTopics, appendTopic)
	return append(appendArray(dst, s.CopartitionGroups, appendCopartitionGroup), noTags)
}

func readSubtopology(r *reader) topology.Subtopology {
	defer r.skipTags()
	return topology.Subtopology{
		SubtopologyID:           r.CompactString(),
		SourceTopics:            readArray(r, (*reader).CompactString),
		SourceTopicRegex:        readArray(r, (*reader).CompactString),
		StateChangelogTopics:    readArray(r, readTopic),
		RepartitionSinkTopics:   readArray(r, (*reader).CompactString),
		RepartitionSourceTopics: readArray(r, readTopic),
		CopartitionGroups:       readArray(r, readCopartitionGroup),
	}
}

func appendTopic(dst []byte, topic kmsg.TopicInfo) []byte {
	dst = kbin.AppendInt16(kbin.AppendInt32(kbin.AppendCompactString(dst, topic.Topic), topic.NumPartitions), topic.ReplicationFactor)
	return append(appendArray(dst, topic.Configs, func(dst []byte, config kmsg.TopicInfoConfig) []byte {
		return append(kbin.AppendCompactString(kbin.AppendCompactString(dst, config.Key), config.Value), noTags)
	}), noTags)
}

func readTopic(r *reader) kmsg.TopicInfo {
	defer r.skipTags()
	return kmsg.TopicInfo{
		Topic: r.CompactString(), NumPartitions: r.Int32(), ReplicationFactor: r.Int16(),
		Configs: readArray(r, func(r *reader) kmsg.TopicInfoConfig {
			defer r.skipTags()
			return kmsg.TopicInfoConfig{Key: r.CompactString(), Value: r.CompactString()}
		}),
	}
}

func appendCopartitionGroup(dst []byte, group topology.CopartitionGroup) []byte {
	for _, indexes := range [][]int16{group.SourceTopics, group.SourceTopicRegex, group.RepartitionSourceTopics} {
		dst = appendArray(dst, indexes, kbin.AppendInt16)
	}
	return append(dst, noTags)
}

func readCopartitionGroup(r *reader) topology.CopartitionGroup {
	defer r.skipTags()
	return topology.CopartitionGroup{
		SourceTopics: readArray(r, (*reader).Int16), SourceTopicRegex: readArray(r, (*reader).Int16), RepartitionSourceTopics: readArray(r, (*reader).Int16),
	}
}
