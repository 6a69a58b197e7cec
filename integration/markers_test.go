package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/cluster"
)

// Partitions whose only replica is down hold their markers back, which stops a coordinator at a chosen step.
func TestCoordinatorsDieAfterACommitAfterPrepareAndBetweenMarkers(t *testing.T) {
	settings := []string{"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1"}
	inBothModes(t, cluster.Config{Brokers: 4, Settings: settings}, func(t *testing.T, config cluster.Config) {
		s := siteOf(t, cluster.Prepare(t, config))
		// The holder starts once the internal topics have their replicas.
		holder := s.Node(4)
		if s.Etcd != nil {
			check(t, s.Etcd.Start())
		}
		for _, n := range s.Nodes[:3] {
			check(t, n.Start())
		}
		check(t, s.AwaitReady(patient(t)))
		s.coordinator(t, (*kadm.Client).FindTxnCoordinators)
		s.coordinator(t, (*kadm.Client).FindGroupCoordinators)
		s.heal(t)
		s.create(t, [][]int32{{1}, {holder.ID}, {holder.ID}})

		begin := func(id string, partitions ...int32) *kgo.Client {
			producer := s.newClient(t, kgo.TransactionalID(id), kgo.TransactionTimeout(10*time.Minute), kgo.RecordPartitioner(kgo.ManualPartitioner()))
			check(t, producer.BeginTransaction())
			for _, p := range partitions {
				check(t, producer.ProduceSync(patient(t), &kgo.Record{Topic: topic, Partition: p, Value: []byte(id)}).FirstErr())
			}
			return producer
		}
		aborted, prepared, between := begin("aborted", 0, 1), begin("prepared", 1, 2), begin("between", 0, 2)
		check(t, holder.Stop(patient(t)))
		check(t, aborted.EndTransaction(patient(t), kgo.TryAbort))
		check(t, prepared.EndTransaction(patient(t), kgo.TryCommit))
		check(t, between.EndTransaction(patient(t), kgo.TryCommit))
		s.wantCommitted(t, 0, "between")
		s.awaitStates(t, map[string]string{"aborted": "PrepareAbort", "prepared": "PrepareCommit", "between": "PrepareCommit"})

		for offset, find := range []finder{(*kadm.Client).FindTxnCoordinators, (*kadm.Client).FindGroupCoordinators} {
			s.awaitInSync(t, offsetsTopic)
			s.awaitInSync(t, "__transaction_state")
			victim := s.coordinator(t, find)
			s.afresh(t, func(ctx context.Context, client *kgo.Client) error {
				return commit(ctx, kadm.NewClient(client), int64(offset+1))
			})
			check(t, victim.Kill())
			if got := s.committed(t); got != int64(offset+1) {
				t.Fatalf("the offset is %d after %d was committed", got, offset+1)
			}
			check(t, victim.Start())
			check(t, s.AwaitReady(patient(t)))
		}

		s.heal(t)
		s.awaitStates(t, map[string]string{"aborted": "CompleteAbort", "prepared": "CompleteCommit", "between": "CompleteCommit"})
		s.wantCommitted(t, 0, "between")
		s.wantCommitted(t, 1, "prepared")
		s.wantCommitted(t, 2, "prepared", "between")
	})
}

type finder func(*kadm.Client, context.Context, ...string) kadm.FindCoordinatorResponses

func (s *site) coordinator(t *testing.T, find finder) *cluster.Node {
	t.Helper()
	var found kadm.FindCoordinatorResponse
	s.afresh(t, func(ctx context.Context, client *kgo.Client) error {
		found = find(kadm.NewClient(client), ctx, group)[group]
		return found.Err
	})
	return s.Node(found.NodeID)
}

func (s *site) awaitStates(t *testing.T, want map[string]string) {
	t.Helper()
	s.afresh(t, func(ctx context.Context, client *kgo.Client) error {
		listed, err := kadm.NewClient(client).ListTransactions(ctx, nil, nil)
		for id, state := range want {
			if got := listed[id].State; got != state {
				err = errors.Join(err, fmt.Errorf("%s is in state %q, not %s", id, got, state))
			}
		}
		return err
	})
}

// wantCommitted checks the first values that a read_committed consumer gets from a partition.
func (s *site) wantCommitted(t *testing.T, partition int32, want ...string) {
	t.Helper()
	reader := s.newClient(t, kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().AtStart()}}))
	defer reader.Close()
	var got []string
	for len(got) < len(want) {
		fetches := reader.PollFetches(patient(t))
		check(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			got = append(got, string(record.Value))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("partition %d has %q, want %q", partition, got, want)
	}
}
