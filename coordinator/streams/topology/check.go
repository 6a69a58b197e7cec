package topology

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// The limits on a topology. They bound the work of resolving one, and the size of its records.
const (
	SubtopologiesMax = 1000
	// TopicsMax counts a topic each time that it is named, in a copartition group too.
	TopicsMax = 10_000
	TasksMax  = 20_000
	// IDBytesMax is for a subtopology's id, which records and replies repeat. Streams uses a number.
	IDBytesMax = 100
	// settingsBytesMax is for the settings of all the internal topics.
	settingsBytesMax = 512 << 10
)

// Check refuses a topology that could not run, whatever topics the cluster has.
func (t *Topology) Check() error {
	for _, s := range t.Subtopologies {
		if len(s.SourceTopicRegex) > 0 {
			return kafkaerr.New(kerr.InvalidRequest, "a streams group cannot read the topics that match a pattern: name them, or use group.protocol=classic")
		}
	}
	for _, check := range []func() error{t.checkSize, t.checkNames, t.checkSubtopologies, t.checkRepartitions} {
		if err := check(); err != nil {
			return kafkaerr.Wrap(kerr.StreamsInvalidTopology, err)
		}
	}
	return nil
}

func (t *Topology) checkSize() error {
	if len(t.Subtopologies) > SubtopologiesMax {
		return fmt.Errorf("the topology has %d subtopologies, and the limit is %d", len(t.Subtopologies), SubtopologiesMax)
	}
	var named, settingsBytes int
	for _, s := range t.Subtopologies {
		named += len(s.SourceTopics) + len(s.RepartitionSourceTopics) + len(s.RepartitionSinkTopics) + len(s.StateChangelogTopics)
		for _, group := range s.CopartitionGroups {
			named += max(len(group.SourceTopics)+len(group.RepartitionSourceTopics), 1)
		}
		for _, topic := range slices.Concat(s.RepartitionSourceTopics, s.StateChangelogTopics) {
			for _, config := range topic.Configs {
				settingsBytes += len(config.Key) + len("=,") + len(config.Value)
			}
		}
	}
	if settingsBytes > settingsBytesMax {
		return fmt.Errorf("the settings of the internal topics have %d bytes, and the limit is %d", settingsBytes, settingsBytesMax)
	}
	if named > TopicsMax {
		return fmt.Errorf("the topology names topics %d times, and the limit is %d", named, TopicsMax)
	}
	return nil
}

func (t *Topology) checkNames() error {
	for topic := range t.Topics() {
		if err := metadata.ValidateTopicName(topic); err != nil {
			return err
		}
		if metadata.IsInternal(topic) {
			return fmt.Errorf("%s belongs to the brokers, and cannot be part of a topology", topic)
		}
	}
	return nil
}

func (t *Topology) checkSubtopologies() error {
	seen := map[string]bool{}
	for _, s := range t.Subtopologies {
		if len(s.SubtopologyID) > IDBytesMax {
			return fmt.Errorf("a subtopology's id has %d bytes, and the limit is %d", len(s.SubtopologyID), IDBytesMax)
		}
		if seen[s.SubtopologyID] {
			return fmt.Errorf("there are two subtopologies %q", s.SubtopologyID)
		}
		seen[s.SubtopologyID] = true
		if err := checkSubtopology(&s); err != nil {
			return fmt.Errorf("subtopology %q %w", s.SubtopologyID, err)
		}
	}
	return nil
}

func checkSubtopology(s *Subtopology) error {
	if len(Inputs(s)) == 0 {
		return errors.New("reads no topic")
	}
	if i := slices.IndexFunc(s.StateChangelogTopics, func(topic kmsg.TopicInfo) bool { return topic.NumPartitions != 0 }); i >= 0 {
		return fmt.Errorf("gives a partition count for the changelog %s, which has one partition for each task", s.StateChangelogTopics[i].Topic)
	}
	if i := slices.IndexFunc(s.RepartitionSourceTopics, func(topic kmsg.TopicInfo) bool { return topic.NumPartitions < 0 }); i >= 0 {
		return fmt.Errorf("gives %s a negative partition count", s.RepartitionSourceTopics[i].Topic)
	}
	for _, group := range s.CopartitionGroups {
		sources, repartitions := copartitioned(s, group)
		if len(sources) < len(group.SourceTopics) || len(repartitions) < len(group.RepartitionSourceTopics) || len(group.SourceTopicRegex) > 0 {
			return errors.New("has a copartition group that points outside its topics")
		}
	}
	return nil
}

func (t *Topology) checkRepartitions() error {
	spans := t.spans(func(string) int32 { return 1 })
	for _, s := range t.Subtopologies {
		for _, topic := range s.RepartitionSourceTopics {
			if spans[topic.Topic].most == 0 {
				return fmt.Errorf("the partitions of %s cannot be counted: no source topic leads to it", topic.Topic)
			}
		}
	}
	return nil
}
