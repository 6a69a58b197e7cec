package integration

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/integration/internal/cluster"
	"sazava/integration/internal/workload"
)

// topic is the one that each test's load goes to.
const topic = "load"

// A site is a cluster with an admin client.
type site struct {
	*cluster.Cluster
	client *kgo.Client
	admin  *kadm.Client
}

func run(t *testing.T, config cluster.Config) *site {
	t.Helper()
	return siteOf(t, cluster.Run(t, config))
}

func siteOf(t *testing.T, c *cluster.Cluster) *site {
	s := &site{Cluster: c}
	s.client = s.newClient(t)
	s.admin = kadm.NewClient(s.client)
	return s
}

func (s *site) newClient(t *testing.T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := workload.NewClient(s.Seeds(), options...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

// afresh is eventually with a new client for each try, as the admin client
// remembers a coordinator that has died.
func (s *site) afresh(t *testing.T, try func(context.Context, *kgo.Client) error) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		client, err := workload.NewClient(s.Seeds())
		check(t, err)
		defer client.Close()
		return try(ctx, client)
	})
}

// spread gives each of three brokers a partition to lead.
func spread() [][]int32 { return [][]int32{{1, 2, 3}, {2, 3, 1}, {3, 1, 2}} }

// load creates the topic with those replicas for its partitions, and returns once records flow.
func (s *site) load(t *testing.T, replicas [][]int32) *workload.Load {
	t.Helper()
	s.create(t, replicas)
	load, err := workload.Start(s.Seeds(), topic, len(replicas))
	check(t, err)
	t.Cleanup(load.Close)
	flows(t, load)
	return load
}

func (s *site) create(t *testing.T, replicas [][]int32) {
	t.Helper()
	wanted := kmsg.NewCreateTopicsRequestTopic()
	wanted.Topic, wanted.NumPartitions, wanted.ReplicationFactor = topic, -1, -1
	wanted.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new("2")}}
	for partition, ids := range replicas {
		wanted.ReplicaAssignment = append(wanted.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: ids})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, wanted)
	eventually(t, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, s.client)
		if err != nil || response.Topics[0].ErrorCode == kerr.TopicAlreadyExists.Code {
			return err // an earlier try may have timed out and yet succeeded
		}
		return kerr.ErrorForCode(response.Topics[0].ErrorCode)
	})
}

func flows(t *testing.T, load *workload.Load) {
	t.Helper()
	check(t, load.AwaitProgress(patient(t)))
}

// verify ends the load, and checks the records and then the replicas' files.
func (s *site) verify(t *testing.T, load *workload.Load) {
	t.Helper()
	flows(t, load)
	check(t, load.Verify(patient(t)))
	for _, p := range s.awaitInSync(t, topic) {
		eventually(t, func(context.Context) error { return s.compareReplicas(t, p) })
	}
}

func (s *site) compareReplicas(t *testing.T, p kadm.PartitionDetail) error {
	want := s.storedLog(t, p.Leader, p.Partition)
	for _, id := range p.Replicas {
		if got := s.storedLog(t, id, p.Partition); len(got) == 0 || !bytes.Equal(got, want) {
			return fmt.Errorf("partition %d: the %d bytes on node %d are not the leader's %d", p.Partition, len(got), id, len(want))
		}
	}
	return nil
}

// folder returns where a node keeps a partition, or "".
func (s *site) folder(id, partition int32) string {
	for dir := range strings.SplitSeq(s.Node(id).Setting("log.dirs"), ",") {
		folder := filepath.Join(dir, fmt.Sprintf("%s-%d", topic, partition))
		if _, err := os.Stat(folder); err == nil {
			return folder
		}
	}
	return ""
}

func (s *site) storedLog(t *testing.T, id, partition int32) []byte {
	segments, err := filepath.Glob(s.folder(id, partition) + "/[0-9]*.log")
	check(t, err)
	var all []byte
	for _, segment := range segments {
		data, err := os.ReadFile(segment)
		check(t, err)
		all = append(all, data...)
	}
	return all
}

// awaitPartitions returns a topic's partitions once all are as wanted.
func (s *site) awaitPartitions(t *testing.T, name string, wanted func(kadm.PartitionDetail) bool) (all []kadm.PartitionDetail) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		// Not from the client's cache.
		time.Sleep(workload.MetadataAge)
		described, err := s.admin.Metadata(ctx, name)
		if err != nil {
			return err
		}
		all = described.Topics[name].Partitions.Sorted()
		if len(all) == 0 {
			return fmt.Errorf("%s has no partitions: %w", name, described.Topics[name].Err)
		}
		for _, p := range all {
			if !wanted(p) {
				return fmt.Errorf("the partition is still %+v", p)
			}
		}
		return nil
	})
	return all
}

func (s *site) awaitInSync(t *testing.T, name string) []kadm.PartitionDetail {
	t.Helper()
	return s.awaitPartitions(t, name, func(p kadm.PartitionDetail) bool { return p.Leader >= 0 && len(p.ISR) == len(p.Replicas) })
}

func (s *site) awaitOutOfSync(t *testing.T, id int32) {
	t.Helper()
	s.awaitPartitions(t, topic, func(p kadm.PartitionDetail) bool { return p.Leader >= 0 && !slices.Contains(p.ISR, id) })
}

// heal starts whatever is down.
func (s *site) heal(t *testing.T) {
	t.Helper()
	check(t, s.Start(patient(t)))
}
