package integration

import (
	"context"
	"errors"
	"path"
	"strconv"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"sazava/integration/internal/cluster"
)

// etcdAt connects as etcdctl would.
func etcdAt(t *testing.T, address string) *clientv3.Client {
	t.Helper()
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{address}, Logger: zap.NewNop()})
	check(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func (s *site) etcdAddress() string {
	if s.Etcd != nil {
		return s.Etcd.Address
	}
	return s.Voters()[0].ControllerAddress
}

func (s *site) etcd(t *testing.T) *clientv3.Client { return etcdAt(t, s.etcdAddress()) }

// inBothModes runs a test with the voters of config, and with an external etcd in their place.
func inBothModes(t *testing.T, config cluster.Config, test func(*testing.T, cluster.Config)) {
	t.Parallel()
	external := config
	external.ExternalEtcd, external.Controllers = true, 0
	for name, config := range map[string]cluster.Config{"embedded": config, "external": external} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, config)
		})
	}
}

// controller returns the broker with the oldest registration.
func (s *site) controller(t *testing.T) *cluster.Node {
	t.Helper()
	oldest, err := s.etcd(t).Get(patient(t), "/sazava/brokers/ids/", clientv3.WithFirstCreate()...)
	check(t, err)
	id, err := strconv.Atoi(path.Base(string(oldest.Kvs[0].Key)))
	check(t, err)
	return s.Node(int32(id))
}

// leadEtcd makes a voter etcd's leader.
func (s *site) leadEtcd(t *testing.T, n *cluster.Node) {
	t.Helper()
	var clients []*clientv3.Client
	for _, voter := range s.Voters() {
		clients = append(clients, etcdAt(t, voter.ControllerAddress))
	}
	eventually(t, func(ctx context.Context) error {
		status, err := clients[0].Status(ctx, n.ControllerAddress)
		if err != nil || status.Leader == status.Header.MemberId {
			return err
		}
		err = errors.New("etcd's leader has not moved")
		for _, client := range clients {
			_, refusal := client.MoveLeader(ctx, status.Header.MemberId) // only the leader obeys
			err = errors.Join(err, refusal)
		}
		return err
	})
}
