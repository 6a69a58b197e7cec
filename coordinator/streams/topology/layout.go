package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

// A Fault is what keeps a topology from running. Its number is the status that members are sent.
type Fault int8

// The zero Fault is none.
const (
	MissingSourceTopics Fault = iota + 1
	IncorrectlyPartitioned
	MissingInternalTopics
)

// A Layout is what a topology comes to, given the topics that the cluster has.
type Layout struct {
	Fault Fault
	// Detail names the topics at fault.
	Detail string
	// Missing is the internal topics to create.
	Missing []kmsg.CreateTopicsRequestTopic
	// Tasks has the count for each subtopology, and Partitions for each internal topic. They
	// are nil unless the topology can run, or could once the missing topics were created.
	Tasks, Partitions map[string]int32
}

// Resolve lays a topology out. For a topic that does not exist, partitions returns 0.
func (t *Topology) Resolve(partitions func(topic string) int32) Layout {
	var absent []string
	for _, s := range t.Subtopologies {
		absent = append(absent, slices.DeleteFunc(slices.Clone(s.SourceTopics), func(topic string) bool { return partitions(topic) > 0 })...)
	}
	if len(absent) > 0 {
		return Layout{Fault: MissingSourceTopics, Detail: fmt.Sprintf("Source topics %s are missing.", someOf(absent))}
	}
	r := resolver{Topology: t, existing: partitions, Layout: Layout{Tasks: map[string]int32{}, Partitions: map[string]int32{}}}
	for _, stage := range []func() string{r.countRepartitions, r.countTasks, r.findMissing} {
		if detail := stage(); detail != "" {
			return Layout{Fault: IncorrectlyPartitioned, Detail: detail}
		}
	}
	return r.Layout
}

// A resolver fills a Layout in stages. Each says what is wrong with the partition counts, if anything is.
type resolver struct {
	*Topology
	Layout
	existing func(string) int32
}

func (r *resolver) countRepartitions() string {
	spans := r.spans(r.existing)
	for topic, span := range spans {
		r.Partitions[topic] = span.choose(r.existing(topic))
	}
	for _, s := range r.Subtopologies {
		for _, group := range s.CopartitionGroups {
			sources, repartitions := copartitioned(&s, group)
			if detail := r.copartition(sources, repartitions, spans); detail != "" {
				return detail
			}
		}
	}
	return ""
}

// copartition gives the repartition topics the count of the topics that have no choice, or else the highest among them.
func (r *resolver) copartition(sources, repartitions []string, spans map[string]span) string {
	var bound, widest int32
	var counted []string
	agree := true
	bind := func(topic string, count int32) {
		bound = cmp.Or(bound, count)
		agree, counted = agree && count == bound, append(counted, fmt.Sprintf("%s has %d", topic, count))
	}
	for _, topic := range sources {
		bind(topic, r.existing(topic))
	}
	for _, topic := range repartitions {
		widest = max(widest, r.Partitions[topic])
		if span := spans[topic]; span.fixed {
			bind(topic, span.most)
		}
	}
	if !agree {
		return fmt.Sprintf("Topics that are joined must have the same number of partitions, but %s.", someOf(counted))
	}
	for _, topic := range repartitions {
		r.Partitions[topic] = cmp.Or(bound, widest)
	}
	return ""
}

func (r *resolver) countTasks() string {
	var total int64
	for _, s := range r.Subtopologies {
		var tasks int32
		for _, topic := range Inputs(&s) {
			tasks = max(tasks, cmp.Or(r.Partitions[topic], r.existing(topic)))
		}
		r.Tasks[s.SubtopologyID] = tasks
		total += int64(tasks)
	}
	if total > TasksMax {
		return fmt.Sprintf("The topics' partitions make %d tasks, and the limit is %d.", total, TasksMax)
	}
	for _, s := range r.Subtopologies {
		for _, topic := range s.StateChangelogTopics {
			r.Partitions[topic.Topic] = r.Tasks[s.SubtopologyID]
			// A table may use its own source as its changelog, and that may be narrower than its neighbours.
			if slices.Contains(s.SourceTopics, topic.Topic) {
				r.Partitions[topic.Topic] = r.existing(topic.Topic)
			}
		}
	}
	return ""
}

func (r *resolver) findMissing() string {
	missing := map[string]bool{}
	for _, s := range r.Subtopologies {
		for _, topic := range slices.Concat(s.RepartitionSourceTopics, s.StateChangelogTopics) {
			switch has, needs := r.existing(topic.Topic), r.Partitions[topic.Topic]; {
			case has == 0 && !missing[topic.Topic]:
				missing[topic.Topic], r.Missing = true, append(r.Missing, newTopic(topic, needs))
			case has != 0 && has != needs:
				return fmt.Sprintf("Internal topic %s has %d partitions, and the topology needs %d. Internal topics are never resized: "+
					"stop the application and reset it.", topic.Topic, has, needs)
			}
		}
	}
	if len(missing) > 0 {
		r.Fault, r.Detail = MissingInternalTopics, fmt.Sprintf("Internal topics are missing: %s.", someOf(slices.Collect(maps.Keys(missing))))
	}
	return ""
}

func newTopic(topic kmsg.TopicInfo, partitions int32) kmsg.CreateTopicsRequestTopic {
	spec := kmsg.CreateTopicsRequestTopic{Topic: topic.Topic, NumPartitions: partitions, ReplicationFactor: cmp.Or(topic.ReplicationFactor, metadata.Default)}
	for _, config := range topic.Configs {
		spec.Configs = append(spec.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: config.Key, Value: &config.Value})
	}
	return spec
}

// PartitionsIn returns the argument of Resolve for the topics of an image.
func PartitionsIn(image *metadata.Image) func(string) int32 {
	return func(name string) int32 {
		if topic := image.Topic(name); topic != nil {
			return int32(len(topic.Partitions))
		}
		return 0
	}
}

// someOf lists the first few texts, and counts the rest.
func someOf(texts []string) string {
	const listedMax = 5
	slices.Sort(texts)
	texts = slices.Compact(texts)
	if more := len(texts) - listedMax; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(texts[:listedMax], ", "), more)
	}
	return strings.Join(texts, ", ")
}
