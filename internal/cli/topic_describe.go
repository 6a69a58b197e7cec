package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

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
	// In a tiered topic, the leader's disk begins at LocalStart, and the object store ends below CopiedEnd.
	LocalStart *int64 `json:"localStart,omitempty"`
	CopiedEnd  *int64 `json:"copiedEnd,omitempty"`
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
		tiered := strings.EqualFold(topic.Configs["remote.storage.enable"], "true")
		if tiered {
			s.addTiers(ctx, topic.Name, topic.Partitions)
		}
		settings = slices.DeleteFunc(settings, func(one setting) bool {
			return !*all && one.Source == "default" && !slices.Contains(chiefSettings(), one.Name)
		})
		return show(s, topic, func() { s.sayTopic(settings, topic.Partitions, tiered) })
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
		details = append(details, partitionDetail{
			Index: p.Partition, Leader: p.Leader, Replicas: p.Replicas, InSync: append([]int32{}, p.ISR...),
			Start: known(starts, key), End: known(ends, key), Bytes: known(sizes[key], p.Leader),
		})
	}
	return details, nil
}

func (s *session) addTiers(ctx context.Context, name string, partitions []partitionDetail) {
	ctx, cancel := context.WithTimeout(ctx, checkup.Patience) // A store that is down must not keep the rest from being shown.
	defer cancel()
	var led []client.Partition
	for _, p := range partitions {
		if p.Leader >= 0 {
			led = append(led, client.Partition{Topic: name, Index: p.Index})
		}
	}
	starts, errStarts := s.Offsets(ctx, client.EarliestLocal, led)
	copied, errCopied := s.Offsets(ctx, client.LatestTiered, led)
	if err := cmp.Or(errStarts, errCopied); err != nil {
		s.notef("Some offsets of the tiers are unknown: %v", err)
	}
	for i, p := range partitions {
		key := client.Partition{Topic: name, Index: p.Index}
		partitions[i].LocalStart = known(starts, key)
		if last, ok := copied[key]; ok && last >= 0 {
			partitions[i].CopiedEnd = new(last + 1)
		}
	}
}

func (s *session) sayTopic(settings []setting, partitions []partitionDetail, tiered bool) {
	if len(settings) > 0 {
		table(s, settingTitles, settings, setting.cells)
		s.sayf("")
	}
	var total int64
	whole := true
	titles, place := "PARTITION LEADER REPLICAS IN-SYNC START END SIZE", ""
	if tiered {
		titles, place = "PARTITION LEADER REPLICAS IN-SYNC START LOCAL-START COPIED-END END SIZE", " on disk"
	}
	table(s, titles, partitions, func(p partitionDetail) []string {
		leader, bytes := "none", ""
		if p.Leader >= 0 {
			leader = number(p.Leader)
		}
		whole = whole && p.Bytes != nil
		if p.Bytes != nil {
			bytes, total = size(*p.Bytes), total+*p.Bytes
		}
		cells := []string{number(p.Index), leader, client.JoinIDs(p.Replicas), client.JoinIDs(p.InSync), optional(p.Start)}
		if tiered {
			cells = append(cells, optional(p.LocalStart), optional(p.CopiedEnd))
		}
		return append(cells, optional(p.End), bytes)
	})
	if whole {
		s.sayf("")
		s.sayf("One copy of the topic takes %s%s.", size(total), place)
	}
}

func known[K comparable](numbers map[K]int64, key K) *int64 {
	if n, ok := numbers[key]; ok {
		return &n
	}
	return nil
}
