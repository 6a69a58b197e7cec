package load

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/chaos/internal/history"
)

const auditor = "auditor"

// AskPositions logs every group's offsets. The cluster must be whole, as a
// coordinator that is cut off may give old ones.
func (l *Load) AskPositions(ctx context.Context) error {
	return l.Ask(ctx, func(ctx context.Context, admin *kadm.Client) error {
		for _, group := range []string{classicGroup, consumerGroup, copyingGroup} {
			if _, err := l.positions(ctx, admin, group); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *Load) positions(ctx context.Context, admin *kadm.Client, group string) (at [Partitions]int64, err error) {
	asked := l.journal.Now()
	offsets, err := admin.FetchOffsets(ctx, group)
	if err := errors.Join(err, offsets.Error()); err != nil {
		return at, fmt.Errorf("fetching the offsets of %s: %w", group, err)
	}
	for p := range int32(Partitions) {
		at[p] = -1
		if offset, found := offsets.Lookup(Inputs, p); found {
			at[p] = offset.At
		}
		l.logPosition(auditor, group, p, at[p], asked)
	}
	return at, nil
}

// Audit reads every topic from their start, and checks the history.
func (l *Load) Audit(ctx context.Context) error {
	return errors.Join(l.readAll(ctx), l.bulk.Reread(ctx), l.journal.judge(func(c *history.Checker) []history.Anomaly {
		defer c.Forget(auditor)
		return c.Anomalies()
	}))
}

// Finish stops the writers, lets the copiers catch up, and gives the last verdict.
func (l *Load) Finish(ctx context.Context) error {
	l.stopWriters()
	l.writers.Wait()
	if err := errors.Join(l.bulk.Verify(ctx), l.Ask(ctx, l.allCopied), l.finishSharing(ctx)); err != nil {
		return err
	}
	l.Close()
	if err := errors.Join(l.readAll(ctx), l.AskPositions(ctx)); err != nil {
		return err
	}
	return l.journal.judge(func(c *history.Checker) []history.Anomaly { return c.Final(auditor, copyingGroup) })
}

func (l *Load) allCopied(ctx context.Context, admin *kadm.Client) error {
	ends, err := admin.ListEndOffsets(ctx, Inputs)
	if err := errors.Join(err, ends.Error()); err != nil {
		return err
	}
	copied, err := l.positions(ctx, admin, copyingGroup)
	for p, end := range ends[Inputs] {
		if err == nil && copied[p] != end.Offset {
			err = fmt.Errorf("the copiers are at %d of %d in partition %d", copied[p], end.Offset, p)
		}
	}
	return err
}

// readAll gets to the high watermarks only if no transaction hangs.
func (l *Load) readAll(ctx context.Context) error {
	unread := map[history.Partition]int64{}
	err := l.Ask(ctx, func(ctx context.Context, admin *kadm.Client) error {
		ends, err := admin.ListEndOffsets(ctx, Inputs, Copies)
		ends.Each(func(end kadm.ListedOffset) {
			unread[history.Partition{Topic: end.Topic, Index: end.Partition}] = end.Offset
		})
		return errors.Join(err, ends.Error())
	})
	if err != nil {
		return fmt.Errorf("listing end offsets: %w", err)
	}
	client, err := kgo.NewClient(l.options(auditor, kgo.ConsumeTopics(Inputs, Copies), kgo.KeepControlRecords())...)
	if err != nil {
		return err
	}
	defer client.Close()
	for len(unread) > 0 {
		if ctx.Err() != nil {
			return fmt.Errorf("reading from the start did not reach %v", unread)
		}
		for _, r := range l.poll(ctx, client, auditor, "") {
			if p := (history.Partition{Topic: r.Topic, Index: r.Partition}); r.Offset+1 >= unread[p] {
				delete(unread, p)
			}
		}
	}
	return nil
}
