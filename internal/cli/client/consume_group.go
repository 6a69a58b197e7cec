package client

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

type (
	assignment   = map[string]map[int32]kgo.Offset
	offsetLister = func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error)
)

func (r *reader) groupOptions(p Properties, firstOffsets offsetLister) ([]kgo.Opt, error) {
	commits, errCommits := choose(p, "enable.auto.commit", "true", booleans())
	serverSide, errProtocol := choose(p, "group.protocol", "classic", map[string]bool{"classic": false, "consumer": true})
	session, errSession := p.Millis("session.timeout.ms", 45*time.Second)
	interval, errInterval := p.Millis("auto.commit.interval.ms", 5*time.Second)
	// The range assignor is the one that every client has.
	options := []kgo.Opt{
		kgo.ConsumerGroup(p["group.id"]), kgo.Balancers(kgo.RangeBalancer()), kgo.SessionTimeout(session), kgo.BlockRebalanceOnPoll(),
	}
	if serverSide {
		options = append(options, kgo.ServerSideBalancer())
	}
	if id := p["group.instance.id"]; id != "" {
		options = append(options, kgo.InstanceID(id))
	}
	if r.job.Joined != nil {
		options = append(options, kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { r.job.Joined() }))
	}
	r.commits = commits
	if commits {
		options = append(options, kgo.AutoCommitMarks(), kgo.AutoCommitInterval(interval),
			kgo.AdjustFetchOffsetsFn(func(ctx context.Context, assigned assignment) (assignment, error) {
				return assigned, r.commitFirstOffsets(ctx, assigned, firstOffsets)
			}))
	} else {
		options = append(options, kgo.DisableAutoCommit())
	}
	return options, cmp.Or(errCommits, errProtocol, errSession, errInterval)
}

// commitFirstOffsets stores where the group starts on partitions that are new to it. Otherwise
// a run that read nothing would leave no position, and the next would skip what came in between.
func (r *reader) commitFirstOffsets(ctx context.Context, assigned assignment, list offsetLister) error {
	var fresh kadm.TopicsSet
	for topic, partitions := range assigned {
		for index, offset := range partitions {
			if offset.EpochOffset().Offset < 0 {
				fresh.Add(topic, index)
			}
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	listed, err := list(ctx, fresh.Topics()...)
	if err != nil {
		return err
	}
	commit := map[string]map[int32]kgo.EpochOffset{}
	listed.Each(func(first kadm.ListedOffset) {
		if first.Err == nil && fresh.Lookup(first.Topic, first.Partition) {
			assigned[first.Topic][first.Partition] = kgo.NewOffset().At(first.Offset)
			put(commit, Partition{first.Topic, first.Partition}, kgo.EpochOffset{Epoch: -1, Offset: first.Offset})
		}
	})
	<-r.ready
	r.consumer.CommitOffsetsSync(ctx, commit, nil)
	return nil
}
