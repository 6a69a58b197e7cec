package integration

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/integration/internal/cluster"
)

func (s *site) awaitReplicaCounts(t *testing.T, want ...int) {
	t.Helper()
	eventually(t, func(context.Context) error {
		counts := make([]int, len(want))
		for _, p := range s.awaitInSync(t, topic) {
			for _, id := range p.Replicas {
				counts[id-1]++
			}
		}
		if !slices.Equal(counts, want) {
			return fmt.Errorf("the brokers hold %v replicas", counts)
		}
		return nil
	})
}

func TestTheControllerKeepsTheClusterLevel(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 3, Settings: []string{"auto.balance.interval.ms=200"}})
	load := s.load(t, slices.Repeat([][]int32{{1, 2}}, 6))
	s.do(t, operation(t, "cluster config set auto.balance"))
	s.awaitReplicaCounts(t, 4, 4, 4)

	// A drained broker stays empty, also of new topics, until it is uncordoned.
	s.do(t, "cluster drain 3")
	s.do(t, "topic create young --partitions 4 --replicas 2")
	s.awaitOn(t, "young", 1, 2)
	s.do(t, "topic delete young")
	flows(t, load)
	s.awaitReplicaCounts(t, 6, 6, 0)
	s.do(t, "cluster uncordon 3")
	s.awaitReplicaCounts(t, 4, 4, 4)
	s.verify(t, load)
}

func TestAPlanOutlivesItsTerminalAndItsController(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 3})
	load := s.load(t, slices.Repeat([][]int32{{1, 2}}, 4))
	load.Send(10, 20_000)
	flows(t, load)
	s.do(t, "cluster drain 2 --detach --batch 1 --throttle 200kB")
	s.awaitOutput(t, "cluster describe", "[234] partitions moving")
	described, err := s.admin.BrokerMetadata(patient(t))
	check(t, err)
	check(t, s.Node(described.Controller).Kill())
	s.heal(t)
	s.awaitOn(t, topic, 1, 3)
	s.verify(t, load)
}

func TestAReplicaMovesToAnotherDirectory(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 2, Settings: []string{"log.dirs={dir}/a,{dir}/b", "cordoned.log.dirs={dir}/b"}})
	n := s.Node(1)
	s.configure(t, "cordoned.log.dirs", "*", 2)
	s.configure(t, "cordoned.log.dirs", "", 2)
	load := s.load(t, [][]int32{{1, 2}, {2, 1}})
	move := func(dir string) error {
		var request kadm.AlterReplicaLogDirsReq
		request.Add(filepath.Join(n.Dir, dir), kadm.TopicsSet{topic: {0: {}, 1: {}}})
		results, err := s.admin.AlterBrokerReplicaLogDirs(patient(t), n.ID, request)
		check(t, err)
		return errors.Join(results[topic][0].Err, results[topic][1].Err)
	}
	if cordoned, absent := move("b"), move("c"); !errors.Is(cordoned, kerr.InvalidReplicaAssignment) || !errors.Is(absent, kerr.LogDirNotFound) {
		t.Fatalf("the moves gave %v and %v", cordoned, absent)
	}
	s.configure(t, "cordoned.log.dirs", "", n.ID)
	for _, dir := range []string{"b", "a", "b"} {
		eventually(t, func(context.Context) error { return move(dir) })
		eventually(t, func(context.Context) error {
			for partition := range int32(2) {
				if folder := s.folder(n.ID, partition); !strings.HasPrefix(folder, filepath.Join(n.Dir, dir)) {
					return fmt.Errorf("partition %d is in %q", partition, folder)
				}
			}
			return nil
		})
		flows(t, load)
	}
	check(t, n.Kill())
	s.heal(t)
	s.verify(t, load)
}
