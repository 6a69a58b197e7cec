package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/integration/internal/cluster"
	"sazava/integration/internal/workload"
)

func TestSeparateControllers(t *testing.T) {
	t.Parallel()
	s := siteOf(t, cluster.Prepare(t, cluster.Config{Brokers: 3, Controllers: 3}))
	for _, n := range s.Brokers() {
		check(t, n.Start())
	}
	awaitLog(t, s.Node(1), s.Node(4).ControllerAddress)
	s.heal(t)
	load := s.load(t, spread())
	s.hasQuorumOf(t, 4, 5, 6)

	// The brokers must leave a voter that hangs, or nobody would see this failover.
	s.leadEtcd(t, s.Node(4))
	check(t, s.Node(4).Pause())
	check(t, s.Node(1).Kill())
	flows(t, load)
	check(t, s.Node(4).Resume())
	s.heal(t)
	s.awaitInSync(t, topic)

	check(t, s.Node(5).Kill())
	check(t, s.Node(6).Kill())
	s.servesWithoutEtcd(t, load)
	s.verify(t, load)
}

func TestExternalEtcd(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 3, ExternalEtcd: true, Settings: []string{"etcd.prefix=/team/kafka"}})
	load := s.load(t, spread())
	s.hasQuorumOf(t, 1)
	// Failing this over takes more operations than etcd allows in one transaction.
	created, err := s.admin.CreateTopic(patient(t), 450, 3, nil, "wide")
	check(t, err)
	check(t, created.Err)
	check(t, s.Node(1).Kill())
	flows(t, load)
	s.heal(t)
	s.awaitInSync(t, "wide")

	stored, err := etcdAt(t, s.Etcd.Address).Get(patient(t), "", clientv3.WithPrefix())
	check(t, err)
	values := map[string][]byte{}
	for _, kv := range stored.Kvs {
		key, inside := strings.CutPrefix(string(kv.Key), "/team/kafka/")
		if !inside {
			t.Errorf("%s is outside the prefix", kv.Key)
		}
		values[key] = kv.Value
	}
	for _, key := range []string{"controller", "brokers/ids/2", "brokers/topics/load", "brokers/topics/load/partitions/0/state"} {
		if !json.Valid(values[key]) {
			t.Errorf("%s holds %q", key, values[key])
		}
	}

	check(t, s.Etcd.Kill())
	s.servesWithoutEtcd(t, load)
	s.verify(t, load)
}

// servesWithoutEtcd takes a cluster whose etcd has just lost its quorum, and heals it.
func (s *site) servesWithoutEtcd(t *testing.T, load *workload.Load) {
	t.Helper()
	longerThanALease := time.After(4 * time.Second)
	client := s.newClient(t, kgo.RequestTimeoutOverhead(patience))
	create := func(ctx context.Context, name string) error {
		request := kmsg.NewPtrCreateTopicsRequest()
		request.TimeoutMillis = 500
		request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: 1, ReplicationFactor: 3}}
		response, err := request.RequestWith(ctx, client.Broker(2))
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if err := create(patient(t), "too-early"); !kerr.IsRetriable(err) {
		t.Errorf("creating a topic with no quorum gave %v", err)
	}
	<-longerThanALease
	flows(t, load)

	s.heal(t)
	tries := 0
	eventually(t, func(ctx context.Context) error {
		tries++
		return create(ctx, fmt.Sprint("later-", tries))
	})
}

func (s *site) hasQuorumOf(t *testing.T, voters ...int32) {
	t.Helper()
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1)}}
	eventually(t, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, s.client.Broker(1))
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
			return err
		}
		quorum := response.Topics[0].Partitions[0]
		isVoter := func(v kmsg.DescribeQuorumResponseTopicPartitionReplicaState, id int32) bool { return v.ReplicaID == id }
		if !slices.Contains(voters, quorum.LeaderID) || !slices.EqualFunc(quorum.CurrentVoters, voters, isVoter) {
			return fmt.Errorf("the quorum is %+v", quorum)
		}
		return nil
	})
}

func TestBootstrapServersNameTheVoters(t *testing.T) {
	t.Parallel()
	s := siteOf(t, cluster.Prepare(t, cluster.Config{Brokers: 4}))
	var addresses []string
	for _, voter := range s.Voters() {
		addresses = append(addresses, voter.ControllerAddress)
	}
	for _, n := range s.Nodes {
		check(t, n.Set("controller.quorum.voters=", "controller.quorum.bootstrap.servers="+strings.Join(addresses, ",")))
	}
	s.heal(t)
	s.hasQuorumOf(t, 1, 2, 3)
	load := s.load(t, [][]int32{{4, 1, 2}, {1, 4, 3}})
	check(t, s.Node(1).Kill())
	flows(t, load)
	s.heal(t)
	s.verify(t, load)
}
