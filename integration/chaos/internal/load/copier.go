package load

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"sazava/integration/chaos/internal/history"
)

const abortEvery = 5

// copier reads, processes and writes. The odd ones speak the transaction protocol before KIP-890.
func (l *Load) copier(index int) life {
	options := []kgo.Opt{kgo.TransactionalID(fmt.Sprint("copier", index)), kgo.TransactionTimeout(2 * Session)}
	if index%2 == 1 {
		versions := kversion.Stable()
		versions.SetMaxKeyVersion(kmsg.Produce.Int16(), 11)
		versions.SetMaxKeyVersion(kmsg.EndTxn.Int16(), 4)
		versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
		options = append(options, kgo.MaxVersions(versions))
	}
	return func(ctx context.Context, name string) error {
		session, err := kgo.NewGroupTransactSession(l.groupOptions(name, copyingGroup, options...)...)
		if err != nil {
			return err
		}
		defer session.Close()
		c := copier{Load: l, session: session, name: name}
		// The transaction that a predecessor left open would hold the group's offsets back.
		if _, _, err := session.Client().ProducerID(ctx); err != nil {
			l.journal.Log(history.Event{Call: history.End, Client: name, Txn: name}, history.Failed, err)
			return nil
		}
		for n := 1; sleep(ctx, pace); n++ {
			inputs := l.poll(ctx, session.Client(), name, copyingGroup)
			if len(inputs) > 0 && !c.transact(ctx, fmt.Sprint(name, "/", n), inputs, n%abortEvery != 0) {
				break
			}
		}
		return nil
	}
}

type copier struct {
	*Load
	session *kgo.GroupTransactSession
	name    string
	sent    int64
}

// transact says whether the session can go on.
func (c *copier) transact(ctx context.Context, txn string, inputs []*kgo.Record, commit bool) bool {
	began := c.journal.Now()
	end := history.Event{Call: history.End, Client: c.name, Txn: txn}
	err := c.session.Begin()
	if err == nil {
		err = c.copy(ctx, txn, inputs)
	}
	if err == nil && !commit {
		_, err = c.session.End(ctx, kgo.TryAbort)
	}
	if err != nil || !commit {
		c.journal.Log(end, history.Failed, err)
		return err == nil
	}

	offsets := c.session.Client().UncommittedOffsets()[Inputs]
	for p, at := range offsets {
		e := offsetEvent(history.Commit, c.name, copyingGroup, p, at.Offset)
		e.Txn = txn
		c.journal.Log(e, history.Begun, nil)
	}
	c.journal.Log(end, history.Begun, nil)
	committed, err := c.session.End(ctx, kgo.TryCommit)
	if err == nil && !committed {
		c.journal.Log(end, history.Failed, nil)
		return true
	}
	c.journal.Log(end, okOrUnknown(err), err)
	if committed {
		for p := range offsets {
			c.did(copyingGroup, p, began)
		}
	}
	return err == nil
}

// copy deals the copies out, so that most transactions span partitions.
func (c *copier) copy(ctx context.Context, txn string, inputs []*kgo.Record) (err error) {
	answers := make(chan error, len(inputs))
	for _, input := range inputs {
		c.sent++
		c.produce(c.session.Client(), history.Event{
			Client: c.name, Txn: txn, Partition: history.Partition{Topic: Copies, Index: int32(c.sent % Partitions)},
			ID: history.ID{Writer: c.name, Number: c.sent}, Source: idOf(input),
		}, func(err error) { answers <- err })
	}
	for range inputs {
		select {
		case answer := <-answers:
			err = cmp.Or(err, answer)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}
