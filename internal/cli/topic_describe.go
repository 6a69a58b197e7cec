package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/checkup"
	"sazava/internal/cli/client"
)

type topicDetail struct {
	Name       string            `json:"name"`
	Configs    map[string]string `json:"configs"`
	Inherited  []setting         `json:"inherited"`
	Partitions []partitionDetail `json:"partitions"`
}

type partitionDetail struct {
	Index    int32   `json:"partition"`
	Leader   int32   `json:"leader"`
	Replicas []int32 `json:"replicas"`
	InSync   []int32 `json:"inSync"`
	Start    *int64  `json:"start"`
	End      *int64  `json:"end"`
	// Bytes is the size of the leader's replica.
	Bytes *int64 `json:"bytes"`
}

// chiefSettings decide how long records are kept and how safely, and are shown even at their defaults.
func chiefSettings() []string {
	return []string{"cleanup.policy", "max.message.bytes", "min.insync.replicas", "retention.bytes", "retention.ms", "write.caching"}
}

func (a *app) topicDescribe() *cobra.Command {
	command := &cobra.Command{Use: "describe TOPIC", Short: "Show a topic's settings, partitions and sizes", Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(topicNames)}
	all := command.Flags().BoolP("all", "a", false, "show every setting that has its default too")
	command.RunE = a.brief(func(ctx context.Context, s *session, args []string) (err error) {
		topic := topicDetail{Name: args[0], Configs: map[string]string{}, Inherited: []setting{}}
		if topic.Partitions, err = s.partitionsOf(ctx, topic.Name); err != nil {
			return err
		}
		settings, err := s.settings(ctx, kmsg.ConfigResourceTypeTopic, topic.Name)
		if errors.Is(err, kerr.TopicAuthorizationFailed) {
			s.notef("You may not see this topic's settings.")
		} else if err != nil {
			return err
		}
		for _, one := range settings {
			if one.Source == "topic" {
				topic.Configs[one.Name] = client.Text(one.Value)
			} else {
				topic.Inherited = append(topic.Inherited, one)
			}
		}
		settings = slices.DeleteFunc(settings, func(one setting) bool {
			return !*all && one.Source == "default" && !slices.Contains(chiefSettings(), one.Name)
		})
		return show(s, topic, func() { s.sayTopic(settings, topic.Partitions) })
	})
	return command
}

func (s *session) partitionsOf(ctx context.Context, name string) ([]partitionDetail, error) {
	m, err := s.Metadata(ctx, name)
	if err != nil {
		return nil, err
	}
	partitions := m.Topics[name].Partitions
	led := slices.DeleteFunc(client.PartitionsOf(m.Topics), func(p client.Partition) bool { return partitions[p.Index].Leader < 0 })
	starts, errStarts := s.Offsets(ctx, client.Earliest, led)
	ends, errEnds := s.Offsets(ctx, client.Latest, led)
	if err := cmp.Or(errStarts, errEnds); err != nil {
		s.notef("Some offsets are unknown: %v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, checkup.Patience) // A dead follower must not keep the rest from being shown.
	defer cancel()
	sizes := s.sizes(ctx, m.Topics.TopicsSet())
	var details []partitionDetail
	for _, p := range partitions.Sorted() {
		key := client.Partition{Topic: name, Index: p.Partition}
		details = append(details,
			partitionDetail{p.Partition, p.Leader, p.Replicas, append([]int32{}, p.ISR...), known(starts, key), known(ends, key), known(sizes[key], p.Leader)})
	}
	return details, nil
}

func (s *session) sayTopic(settings []setting, partitions []partitionDetail) {
	if len(settings) > 0 {
		table(s, settingTitles, settings, setting.cells)
		s.sayf("")
	}
	var total int64
	whole := true
	table(s, "PARTITION LEADER REPLICAS IN-SYNC START END SIZE", partitions, func(p partitionDetail) []string {
		leader, bytes := "none", ""
		if p.Leader >= 0 {
			leader = number(p.Leader)
		}
		whole = whole && p.Bytes != nil
		if p.Bytes != nil {
			bytes, total = size(*p.Bytes), total+*p.Bytes
		}
		return []string{number(p.Index), leader, client.JoinIDs(p.Replicas), client.JoinIDs(p.InSync), optional(p.Start), optional(p.End), bytes}
	})
	if whole {
		s.sayf("")
		s.sayf("One copy of the topic takes %s.", size(total))
	}
}

func known[K comparable](numbers map[K]int64, key K) *int64 {
	if n, ok := numbers[key]; ok {
		return &n
	}
	return nil
}
