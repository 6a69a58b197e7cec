package integration

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/cluster"
)

// Replies that span many transactions are put together while others end, and while segments roll and are cleaned.
func TestAReaderThatCatchesUpGetsJustTheCommittedRecords(t *testing.T) {
	t.Parallel()
	for name, configs := range map[string]map[string]*string{
		"one segment": nil,
		"compacted":   {"cleanup.policy": new("compact"), "segment.ms": new("20"), "min.cleanable.dirty.ratio": new("0"), "delete.retention.ms": new("0")},
	} {
		t.Run(name, func(t *testing.T) { readWhileWriting(t, configs) })
	}
}

func readWhileWriting(t *testing.T, configs map[string]*string) {
	c := cluster.Run(t, cluster.Config{Brokers: 1, Settings: []string{"transaction.state.log.num.partitions=1", "log.cleaner.backoff.ms=10"}})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	l := &ledger{t: t, ctx: ctx, cluster: c, copies: map[string]int{}, commits: make([]atomic.Int64, 4)}
	_, err := kadm.NewClient(l.client()).CreateTopic(ctx, ledgerPartitions, 1, configs, ledgerTopic)
	l.must(err)

	var writers sync.WaitGroup
	var stop atomic.Bool
	defer writers.Wait()
	defer stop.Store(true)
	for writer := range l.commits {
		writers.Go(func() { l.write(writer, &stop) })
	}
	for range 25 {
		l.awaitCommits()
		l.readInOrder(int(l.commits[0].Load()))
	}
}

// readInOrder reads one partition from its start through that many commits of the first writer.
func (l *ledger) readInOrder(commits int) {
	reader := l.client(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{ledgerTopic: {0: kgo.NewOffset().At(0)}}),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	defer reader.Close()
	for read := make([]int, len(l.commits)); read[0] < commits; {
		fetches := reader.PollFetches(l.ctx)
		l.must(fetches.Err())
		for record := range fetches.RecordsAll() {
			writer := int(record.Value[0] - '0')
			// Every fourth transaction is aborted.
			if want := fmt.Sprint(writer, "-", read[writer]+read[writer]/3); string(record.Value) != want {
				l.t.Fatalf("read %s at offset %d, want %s", record.Value, record.Offset, want)
			}
			read[writer]++
		}
	}
}
