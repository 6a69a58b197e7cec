package load

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/integration/chaos/internal/history"
)

const (
	// Session is how long a group waits for a silent member. Brokers must allow it.
	Session = 6 * time.Second
	// Heartbeat is how often a member speaks.
	Heartbeat = 500 * time.Millisecond
	// visit is how long a member that comes and goes stays.
	visit = 15 * time.Second
)

// groupOptions log the offsets that a member is told to start from.
func (l *Load) groupOptions(name, group string, more ...kgo.Opt) []kgo.Opt {
	var assigned atomic.Int64
	return l.options(name, append(more,
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(Inputs), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(Session), kgo.RebalanceTimeout(Session), kgo.HeartbeatInterval(Heartbeat),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { assigned.Store(int64(l.journal.Now())) }),
		kgo.OnOffsetsFetched(func(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
			for _, topic := range response.Topics {
				for _, p := range topic.Partitions {
					if p.ErrorCode == 0 {
						l.logPosition(name, group, p.Partition, p.Offset, time.Duration(assigned.Load()))
					}
				}
			}
			return nil
		}))...)
}

func (l *Load) logPosition(name, group string, partition int32, offset int64, asked time.Duration) {
	e := offsetEvent(history.Position, name, group, partition, offset)
	e.Asked = asked
	l.journal.Log(e, history.OK, nil)
}

func offsetEvent(call history.Call, name, group string, partition int32, offset int64) history.Event {
	return history.Event{Call: call, Client: name, Group: group, Partition: history.Partition{Topic: Inputs, Index: partition}, Offset: offset}
}

// member consumes and commits. A visitor leaves now and then, to cause rebalances.
func (l *Load) member(group string, visitor bool) life {
	return func(ctx context.Context, name string) error {
		options := []kgo.Opt{kgo.BlockRebalanceOnPoll()}
		if group == consumerGroup {
			options = append(options, kgo.ServerSideBalancer())
		}
		client, err := kgo.NewClient(l.groupOptions(name, group, options...)...)
		if err != nil {
			return err
		}
		defer client.CloseAllowingRebalance()
		stay := ctx
		if visitor {
			var leave context.CancelFunc
			stay, leave = context.WithTimeout(ctx, visit)
			defer leave()
		}
		for sleep(stay, pace) {
			l.poll(stay, client, name, group)
			l.commit(ctx, client, name, group)
			client.AllowRebalance()
		}
		return nil
	}
}

func (l *Load) commit(ctx context.Context, client *kgo.Client, name, group string) {
	began, offsets := l.journal.Now(), client.UncommittedOffsets()
	if len(offsets) == 0 {
		return
	}
	answers := map[int32]error{}
	for p, at := range offsets[Inputs] {
		l.journal.Log(offsetEvent(history.Commit, name, group, p, at.Offset), history.Begun, nil)
		answers[p] = errors.New("the answer lacks the partition")
	}
	client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		if err != nil {
			for p := range answers {
				answers[p] = err
			}
			return
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				answers[p.Partition] = kerr.ErrorForCode(p.ErrorCode)
			}
		}
	})
	for p, err := range answers {
		l.journal.Log(offsetEvent(history.Commit, name, group, p, offsets[Inputs][p].Offset), okOrUnknown(err), err)
		if err == nil {
			l.did(group, p, began)
		}
	}
}
