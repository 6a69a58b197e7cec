package console

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/broker/internal/console/diagnosis"
	"sazava/internal/extension"
	"sazava/protocol/batch"
)

const (
	// looksMax bounds the records that one request reads for a diagnosis, and contentsKept what a session remembers of them.
	looksMax, contentsKept = 32, 4096
)

// addHistories asks the coordinators why members came and went.
func (s *session) addHistories(ctx context.Context, groups []*group) {
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	byCoordinator := map[int32][]*group{}
	for _, g := range groups {
		byCoordinator[g.Coordinator] = append(byCoordinator[g.Coordinator], g)
	}
	var asking sync.WaitGroup
	for id, groups := range byCoordinator {
		asking.Go(func() {
			var question extension.Question
			for _, g := range groups {
				question.Groups = append(question.Groups, g.Group)
			}
			answer, _ := extension.Ask(ctx, s.client.Broker(int(id)), question) // Without one, less is said.
			for _, g := range groups {
				if history, ok := answer.Groups[g.Group]; ok {
					g.seen.History = &history
				}
			}
		})
	}
	asking.Wait()
}

type place struct {
	topic     kadm.TopicID
	partition int32
	offset    int64
}

// contents remembers what some offsets hold.
type contents struct {
	mu      sync.Mutex
	byPlace map[place]diagnosis.Content
}

// addLastContents tells a group that is stuck on the last record from one that has only a transaction's marker left.
func (s *session) addLastContents(ctx context.Context, groups []*group, topics kadm.TopicDetails) {
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	c := &s.contents
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byPlace == nil || len(c.byPlace) > contentsKept {
		c.byPlace = map[place]diagnosis.Content{}
	}
	looks := 0
	for _, g := range groups {
		for i, p := range g.seen.Partitions {
			at := place{topics[p.Topic].ID, p.Partition, p.Committed}
			if p.Lag() != 1 || p.End != p.Committed+1 {
				continue
			}
			if c.byPlace[at] == "" && looks < looksMax {
				looks++
				c.byPlace[at] = s.contentAt(ctx, topics[p.Topic], at)
			}
			g.seen.Partitions[i].Last = c.byPlace[at]
		}
	}
}

// contentAt returns "" for a user who may not read the topic.
func (s *session) contentAt(ctx context.Context, topic kadm.TopicDetail, at place) (content diagnosis.Content) {
	_ = s.scan(ctx, topic, at.partition, at.offset, at.offset+1, func(in batch.Batch, _ *kmsg.Record, _ int64) bool {
		if content = diagnosis.Record; in.IsControl() {
			content = diagnosis.Marker
		}
		return false
	})
	return content
}
