package integration

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/cluster"
)

const (
	group        = "readers"
	offsetsTopic = "__consumer_offsets"
)

func commit(ctx context.Context, admin *kadm.Client, offset int64) error {
	return admin.CommitAllOffsets(ctx, group, kadm.Offsets{topic: {0: {Topic: topic, At: offset, LeaderEpoch: -1}}})
}

// committed returns the group's offset in the first partition, or 0.
func (s *site) committed(t *testing.T) (offset int64) {
	t.Helper()
	s.afresh(t, func(ctx context.Context, client *kgo.Client) error {
		offsets, err := kadm.NewClient(client).FetchOffsets(ctx, group)
		offset = offsets[topic][0].At
		return errors.Join(err, offsets.Error())
	})
	return offset
}

func TestKillKeepsRecordsAndCommits(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Settings: []string{"log.roll.ms=100"}})
	load := s.load(t, [][]int32{{1}, {1}, {1}})
	var acknowledged int64
	for range 4 {
		acknowledged++
		eventually(t, func(ctx context.Context) error { return commit(ctx, s.admin, acknowledged) })
		committer := s.newClient(t)
		ctx, stop := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		wg.Go(func() {
			for commit(ctx, kadm.NewClient(committer), acknowledged+1) == nil {
				acknowledged++
			}
		})
		load.Send(200, 1000)
		flows(t, load)
		load.Send(200, 1000)
		check(t, s.Node(1).Kill())
		stop()
		committer.Close()
		wg.Wait()

		s.heal(t)
		// One more may have been stored, but not answered.
		if got := s.committed(t); got != acknowledged && got != acknowledged+1 {
			t.Fatalf("the offset is %d after %d was acknowledged", got, acknowledged)
		}
	}
	s.verify(t, load)
}

func TestCoordinatorMovesWithItsMembersAndOffsets(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 3, Settings: []string{"offsets.topic.num.partitions=3"}})
	load := s.load(t, spread())
	m := s.join(t)
	var offset int64
	commitNext := func() {
		t.Helper()
		offset++
		s.afresh(t, func(ctx context.Context, client *kgo.Client) error { return m.commit(ctx, client, offset) })
	}
	commitNext()
	for _, end := range []func(*cluster.Node) error{
		(*cluster.Node).Kill,
		func(n *cluster.Node) error { return n.Stop(patient(t)) },
	} {
		s.awaitInSync(t, offsetsTopic)
		var found kadm.FindCoordinatorResponse
		s.afresh(t, func(ctx context.Context, client *kgo.Client) error {
			found = kadm.NewClient(client).FindGroupCoordinators(ctx, group)[group]
			return found.Err
		})
		check(t, end(s.Node(found.NodeID)))

		if got := s.committed(t); got != offset {
			t.Fatalf("the offset is %d after %d was committed", got, offset)
		}
		s.afresh(t, m.heartbeat)
		commitNext()
		s.heal(t)
	}
	s.verify(t, load)
}

func TestInternalTopicsWidenAsBrokersJoin(t *testing.T) {
	t.Parallel()
	s := siteOf(t, cluster.Prepare(t, cluster.Config{Brokers: 3, Controllers: 1, Settings: []string{
		"offsets.topic.replication.factor=", "transaction.state.log.replication.factor=", "transaction.state.log.min.isr=",
	}}))
	check(t, s.Node(4).Start())
	check(t, s.Node(1).Start())
	check(t, s.AwaitReady(patient(t)))
	s.load(t, [][]int32{{1}}).Close()
	eventually(t, func(ctx context.Context) error { return commit(ctx, s.admin, 7) })
	producerID := func() (id int64) {
		eventually(t, func(ctx context.Context) (err error) {
			if id, _, err = s.newClient(t, kgo.TransactionalID("writer")).ProducerID(ctx); err != nil {
				return fmt.Errorf("starting a transactional producer: %w", err)
			}
			return nil
		})
		return id
	}
	before := producerID()

	s.heal(t)
	for _, name := range []string{offsetsTopic, "__transaction_state"} {
		s.awaitPartitions(t, name, func(p kadm.PartitionDetail) bool { return len(p.Replicas) == 3 && len(p.ISR) == 3 })
	}
	check(t, s.Node(1).Kill())
	if offset, after := s.committed(t), producerID(); offset != 7 || after != before {
		t.Errorf("the offset is %d, and producer %d has become %d", offset, before, after)
	}
}
