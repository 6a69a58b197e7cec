package console

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

type topicView struct {
	topicRow
	At     int64          `json:"at"`
	Detail []partitionRow `json:"detail"`
	// Settings holds those that were set on the topic.
	Settings map[string]string `json:"settings"`
	Tiered   bool              `json:"tiered"`
}

type partitionRow struct {
	Partition int32   `json:"partition"`
	Leader    int32   `json:"leader"`
	Replicas  []int32 `json:"replicas"`
	ISR       []int32 `json:"isr"`
	Start     int64   `json:"start"`
	Watermark int64   `json:"watermark"`
	Size      int64   `json:"size"`
	// In a tiered topic, the leader's disk begins at LocalStart, and the object store ends below CopiedEnd.
	LocalStart int64 `json:"localStart"`
	CopiedEnd  int64 `json:"copiedEnd"`
}

func (s *session) topic(ctx context.Context, query url.Values) (topicView, error) {
	topic, err := s.describeTopic(ctx, query.Get("name"))
	if err != nil {
		return topicView{}, err
	}
	partitions := topic.Partitions.Sorted()
	leaders := map[int32]bool{}
	for _, p := range partitions {
		leaders[p.Leader] = true
	}
	delete(leaders, metadata.NoLeader)
	logs := s.logs(ctx, partitions, kadm.TopicDetails{topic.Topic: topic}.TopicsSet(), slices.Collect(maps.Keys(leaders)))
	v := topicView{topicRow: logs.summarize(topic), At: logs.at.UnixMilli(), Settings: map[string]string{}}
	for _, p := range partitions {
		v.Detail = append(v.Detail, partitionRow{
			Partition: p.Partition, Leader: p.Leader, Replicas: p.Replicas, ISR: append([]int32{}, p.ISR...),
			Start: logs.starts.of(p), Watermark: logs.ends.of(p), Size: logs.sizeOf(p), LocalStart: unknown, CopiedEnd: unknown,
		})
	}
	described, _ := s.admin.DescribeTopicConfigs(ctx, topic.Topic) // it takes a permission of its own
	for _, resource := range described {
		for _, config := range resource.Configs {
			if config.Source == kmsg.ConfigSourceDynamicTopicConfig {
				v.Settings[config.Key] = config.MaybeValue()
			}
		}
	}
	if v.Tiered = strings.EqualFold(strings.TrimSpace(v.Settings["remote.storage.enable"]), "true"); v.Tiered {
		starts, copied := s.offsets(ctx, partitions, localStart()), s.offsets(ctx, partitions, lastCopied())
		for i, p := range partitions {
			if v.Detail[i].LocalStart = starts.of(p); copied.of(p) >= 0 {
				v.Detail[i].CopiedEnd = copied.of(p) + 1
			}
		}
	}
	return v, nil
}
