package load

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/chaos/internal/history"
)

// tail reads all along, which catches records that are shown too early.
func (l *Load) tail(ctx context.Context) {
	client, err := kgo.NewClient(l.options("tail", kgo.ConsumeTopics(Inputs, Copies))...)
	if err != nil {
		l.journal.fail(err)
		return
	}
	defer client.Close()
	for ctx.Err() == nil {
		began := l.journal.Now()
		for _, r := range l.poll(ctx, client, "tail", "") {
			l.did(tailing+r.Topic, r.Partition, began)
		}
	}
}

// poll logs what it gets, and returns it with any control records.
func (l *Load) poll(ctx context.Context, client *kgo.Client, name, group string) []*kgo.Record {
	fetches := client.PollFetches(ctx)
	e := history.Event{Call: history.Read, Client: name, Group: group}
	records := fetches.Records()
	for _, r := range records {
		if !r.Attrs.IsControl() {
			e.Partition, e.Offset, e.ID = history.Partition{Topic: r.Topic, Index: r.Partition}, r.Offset, idOf(r)
			l.journal.Log(e, history.OK, nil)
		}
	}
	fetches.EachError(func(topic string, partition int32, err error) {
		if ctx.Err() != nil {
			return
		}
		e.Partition, e.Offset, e.ID = history.Partition{Topic: topic, Index: partition}, -1, history.ID{}
		l.journal.Log(e, history.Failed, err)
		if _, truncated := errors.AsType[*kgo.ErrDataLoss](err); truncated || errors.Is(err, kerr.OffsetOutOfRange) {
			l.journal.fail(fmt.Errorf("%s reading %s: %w", name, e.Partition, err))
		}
	})
	return records
}
