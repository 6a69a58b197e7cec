package replication

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
	"sazava/protocol/batch"
	"sazava/replication/partition"
	"sazava/storage/producers"
)

var minISR2 = map[string]string{"min.insync.replicas": "2"}

func TestAcksAllWaitsForEveryInSyncReplica(t *testing.T) {
	c := newCluster(t, 3, nil)
	c.create("t", 1, minISR2, 0, 1, 2)
	leader := c.nodes[0].partition("t", 0)
	produce(t, leader, "a")

	c.nodes[2].cut.Store(true)
	receipt := send(t, leader, "b")
	eventually(t, "the reachable follower has it", func() bool { return c.nodes[1].partition("t", 0).Offsets().End == 2 })
	wantUnsettled(t, leader, receipt)
	hidden := c.nodes[0].connect().one(ask("t", 2))
	wantEqual(t, "error between watermark and end", hidden.ErrorCode, 0)
	wantEqual(t, "values seen", len(valuesOf(t, c.nodes[0].connect().one(ask("t", 0)).RecordBatches)), 1)

	c.nodes[2].cut.Store(false)
	must(t, settle(leader, receipt))
	wantEqual(t, "the slow follower's end", c.nodes[2].partition("t", 0).Offsets().End, 2)
}

func TestISRShrinksAndGrows(t *testing.T) {
	c := newCluster(t, 3, map[string]string{"replica.lag.time.max.ms": "1500", "replica.fetch.wait.max.ms": "20"})
	c.create("t", 1, minISR2, 0, 1, 2)
	leader := c.nodes[0].partition("t", 0)
	c.nodes[1].cut.Store(true)
	c.nodes[2].cut.Store(true)
	wantError(t, settle(leader, send(t, leader, "a")), kerr.NotEnoughReplicasAfterAppend)
	c.awaitISR("t", 0)
	_, err := leader.Append(write("b", nil))
	wantError(t, err, kerr.NotEnoughReplicas)

	c.nodes[1].cut.Store(false)
	c.nodes[2].cut.Store(false)
	c.awaitISR("t", 0, 1, 2)
	eventually(t, "the tail is committed", func() bool { return leader.Offsets().HighWatermark == leader.Offsets().End })
}

func TestAnIdleFollowerRejoinsAfterTheControllerRemovedIt(t *testing.T) {
	c := newCluster(t, 2, nil)
	c.create("t", 1, nil, 0, 1)
	produce(t, c.nodes[0].partition("t", 0), "a")
	c.edit("t", 0, func(p *metadata.Partition) { p.ISR = []int32{0} })
	c.awaitISR("t", 0, 1)
}

func TestManyISRChangesDoNotFloodTheLog(t *testing.T) {
	const changes = 3 * isrLinesMax
	c := newCluster(t, 2, nil)
	c.create("t", 1, nil, 0, 1)
	for range changes {
		c.edit("t", 0, func(p *metadata.Partition) { p.ISR = []int32{0} })
		c.awaitISR("t", 0, 1)
	}
	if lines := c.nodes[0].logged.Load(); lines < isrLinesMax || lines >= changes {
		t.Fatalf("%d changes took %d lines", changes, lines)
	}
}

// nearFollowers also makes the high watermark reach followers without waiting for more records.
var nearFollowers = map[string]string{"replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector"}

func TestAlternatingLeadersWithUnreplicatedTailsConverge(t *testing.T) {
	c := newCluster(t, 3, nearFollowers)
	c.create("t", 1, minISR2, 0, 1, 2)
	produce(t, c.nodes[0].partition("t", 0), "committed")
	for _, n := range c.nodes {
		n.cut.Store(true)
	}
	for round, leader := range []int32{0, 1, 0, 1, 0} {
		c.elect("t", leader, 2)
		p := c.nodes[leader].partition("t", 0)
		receipt := send(t, p, strconv.Itoa(round))
		c.elect("t", 2, 0, 1)
		wantError(t, settle(p, receipt), kerr.NotLeaderForPartition)
	}
	c.elect("t", 1, 2)
	_, err := c.nodes[1].partition("t", 0).ListOffset(partition.OffsetQuery{Timestamp: partition.Latest, LeaderEpoch: -1})
	wantError(t, err, kerr.OffsetNotAvailable)
	for _, n := range c.nodes {
		n.cut.Store(false)
	}
	produce(t, c.nodes[1].partition("t", 0), "last")
	for _, n := range c.nodes {
		n.holds("t", "committed", "1", "3", "last")
	}
	c.awaitISR("t", 0, 1, 2)
}

func TestALogWithNoEpochsIsCutToItsHighWatermark(t *testing.T) {
	c := newCluster(t, 2, nearFollowers)
	id := c.create("t", 1, nil, 0)
	produce(t, c.nodes[0].partition("t", 0), "a", "b", "c")

	follower := c.nodes[1]
	log, err := follower.store.OpenLog(metadata.TopicPartition{Topic: "t"}, id, follower.settings.Load().Topic(nil))
	must(t, err)
	// The committed record differs from the leader's only to show that it is not fetched again.
	for _, value := range []string{"committed", "uncommitted"} {
		w := write(value, nil)
		checked, err := log.Check(w.Records, w.Origin, w.Now)
		must(t, err)
		_, err = log.Append(checked, producers.AppendOptions{LeaderEpoch: -1, Now: w.Now})
		must(t, err)
	}
	log.SetHighWatermark(1)
	wantEqual(t, "last epoch", log.LastEpoch(), -1)

	c.edit("t", 0, func(p *metadata.Partition) { p.Replicas = []int32{0, 1} })
	follower.holds("t", "committed", "b", "c")
}

func TestNoAcknowledgedRecordIsLostAsLeadersChangeUnderLoad(t *testing.T) {
	c := newCluster(t, 3, nearFollowers)
	c.create("t", 1, minISR2, 0, 1, 2)
	var want []string
	var producer sync.WaitGroup
	done := make(chan struct{})
	producer.Go(func() {
		defer close(done)
		for len(want) < 600 && !t.Failed() {
			p, value := c.nodes[c.state("t").Leader].partition("t", 0), strconv.Itoa(len(want))
			receipt, err := p.Append(write(value, &batch.Producer{ID: 7, BaseSequence: int32(len(want))}))
			if err == nil {
				err = settle(p, receipt)
			}
			switch {
			case err == nil && receipt.BaseOffset == int64(len(want)):
				want = append(want, value)
			case !errors.Is(err, kerr.NotLeaderForPartition):
				t.Errorf("record %s went to offset %d: %v", value, receipt.BaseOffset, err)
			}
		}
	})
	for leader := int32(1); ; leader = (leader + 1) % 3 {
		p, finished := c.nodes[leader].partition("t", 0), false
		before := p.Offsets().End
		eventually(t, "progress", func() bool {
			select {
			case <-done:
				finished = true
			default:
			}
			return finished || p.Offsets().End > before+10
		})
		if finished {
			break
		}
		c.elect("t", leader, (leader+1)%3, (leader+2)%3)
	}
	producer.Wait()
	for _, n := range c.nodes {
		n.holds("t", want...)
	}
}

func TestANewPartitionDoesNotWaitBehindAParkedFetch(t *testing.T) {
	c := newCluster(t, 2, nil)
	c.create("old", 1, nil, 0, 1)
	produce(t, c.nodes[0].partition("old", 0), "a")
	eventually(t, "the follower parks", func() bool {
		before := c.nodes[1].fetches.Load()
		time.Sleep(100 * time.Millisecond)
		return c.nodes[1].fetches.Load() == before
	})
	c.create("new", 1, nil, 0, 1)
	produce(t, c.nodes[0].partition("new", 0), "b")
	produce(t, c.nodes[0].partition("old", 0), "c")
}

func TestFollowersKeepTheLeadersLogStart(t *testing.T) {
	c := newCluster(t, 3, nearFollowers)
	c.create("t", 1, nil, 0, 1, 2)
	leader := c.nodes[0].partition("t", 0)
	produce(t, leader, "a")
	c.nodes[2].stop()
	c.elect("t", 0, 1)
	produce(t, leader, "b", "c", "d")

	_, err := leader.DeleteRecords(5)
	wantError(t, err, kerr.OffsetOutOfRange)
	offset, err := leader.DeleteRecords(3)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	lowest, err := leader.AwaitDeletion(ctx, offset)
	must(t, err)
	wantEqual(t, "low watermark", lowest, 3)
	wantEqual(t, "the follower's start", c.nodes[1].partition("t", 0).Offsets().Start, 3)

	c.nodes[2].start()
	c.nodes[2].holds("t", "d")
	c.awaitISR("t", 0, 1, 2)
}

func TestReplicasReportTheirLogsWhenNobodyCanBeElected(t *testing.T) {
	c := newCluster(t, 2, nil)
	c.create("t", 1, nil, 0, 1)
	produce(t, c.nodes[0].partition("t", 0), "a")
	c.elect("t", 0, 1)
	produce(t, c.nodes[0].partition("t", 0), "b")
	c.edit("t", 0, func(p *metadata.Partition) { p.Leader, p.ISR, p.LeaderEpoch = metadata.NoLeader, nil, 2 })
	eventually(t, "both report", func() bool { return len(c.state("t").Reports) == 2 })
	for _, report := range c.state("t").Reports {
		wantEqual(t, "report", report, metadata.LogReport{
			Broker: report.Broker, BrokerEpoch: c.nodes[report.Broker].broker.Epoch, LastEpoch: 1, EpochStart: 1, EndOffset: 2,
		})
	}
}

func TestThrottlesHoldOnlyReplicasThatAreOutOfSync(t *testing.T) {
	for _, side := range []string{"leader", "follower"} {
		t.Run(side, func(t *testing.T) {
			c := newCluster(t, 3, nil)
			setRate := func(rate string) {
				for _, n := range c.nodes {
					n.settings.Store(n.settings.Load().WithDynamic(nil, map[string]string{side + ".replication.throttled.rate": rate}))
				}
			}
			const rate, size, count = 20_000, 1000, 300
			setRate(strconv.Itoa(rate))
			c.create("t", 1, map[string]string{side + ".replication.throttled.replicas": "*"}, 0, 1)
			for range count {
				produce(t, c.nodes[0].partition("t", 0), strings.Repeat("x", size))
			}
			began := time.Now()
			c.edit("t", 0, func(p *metadata.Partition) { p.Replicas = []int32{0, 1, 2} })
			var copied int64
			eventually(t, "the new replica makes progress", func() bool {
				copied = c.nodes[2].partition("t", 0).Offsets().End * size
				return copied > rate/2
			})
			if allowed := int64((time.Since(began).Seconds() + 0.4) * rate); copied > allowed {
				t.Fatalf("copied %d bytes when %d were allowed", copied, allowed)
			}
			setRate("1000000000")
			c.awaitISR("t", 0, 1, 2)
		})
	}
}

func TestAPartitionThatItsLeaderRefusesHoldsUpNoOther(t *testing.T) {
	c := newCluster(t, 2, nil)
	c.create("good", 1, nil, 0, 1)
	c.create("bad", 1, nil, 0, 1)
	c.nodes[0].frozen.Store(true)
	c.elect("bad", 0, 1)
	stuck := send(t, c.nodes[0].partition("bad", 0), "a")
	for range 20 {
		produce(t, c.nodes[0].partition("good", 0), "b")
	}
	wantUnsettled(t, c.nodes[0].partition("bad", 0), stuck)

	c.nodes[0].frozen.Store(false)
	c.configure("good", nil)
	produce(t, c.nodes[0].partition("bad", 0), "c")
}

func TestIdlePartitionsCostNoGoroutinesAndNoBytes(t *testing.T) {
	const partitions = 200
	c := newCluster(t, 2, nil)
	before := runtime.NumGoroutine()
	c.create("t", partitions, nil, 0, 1)
	for index := range int32(partitions) {
		produce(t, c.nodes[0].partition("t", index), "a")
	}
	eventually(t, "goroutines end", func() bool { return runtime.NumGoroutine() < before+10 })

	busy := c.nodes[0].partition("t", 0)
	produce(t, busy, "b", "c")
	c.nodes[1].mentions.Store(0)
	produce(t, busy, "d")
	if mentions := c.nodes[1].mentions.Load(); mentions > 6 {
		t.Fatalf("one write made the follower exchange %d partitions with its leader", mentions)
	}
}
