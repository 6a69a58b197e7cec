package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	groupCoordinator       = 0
	transactionCoordinator = 1
)

// transactionsLoad needs one node: its connections reach leader and coordinator alike.
func transactionsLoad(ctx context.Context, s *subject) error {
	return s.withTopic(ctx, 3, func(t topic) (err error) {
		addresses := make([]string, loadPartitions)
		writers := make([]transactionWriter, loadPartitions)
		for i := range writers {
			w := &writers[i]
			w.id, w.topic = fmt.Sprint("bench-", i), t.name
			for _, count := range []int{4, 3, 3} {
				template := shape{records: count, valueBytes: 100}.template()
				template.Attributes = transactionalAttribute
				w.templates = append(w.templates, template)
			}
			if addresses[i], err = s.findCoordinator(ctx, transactionCoordinator, w.id); err != nil {
				return err
			}
			if w.producer, err = initProducer(ctx, addresses[i], &w.id); err != nil {
				return err
			}
		}
		return repeatOnEach(ctx, s, "transactions", "commits", addresses, func(i int32, c *conn) error { return writers[i].commitOne(ctx, c) })
	})
}

// repeatOnEach meters step, run again and again on a connection to each address.
func repeatOnEach(ctx context.Context, s *subject, load, unit string, addresses []string, step func(int32, *conn) error) error {
	var m meter
	end := time.Now().Add(loadDuration)
	err := m.burst(ctx, s, addresses, func(i int32, c *conn) (done int, err error) {
		for ; err == nil && time.Now().Before(end); done++ {
			err = step(i, c)
		}
		return done, err
	})
	m.record(s, load, unit, 1)
	return err
}

// A transactionWriter speaks KIP-890's protocol, as Kafka 4's clients do.
type transactionWriter struct {
	id, topic string
	producer  producer
	// templates holds a batch for each partition.
	templates []kmsg.RecordBatch
}

func (w *transactionWriter) commitOne(ctx context.Context, c *conn) error {
	write := produceRequest(w.topic, nil, 0, 1, 2)
	write.Version, write.TransactionID = 12, &w.id
	for i, template := range w.templates {
		write.Topics[0].Partitions[i].Records = seal(template, w.producer, 0)
	}
	err := whileBusy(ctx, func() error {
		resp, err := write.RequestWith(ctx, c)
		if err != nil {
			return err
		}
		return produceError(resp)
	})
	if err != nil {
		return err
	}
	end := &kmsg.EndTxnRequest{Version: 5, TransactionalID: w.id, ProducerID: w.producer.id, ProducerEpoch: w.producer.epoch, Commit: true}
	return whileBusy(ctx, func() error {
		resp, err := end.RequestWith(ctx, c)
		if err != nil {
			return err
		}
		w.producer = producer{resp.ProducerID, resp.ProducerEpoch}
		return kerr.ErrorForCode(resp.ErrorCode)
	})
}

// whileBusy repeats a step at once while the last transaction is still ending, so that no client back-off is measured.
func whileBusy(ctx context.Context, step func() error) error {
	for {
		if err := step(); ctx.Err() != nil || !errors.Is(err, kerr.ConcurrentTransactions) && !errors.Is(err, kerr.NotEnoughReplicas) {
			return err
		}
	}
}

func commitsLoad(ctx context.Context, s *subject) error {
	return s.withTopic(ctx, loadPartitions, func(t topic) (err error) {
		addresses := make([]string, loadPartitions)
		commits := make([]*kmsg.OffsetCommitRequest, loadPartitions)
		for i := range commits {
			commits[i] = &kmsg.OffsetCommitRequest{Version: 8, Group: fmt.Sprint("bench-", i), Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{
				{Topic: t.name, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: int32(i), LeaderEpoch: -1}}},
			}}
			if addresses[i], err = s.findCoordinator(ctx, groupCoordinator, commits[i].Group); err != nil {
				return err
			}
			err = retry(ctx, "commit a first offset", func(ctx context.Context) error {
				resp, err := ask(ctx, addresses[i], commits[i].RequestWith)
				return commitError(resp, err)
			})
			if err != nil {
				return err
			}
		}
		return repeatOnEach(ctx, s, "offsets", "commits", addresses, func(i int32, c *conn) error {
			commits[i].Topics[0].Partitions[0].Offset++
			return commitError(commits[i].RequestWith(ctx, c))
		})
	})
}

func commitError(resp *kmsg.OffsetCommitResponse, err error) error {
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
}
