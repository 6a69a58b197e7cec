// Package load runs paced clients, and logs their calls in a Journal.
//
// Idempotent writers fill one topic. Two groups consume it and commit, one in
// each group protocol. A third copies it to another topic in transactions that
// carry its offsets. A reader with no group follows both topics. A third topic takes
// thousands of records a second, too many to log: each must be at the offset of its number.
// A share group works through the first topic, and has a topic for its dead letters.
//
// # Invariants
//
//   - A call is logged as failed only when it cannot have taken effect.
//   - A client that breaks is replaced, so the load outlasts any fault.
package load

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/workload"
)

const (
	// Inputs is the topic of the idempotent writers.
	Inputs = "inputs"
	// Copies is the topic of the transactions.
	Copies = "copies"
	// Bulk is the topic of the heavy writer.
	Bulk = "bulk"
	// BulkRate is that writer's records a second.
	BulkRate = 3000
	// Partitions is how many each topic has.
	Partitions = 3

	classicGroup, consumerGroup, copyingGroup = "classic", "consumer", "copiers"

	pace = 200 * time.Millisecond
)

// A Load is the running clients.
type Load struct {
	seeds   []string
	journal *Journal
	bulk    *workload.Load

	stopWriters, stopOthers context.CancelFunc
	writers, others         sync.WaitGroup
	// running ends with stopOthers, and sharing is set by StartSharing.
	running context.Context
	sharing bool

	mu sync.Mutex
	// done holds when the latest success of each duty began, on the journal's clock.
	done map[duty]time.Duration
}

// A duty is what must go on in each partition.
type duty struct {
	name      string
	partition int32
}

const writing, tailing = "write", "read "

// Start creates the topics and starts the clients.
func Start(ctx context.Context, seeds []string, journal *Journal) (*Load, error) {
	l := &Load{seeds: seeds, journal: journal, done: map[duty]time.Duration{}}
	if err := l.Ask(ctx, createTopics); err != nil {
		return nil, fmt.Errorf("creating the topics: %w", err)
	}
	var err error
	if l.bulk, err = workload.StartAt(seeds, Bulk, Partitions, workload.Rate{Records: BulkRate / Partitions, Size: 16}, patientOptions(Bulk)...); err != nil {
		return nil, err
	}
	for p := range int32(Partitions) {
		for _, name := range []string{writing, tailing + Inputs, tailing + Copies, classicGroup, consumerGroup, copyingGroup} {
			l.done[duty{name, p}] = -1
		}
	}
	writers, stopWriters := context.WithCancel(context.Background())
	others, stopOthers := context.WithCancel(context.Background())
	l.stopWriters, l.stopOthers, l.running = stopWriters, stopOthers, others
	l.others.Go(func() { l.tail(others) })
	for i := range 2 {
		l.writers.Go(func() { l.repeat(writers, fmt.Sprint("writer", i), l.write) })
		l.others.Go(func() { l.repeat(others, fmt.Sprint("copier", i), l.copier(i)) })
		l.others.Go(func() { l.repeat(others, fmt.Sprint(classicGroup, i), l.member(classicGroup, i == 1)) })
		l.others.Go(func() { l.repeat(others, fmt.Sprint(consumerGroup, i), l.member(consumerGroup, i == 1)) })
	}
	return l, nil
}

func createTopics(ctx context.Context, admin *kadm.Client) error {
	created, err := admin.CreateTopics(ctx, Partitions, 3, nil, Inputs, Copies, Bulk)
	for _, topic := range created {
		if !errors.Is(topic.Err, kerr.TopicAlreadyExists) {
			err = errors.Join(err, topic.Err)
		}
	}
	return err
}

// A life is a client from its start to its close.
type life func(ctx context.Context, name string) error

func (l *Load) repeat(ctx context.Context, name string, live life) {
	for n := 0; sleep(ctx, pace); n++ {
		if err := live(ctx, fmt.Sprint(name, ".", n)); err != nil {
			l.journal.fail(fmt.Errorf("%s: %w", name, err))
			return
		}
	}
}

// patientOptions suit a cluster in which packets vanish.
func patientOptions(name string) []kgo.Opt {
	return []kgo.Opt{
		kgo.ClientID(name), kgo.DialTimeout(2 * time.Second), kgo.RequestTimeoutOverhead(3 * time.Second),
		kgo.MetadataMinAge(pace), kgo.RetryBackoffFn(func(int) time.Duration { return pace }),
		// A leader that is cut off from the others does not know that it has been replaced.
		kgo.MetadataMaxAge(3 * time.Second), kgo.UnknownTopicRetries(-1),
	}
}

func (l *Load) options(name string, more ...kgo.Opt) []kgo.Opt {
	return slices.Concat(workload.Options(l.seeds), patientOptions(name), append(more,
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// Truncation below a reader's position is then an error.
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()), kgo.ConsumeResetOffset(kgo.NoResetOffset())))
}

// Ask tries until it gets nil, with a new client each time, so that nothing comes from a cache.
func (l *Load) Ask(ctx context.Context, try func(context.Context, *kadm.Client) error) error {
	return Await(ctx, func() error {
		client, err := kgo.NewClient(l.options("admin")...)
		if err != nil {
			return err
		}
		defer client.Close()
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		return try(ctx, kadm.NewClient(client))
	})
}

// Await tries until it gets nil, or else returns the last error.
func Await(ctx context.Context, try func() error) error {
	for {
		if err := try(); err == nil || !sleep(ctx, pace) {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func (l *Load) did(name string, partition int32, began time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done[duty{name, partition}] = max(began, l.done[duty{name, partition}])
}

// AwaitProgress returns once every kind of client has succeeded in every partition, in calls made from now on.
func (l *Load) AwaitProgress(ctx context.Context) error {
	return errors.Join(l.awaitDuties(ctx, func(duty) bool { return true }), l.bulk.AwaitProgress(ctx))
}

// BulkAcknowledged returns how many of the heavy writer's records were acknowledged.
func (l *Load) BulkAcknowledged() int64 { return l.bulk.Acknowledged() }

// ExpectDamage is that of the heavy writer's consumer. The other clients note any failed read, and ask again.
func (l *Load) ExpectDamage() (mended func(context.Context) error) { return l.bulk.ExpectDamage() }

// AwaitWrites is AwaitProgress for the idempotent writers alone.
func (l *Load) AwaitWrites(ctx context.Context) error {
	return l.awaitDuties(ctx, func(d duty) bool { return d.name == writing })
}

func (l *Load) awaitDuties(ctx context.Context, wanted func(duty) bool) error {
	since := l.journal.Now()
	return Await(ctx, func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		idle := slices.DeleteFunc(slices.Collect(maps.Keys(l.done)), func(d duty) bool { return !wanted(d) || l.done[d] > since })
		if len(idle) > 0 {
			return fmt.Errorf("no progress in %v", idle)
		}
		return nil
	})
}

// Close ends the clients.
func (l *Load) Close() {
	l.stopWriters()
	l.stopOthers()
	l.writers.Wait()
	l.others.Wait()
	l.bulk.Close()
}
