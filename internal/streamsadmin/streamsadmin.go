// Package streamsadmin describes streams groups as a client, which franz-go's admin client cannot.
//
// # Invariants
//
//   - It knows only what any client may ask a cluster, and changes nothing.
//   - A partition that it names exists.
package streamsadmin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
)

// Type is a streams group's type, and its protocol type, in ListGroups.
const Type = "streams"

// A Group is what a streams group's coordinator says of it.
type Group struct {
	kmsg.StreamsGroupDescribeResponseGroup
	// topics has the topology's inputs.
	topics kadm.TopicDetails
}

// Describe asks a group's coordinator once.
func Describe(ctx context.Context, client *kgo.Client, coordinator int32, name string) (Group, error) {
	req := kmsg.NewPtrStreamsGroupDescribeRequest()
	req.Groups = []string{name}
	resp, err := req.RequestWith(ctx, client.Broker(int(coordinator)))
	if err != nil {
		return Group{}, err
	}
	if len(resp.Groups) != 1 {
		return Group{}, fmt.Errorf("broker %d described %d groups for one", coordinator, len(resp.Groups))
	}
	g := Group{StreamsGroupDescribeResponseGroup: resp.Groups[0]}
	if refusal := kerr.TypedErrorForCode(g.ErrorCode); refusal != nil {
		return Group{}, kafkaerr.New(refusal, "%s", *cmp.Or(g.ErrorMessage, &refusal.Description))
	}
	g.Topology = cmp.Or(g.Topology, new(kmsg.StreamsGroupDescribeResponseGroupTopology))
	if inputs := g.Inputs(); len(inputs) > 0 { // none would mean all
		cluster, err := kadm.NewClient(client).Metadata(ctx, inputs...)
		if err != nil {
			return Group{}, err
		}
		g.topics = cluster.Topics
	}
	return g, nil
}

// Assignor is empty if the broker is too old to say.
func (g Group) Assignor() string { return *cmp.Or(g.AssignorName, new("")) }

// Inputs returns, in order, the source and repartition topics that the application reads.
func (g Group) Inputs() (topics []string) {
	for _, s := range g.Topology.Subtopologies {
		topics = append(topics, inputsOf(s)...)
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

func inputsOf(s kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology) []string {
	topics := slices.Clone(s.SourceTopics)
	for _, topic := range s.RepartitionSourceTopics {
		topics = append(topics, topic.Topic)
	}
	return topics
}

// Partitions returns those that some tasks read.
func (g Group) Partitions(tasks []kmsg.TaskIDs) (read kadm.TopicsSet) {
	for _, run := range tasks {
		for _, s := range g.Topology.Subtopologies {
			if s.SubtopologyID != run.SubtopologyID {
				continue
			}
			for _, topic := range inputsOf(s) {
				for _, partition := range run.Partitions {
					if _, exists := g.topics[topic].Partitions[partition]; exists {
						read.Add(topic, partition)
					}
				}
			}
		}
	}
	return read
}

// TaskNames writes tasks as Kafka Streams does in its logs and its state directory, such as 1_0. It is never nil.
func TaskNames(tasks []kmsg.TaskIDs) []string {
	names := []string{}
	for _, run := range tasks {
		for _, partition := range run.Partitions {
			names = append(names, fmt.Sprintf("%s_%d", run.SubtopologyID, partition))
		}
	}
	return names
}

// Sources returns the topics that the application reads and does not own.
func (g Group) Sources() (topics []string) {
	for _, s := range g.Topology.Subtopologies {
		topics = append(topics, s.SourceTopics...)
	}
	return topics
}

// InternalTopics returns, in order, the repartition and changelog topics. A source topic that is its own changelog is not one.
func (g Group) InternalTopics() (topics []string) {
	sources := g.Sources()
	for _, s := range g.Topology.Subtopologies {
		for _, topic := range slices.Concat(s.RepartitionSourceTopics, s.StateChangelogTopics) {
			if !slices.Contains(sources, topic.Topic) {
				topics = append(topics, topic.Topic)
			}
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}
