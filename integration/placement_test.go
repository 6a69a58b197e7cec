package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/cluster"
)

// lastSource is the broker that a client last got records from.
type lastSource struct{ atomic.Int32 }

func (l *lastSource) OnFetchBatchRead(from kgo.BrokerMetadata, _ string, _ int32, _ kgo.FetchBatchMetrics) {
	l.Store(from.NodeID)
}

func TestConsumerReadsFromItsOwnRack(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 3, Settings: []string{
		"broker.rack=rack-{id}", "replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector",
	}})
	load := s.load(t, [][]int32{{1, 2, 3}})
	var source lastSource
	// The client stays with a dead follower until it asks the leader again.
	consumer := s.newClient(t, kgo.ConsumeTopics(topic), kgo.Rack("rack-3"), kgo.WithHooks(&source), kgo.RecheckPreferredReplicaInterval(time.Second))
	var next int64
	readsFrom := func(id int32) {
		t.Helper()
		for ctx, run := patient(t), 0; run < 5; run++ {
			fetches := consumer.PollFetches(ctx)
			check(t, fetches.Err())
			for record := range fetches.RecordsAll() {
				if record.Offset != next {
					t.Fatalf("read offset %d where %d is next", record.Offset, next)
				}
				next++
			}
			if source.Load() != id {
				run = 0
			}
		}
	}
	readsFrom(3)
	check(t, s.Node(3).Kill())
	readsFrom(1)
	s.heal(t)
	s.verify(t, load)
}

func TestPreferredLeadersReturn(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 3, Settings: []string{"leader.imbalance.check.interval.seconds=1"}})
	load := s.load(t, spread())
	check(t, s.Node(2).Stop(patient(t)))
	s.awaitOutOfSync(t, 2)
	s.heal(t)
	s.awaitPartitions(t, topic, func(p kadm.PartitionDetail) bool { return p.Leader == p.Replicas[0] })
	s.verify(t, load)
}

func TestTopicMovesUnderLoadAtItsThrottle(t *testing.T) {
	t.Parallel()
	const mebibyte = 1 << 20
	s := run(t, cluster.Config{Brokers: 4, Settings: []string{"log.segment.delete.delay.ms=0", "replica.fetch.max.bytes=131072"}})
	load := s.load(t, [][]int32{{1, 2}})
	load.Send(4*mebibyte/8192, 8192)
	flows(t, load)

	// Either move takes 4 s at its rate: the leader sends two copies, and a follower fetches one.
	for _, move := range []struct {
		side     string
		rate     int
		from, to []int32
	}{
		{"leader", 2 * mebibyte, []int32{1, 2}, []int32{3, 4}},
		{"follower", mebibyte, []int32{3, 4}, []int32{2, 1}},
	} {
		replicas, rate := move.side+".replication.throttled.replicas", move.side+".replication.throttled.rate"
		s.alterTopic(t, kadm.AlterConfig{Name: replicas, Value: new("*")})
		s.alterBrokers(t, kadm.AlterConfig{Name: rate, Value: new(fmt.Sprint(move.rate))})
		began := time.Now()
		answers, err := s.admin.AlterPartitionAssignments(patient(t), kadm.AlterPartitionAssignmentsReq{topic: {0: move.to}})
		check(t, errors.Join(err, answers.Error()))
		flows(t, load)
		s.awaitPartitions(t, topic, func(p kadm.PartitionDetail) bool { return slices.Equal(p.Replicas, move.to) })
		// A throttle may let a second's worth through at once. A slow machine only adds time.
		if took := time.Since(began); took < 2500*time.Millisecond {
			t.Errorf("the %s's throttle let 4 MiB move in %v", move.side, took)
		}
		eventually(t, func(context.Context) error {
			if left := s.folder(move.from[0], 0) + s.folder(move.from[1], 0); left != "" {
				return fmt.Errorf("%s is still there", left)
			}
			return nil
		})
		s.alterTopic(t, kadm.AlterConfig{Op: kadm.DeleteConfig, Name: replicas})
	}
	s.verify(t, load)
}

func (s *site) alterTopic(t *testing.T, change kadm.AlterConfig) {
	t.Helper()
	answers, err := s.admin.AlterTopicConfigs(patient(t), []kadm.AlterConfig{change}, topic)
	check(t, err)
	check(t, answers[0].Err)
}

func (s *site) alterBrokers(t *testing.T, change kadm.AlterConfig) {
	t.Helper()
	for _, n := range s.Brokers() {
		answers, err := s.admin.AlterBrokerConfigs(patient(t), []kadm.AlterConfig{change}, n.ID)
		check(t, err)
		check(t, answers[0].Err)
	}
}

func TestFailedDirectoryTakesOnlyItsOwnReplicas(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 3, Settings: []string{"log.dirs={dir}/data,{dir}/second", "log.roll.ms=200"}})
	load := s.load(t, [][]int32{{1, 2, 3}, {1, 3, 2}, {2, 1, 3}, {3, 1, 2}})
	second := filepath.Join(s.Node(1).Dir, "second")
	var doomed []int32
	for partition := range int32(4) {
		if strings.HasPrefix(s.folder(1, partition), second) {
			doomed = append(doomed, partition)
		}
	}
	if len(doomed) != 2 {
		t.Fatalf("the second directory holds the partitions %v", doomed)
	}

	// A file in its place fails even for root, whom permissions do not stop.
	check(t, os.Rename(second, second+".away"))
	check(t, os.WriteFile(second, nil, 0o644))
	s.awaitPartitions(t, topic, func(p kadm.PartitionDetail) bool {
		return p.Leader >= 0 && slices.Contains(p.ISR, 1) != slices.Contains(doomed, p.Partition)
	})
	flows(t, load)
	dirs, err := s.admin.DescribeBrokerLogDirs(patient(t), 1, nil)
	check(t, err)
	if !errors.Is(dirs[second].Err, kerr.KafkaStorageError) || len(dirs[s.Node(1).DataDir()].Topics[topic]) != 2 {
		t.Errorf("the directories are %+v", dirs)
	}

	check(t, s.Node(1).Kill())
	s.awaitPartitions(t, topic, func(p kadm.PartitionDetail) bool { return !slices.Contains(p.ISR, 1) })
	check(t, s.Start(patient(t)))
	s.awaitPartitions(t, topic, func(p kadm.PartitionDetail) bool {
		offline := slices.Contains(doomed, p.Partition)
		return slices.Contains(p.ISR, 1) != offline && slices.Contains(p.OfflineReplicas, 1) == offline
	})

	check(t, s.Node(1).Kill())
	check(t, os.Remove(second))
	check(t, os.Rename(second+".away", second))
	s.heal(t)
	s.verify(t, load)
}
