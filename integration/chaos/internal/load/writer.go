package load

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/chaos/internal/history"
)

// maxUnanswered bounds what piles up behind a partition with no leader.
const maxUnanswered = 20

// write keeps several requests in flight, so that retries could overtake each other.
func (l *Load) write(ctx context.Context, name string) error {
	client, err := kgo.NewClient(l.options(name, kgo.StopProducerOnDataLossDetected())...)
	if err != nil {
		return err
	}
	var pending sync.WaitGroup
	defer pending.Wait()
	defer client.Close()
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var slots [Partitions]chan struct{}
	for p := range slots {
		slots[p] = make(chan struct{}, maxUnanswered)
	}
	for number := int64(0); sleep(ctx, pace/Partitions); number++ {
		p, began := int32(number%Partitions), l.journal.Now()
		select {
		case slots[p] <- struct{}{}:
		default:
			continue
		}
		pending.Add(1)
		l.produce(client, history.Event{Client: name, Partition: history.Partition{Topic: Inputs, Index: p}, ID: history.ID{Writer: name, Number: number}}, func(err error) {
			defer pending.Done()
			<-slots[p]
			if err != nil {
				giveUp()
			} else {
				l.did(writing, p, began)
			}
		})
	}
	return nil
}

func (l *Load) produce(client *kgo.Client, e history.Event, done func(error)) {
	e.Call = history.Write
	l.journal.Log(e, history.Begun, nil)
	record := &kgo.Record{Topic: e.Topic, Partition: e.Index, Value: []byte(e.ID.String())}
	client.Produce(context.Background(), record, func(r *kgo.Record, err error) {
		e.Offset = r.Offset
		l.journal.Log(e, okOrUnknown(err), err)
		// The broker lacks what it had acknowledged to this producer.
		if errors.Is(err, kerr.OutOfOrderSequenceNumber) && e.Txn == "" {
			l.journal.fail(fmt.Errorf("writing %s: %w", e.ID, err))
		}
		done(err)
	})
}

// okOrUnknown never says failed: the client retries, and an earlier try may have got through.
func okOrUnknown(err error) history.Outcome {
	if err != nil {
		return history.Unknown
	}
	return history.OK
}

// idOf gives a damaged value an id that nobody sent.
func idOf(r *kgo.Record) history.ID {
	writer, digits, _ := strings.Cut(string(r.Value), "#")
	number, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return history.ID{Writer: strconv.Quote(string(r.Value))}
	}
	return history.ID{Writer: writer, Number: number}
}
