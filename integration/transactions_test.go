package integration

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"sazava/integration/internal/cluster"
)

const (
	ledgerTopic      = "ledger"
	ledgerPartitions = 3
)

// A ledger is transactions that each write their name once to every partition.
type ledger struct {
	t       *testing.T
	ctx     context.Context
	cluster *cluster.Cluster

	mu sync.Mutex
	// copies is how often a reader must see a name. It lacks those whose outcome their producer never learnt.
	copies  map[string]int
	commits []atomic.Int64
}

func TestTransactionsStayAtomicThroughKillsOfTheirCoordinator(t *testing.T) {
	t.Parallel()
	c := cluster.Run(t, cluster.Config{Brokers: 3, Settings: []string{"min.insync.replicas=2", "transaction.state.log.num.partitions=1"}})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	l := &ledger{t: t, ctx: ctx, cluster: c, copies: map[string]int{}, commits: make([]atomic.Int64, 4)}
	admin := kadm.NewClient(l.client())
	if _, err := admin.CreateTopic(ctx, ledgerPartitions, 3, nil, ledgerTopic); err != nil {
		t.Fatal(err)
	}

	var writers sync.WaitGroup
	var stop atomic.Bool
	defer writers.Wait()
	defer cancel()
	for writer := range l.commits {
		writers.Go(func() { l.write(writer, &stop) })
	}
	for range 2 {
		l.awaitCommits()
		l.await("every replica is in sync", func() bool { return fullyReplicated(ctx, admin) })
		var coordinator kadm.FindCoordinatorResponse
		l.await("there is a coordinator", func() bool {
			coordinator = admin.FindTxnCoordinators(ctx, "any")["any"]
			return coordinator.Err == nil
		})
		l.must(c.Node(coordinator.NodeID).Kill())
		l.awaitCommits()
		l.must(c.Start(ctx))
	}
	stop.Store(true)
	writers.Wait()

	// A reader gets to this last transaction only if none before it hangs.
	last := l.client(kgo.TransactionalID("last"))
	l.must(l.transact(last, "last", kgo.TryCommit))
	l.check(l.readThrough("last"))
}

// write runs transactions, half of the writers in each protocol, and aborts every fourth.
func (l *ledger) write(writer int, stop *atomic.Bool) {
	options := []kgo.Opt{kgo.TransactionalID(fmt.Sprint("writer-", writer)), kgo.TransactionTimeout(10 * time.Minute)}
	if writer%2 == 1 {
		versions := kversion.Stable()
		versions.SetMaxKeyVersion(kmsg.Produce.Int16(), 11)
		versions.SetMaxKeyVersion(kmsg.EndTxn.Int16(), 4)
		options = append(options, kgo.MaxVersions(versions))
	}
	producer := l.client(options...)
	for n, clean := 0, true; l.ctx.Err() == nil && (!clean || !stop.Load()); n++ {
		outcome := kgo.TransactionEndTry(n%4 != 3)
		err := l.transact(producer, fmt.Sprint(writer, "-", n), outcome)
		if clean = err == nil; !clean {
			l.t.Logf("writer %d starts anew: %v", writer, err)
			producer.Close()
			producer = l.client(options...)
		} else if outcome == kgo.TryCommit {
			l.commits[writer].Add(1)
		}
	}
}

func (l *ledger) transact(producer *kgo.Client, name string, outcome kgo.TransactionEndTry) error {
	l.expect(name, 0)
	if err := producer.BeginTransaction(); err != nil {
		return err
	}
	var records []*kgo.Record
	for p := range int32(ledgerPartitions) {
		records = append(records, &kgo.Record{Topic: ledgerTopic, Partition: p, Key: []byte(name), Value: []byte(name)})
	}
	if err := producer.ProduceSync(l.ctx, records...).FirstErr(); err != nil {
		return err
	}
	err := producer.EndTransaction(l.ctx, outcome)
	switch {
	case outcome == kgo.TryAbort:
	case err == nil:
		l.expect(name, ledgerPartitions)
	default:
		l.mu.Lock()
		delete(l.copies, name)
		l.mu.Unlock()
	}
	return err
}

func (l *ledger) expect(name string, copies int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.copies[name] = copies
}

func (l *ledger) readThrough(last string) map[string]int {
	reader := l.client(kgo.ConsumeTopics(ledgerTopic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	seen := map[string]int{}
	for seen[last] < ledgerPartitions {
		fetches := reader.PollFetches(l.ctx)
		l.must(fetches.Err())
		for record := range fetches.RecordsAll() {
			seen[string(record.Value)]++
		}
	}
	return seen
}

func (l *ledger) check(seen map[string]int) {
	for name, want := range l.copies {
		if seen[name] != want {
			l.t.Errorf("transaction %s was read %d times, want %d", name, seen[name], want)
		}
	}
	maps.DeleteFunc(seen, func(_ string, copies int) bool { return copies == ledgerPartitions })
	if len(seen) > 0 {
		l.t.Errorf("torn or repeated transactions: %v", seen)
	}
}

func (l *ledger) awaitCommits() {
	for writer := range l.commits {
		goal := l.commits[writer].Load() + 5
		l.await("every writer commits", func() bool { return l.commits[writer].Load() >= goal })
	}
}

func fullyReplicated(ctx context.Context, admin *kadm.Client) bool {
	cluster, err := admin.Metadata(ctx)
	full := err == nil
	cluster.Topics.EachPartition(func(p kadm.PartitionDetail) { full = full && len(p.ISR) == 3 })
	return full
}

func (l *ledger) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(l.cluster.Seeds()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.MetadataMinAge(10*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 25 * time.Millisecond }))...)
	if err != nil {
		panic(err) // the options are constant, and a writer's goroutine cannot end the test
	}
	l.t.Cleanup(client.Close)
	return client
}

func (l *ledger) await(what string, holds func() bool) {
	l.t.Helper()
	for ; !holds(); time.Sleep(10 * time.Millisecond) {
		if l.ctx.Err() != nil {
			l.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (l *ledger) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}
