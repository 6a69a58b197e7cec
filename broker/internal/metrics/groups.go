package metrics

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"sazava/coordinator/group"
	"sazava/internal/metadata"
)

const (
	// namedLagsMax bounds the pairs of group and topic with a series of their own. The furthest behind have one.
	namedLagsMax = 1000
	// groupLabelBytesMax keeps group ids, which may have 32 KiB, from swelling a scrape.
	groupLabelBytesMax = 255
	// surveyLife keeps frequent scrapes from loading the coordinators and the other brokers.
	surveyLife = time.Second
)

type groups struct {
	mu       sync.Mutex
	latest   survey
	surveyed time.Time
}

// A survey is the state of this broker's groups at one time.
type survey struct {
	byState map[string]int64
	// lags ends with the sum of those that are not named.
	lags []lag
	// complete is unset if a coordinator or a leader did not answer.
	complete bool
}

type lag struct {
	group, topic string
	records      int64
}

func (g *groups) collect(ctx context.Context, out sink, b *Broker, names bool) {
	g.mu.Lock()
	if time.Since(g.surveyed) > surveyLife {
		summaries, err := b.Groups(ctx)
		g.latest, g.surveyed = newSurvey(summaries, watermarks(ctx, b, summaries), names), time.Now()
		g.latest.complete = g.latest.complete && err == nil
	}
	s := g.latest
	g.mu.Unlock()

	count := out.gauge("groups", "Groups that this broker coordinates.", "state")
	for state, n := range s.byState {
		count.set(n, state)
	}
	behind := out.gauge("group_lag_records", "Records between a group's committed offsets and the high watermarks.", "group", "topic")
	for _, l := range s.lags {
		behind.set(l.records, l.group, l.topic)
	}
	out.gauge("group_lag_complete", "0 if the lag leaves out partitions whose coordinator or leader did not answer.").set(oneIf(s.complete))
}

// watermarks asks every leader at once.
func watermarks(ctx context.Context, b *Broker, summaries []group.Summary) map[metadata.TopicPartition]int64 {
	image := b.Image()
	wanted := map[metadata.TopicPartition]bool{}
	byLeader := map[int32][]metadata.TopicPartition{}
	for _, group := range summaries {
		for _, o := range group.Offsets {
			if p := image.Partition(o.Topic, o.Partition); p != nil && p.Leader != metadata.NoLeader && !wanted[o.TopicPartition] {
				wanted[o.TopicPartition] = true
				byLeader[p.Leader] = append(byLeader[p.Leader], o.TopicPartition)
			}
		}
	}
	found := map[metadata.TopicPartition]int64{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for leader, partitions := range byLeader {
		asking.Go(func() {
			answer := b.Watermarks(ctx, leader, partitions)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(found, answer)
		})
	}
	asking.Wait()
	return found
}

func newSurvey(summaries []group.Summary, watermarks map[metadata.TopicPartition]int64, names bool) survey {
	s := survey{byState: map[string]int64{"Empty": 0, "Stable": 0}, complete: true}
	rest := lag{group: other, topic: other}
	for _, group := range summaries {
		s.byState[group.State]++
		byTopic := map[string]int64{}
		for _, o := range group.Offsets {
			if watermark, ok := watermarks[o.TopicPartition]; !ok {
				s.complete = false
			} else if o.Offset >= 0 {
				byTopic[o.Topic] += max(watermark-o.Offset, 0)
			}
		}
		for topic, records := range byTopic {
			if names && len(group.ID) <= groupLabelBytesMax && utf8.ValidString(group.ID) {
				s.lags = append(s.lags, lag{group.ID, topic, records})
			} else {
				rest.records += records
			}
		}
	}
	slices.SortFunc(s.lags, func(a, b lag) int {
		return cmp.Or(cmp.Compare(b.records, a.records), cmp.Compare(a.group, b.group), cmp.Compare(a.topic, b.topic))
	})
	named := min(len(s.lags), namedLagsMax)
	for _, l := range s.lags[named:] {
		rest.records += l.records
	}
	s.lags = slices.Concat(s.lags[:named], []lag{rest})
	return s
}
