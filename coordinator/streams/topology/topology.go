// Package topology checks what a Streams application says of its topics, and works
// out how many tasks it has and which internal topics it needs.
//
// # Invariants
//
//   - A topology that Check accepts resolves to counts for all its topics, once its source topics exist.
//   - A Layout depends only on the topology and on its topics' partition counts.
//   - The counts for topics that Kafka created, under either protocol, are accepted as they are.
package topology

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Topology is as a member sends it when it joins.
type Topology kmsg.StreamsGroupHeartbeatRequestTopology

// A Subtopology is the part of a topology that one task runs.
type Subtopology = kmsg.StreamsGroupHeartbeatRequestTopologySubtopology

// A CopartitionGroup points at source topics of a subtopology that must have as many partitions as each other.
type CopartitionGroup = kmsg.StreamsGroupHeartbeatRequestTopologySubtopologyCopartitionGroup

// Inputs returns the topics that a subtopology's tasks read.
func Inputs(s *Subtopology) []string {
	return slices.Concat(s.SourceTopics, names(s.RepartitionSourceTopics))
}

func names(topics []kmsg.TopicInfo) []string {
	all := make([]string, len(topics))
	for i, topic := range topics {
		all[i] = topic.Topic
	}
	return all
}

// Topics yields each topic that t names, as often as it names it.
func (t *Topology) Topics() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, s := range t.Subtopologies {
			for _, topic := range slices.Concat(Inputs(&s), s.RepartitionSinkTopics, names(s.StateChangelogTopics)) {
				if !yield(topic) {
					return
				}
			}
		}
	}
}

// copartitioned returns the topics of a group. It passes over an index that is out of range, which only Kafka would have stored.
func copartitioned(s *Subtopology, group CopartitionGroup) (sources, repartitions []string) {
	for _, i := range group.SourceTopics {
		if 0 <= i && int(i) < len(s.SourceTopics) {
			sources = append(sources, s.SourceTopics[i])
		}
	}
	for _, i := range group.RepartitionSourceTopics {
		if 0 <= i && int(i) < len(s.RepartitionSourceTopics) {
			repartitions = append(repartitions, s.RepartitionSourceTopics[i].Topic)
		}
	}
	return sources, repartitions
}

// Difference returns one way in which t differs from stored, or "" if they differ only in the order of their lists.
func (t *Topology) Difference(stored *Topology) string {
	ours, theirs := t.facts(), stored.facts()
	for _, fact := range ours {
		if _, found := slices.BinarySearch(theirs, fact); !found {
			return "in the new one " + fact
		}
	}
	for _, fact := range theirs {
		if _, found := slices.BinarySearch(ours, fact); !found {
			return "in the stored one " + fact
		}
	}
	return ""
}

// facts says, in sorted sentences, all that there is to a topology.
func (t *Topology) facts() []string {
	facts := []string{fmt.Sprintf("the epoch is %d", t.Epoch)}
	for _, s := range t.Subtopologies {
		note := func(format string, args ...any) {
			facts = append(facts, fmt.Sprintf("subtopology %q ", s.SubtopologyID)+fmt.Sprintf(format, args...))
		}
		for _, topic := range s.SourceTopics {
			note("reads %s", topic)
		}
		for _, topic := range s.RepartitionSinkTopics {
			note("writes %s", topic)
		}
		for _, topic := range s.RepartitionSourceTopics {
			note("reads %s", describeInternal(topic))
		}
		for _, topic := range s.StateChangelogTopics {
			note("has the changelog %s", describeInternal(topic))
		}
		for _, group := range s.CopartitionGroups {
			note("joins %v", slices.Sorted(slices.Values(slices.Concat(copartitioned(&s, group)))))
		}
	}
	slices.Sort(facts)
	return facts
}

func describeInternal(topic kmsg.TopicInfo) string {
	var configs []string
	for _, config := range topic.Configs {
		configs = append(configs, config.Key+"="+config.Value)
	}
	slices.Sort(configs)
	// Both 0 and -1 leave the replication factor to the broker.
	return fmt.Sprintf("%s (partitions %d, replicas %d, settings %q)", topic.Topic, topic.NumPartitions, cmp.Or(topic.ReplicationFactor, -1), configs)
}
