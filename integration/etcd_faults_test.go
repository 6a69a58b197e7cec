package integration

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/integration/internal/cluster"
)

func TestEtcdDownOrFullChangesNoISR(t *testing.T) {
	inBothModes(t, cluster.Config{Brokers: 3, Controllers: 1}, func(t *testing.T, config cluster.Config) {
		s := run(t, config)
		load := s.load(t, spread())
		etcd := s.etcd(t)
		before, err := etcd.Get(patient(t), "/sazava/brokers/", clientv3.WithPrefix())
		check(t, err)
		servesLongerThanALease := func() {
			t.Helper()
			for over := time.Now().Add(3500 * time.Millisecond); time.Now().Before(over); {
				flows(t, load)
			}
		}

		if s.Etcd != nil {
			check(t, s.Etcd.Kill())
		} else {
			check(t, s.Voters()[0].Kill())
		}
		servesLongerThanALease()
		s.heal(t)
		eventually(t, func(ctx context.Context) error { _, err := etcd.Put(ctx, "/other", ""); return err })

		// This is the alarm that etcd raises at its quota.
		alarm := &etcdserverpb.AlarmRequest{Action: etcdserverpb.AlarmRequest_ACTIVATE, MemberID: before.Header.MemberId, Alarm: etcdserverpb.AlarmType_NOSPACE}
		_, err = etcdserverpb.NewMaintenanceClient(etcd.ActiveConnection()).Alarm(patient(t), alarm)
		check(t, err)
		if _, err := etcd.Put(patient(t), "/other", ""); !errors.Is(err, rpctypes.ErrNoSpace) {
			t.Fatalf("a write to a full etcd gave %v", err)
		}
		servesLongerThanALease()
		_, err = etcd.AlarmDisarm(patient(t), new(clientv3.AlarmMember))
		check(t, err)
		s.verify(t, load)

		changed, err := etcd.Get(patient(t), "/sazava/brokers/", clientv3.WithPrefix(), clientv3.WithMinModRev(before.Header.Revision+1))
		check(t, err)
		for _, kv := range changed.Kvs {
			if !strings.Contains(string(kv.Key), "/bookmarks/") { // Those follow the creation of the topic.
				t.Errorf("%s became %s", kv.Key, kv.Value)
			}
		}
	})
}

func TestBrokerThatMissedARecreationServesNoOldRecord(t *testing.T) {
	inBothModes(t, cluster.Config{Brokers: 3, Controllers: 1, Settings: []string{"leader.imbalance.check.interval.seconds=1"}}, func(t *testing.T, config cluster.Config) {
		s := siteOf(t, cluster.Prepare(t, config))
		address, err := s.Reserve()
		check(t, err)
		watcher, direct := s.Node(3), s.etcdAddress()
		// A broker also tries the address that a voter gives as its own, so that must be the one that is cut.
		for _, n := range append(s.Voters(), watcher) {
			for _, key := range []string{"etcd.endpoints", "controller.quorum.voters"} {
				check(t, n.Set(key+"="+strings.ReplaceAll(n.Setting(key), direct, address)))
			}
		}
		cut := forward(t, address, direct)
		s.heal(t)
		replicas := [][]int32{{watcher.ID, 1, 2}}
		s.create(t, replicas)
		check(t, s.newClient(t).ProduceSync(patient(t), &kgo.Record{Topic: topic, Key: []byte("old")}).FirstErr())

		<-time.After(12 * time.Second)
		cut()
		// The admin client must not pick the broker that is cut off.
		s.client = s.newClient(t, kgo.SeedBrokers(s.Node(1).Address))
		s.admin = kadm.NewClient(s.client)
		s.awaitOutOfSync(t, watcher.ID)
		_, err = s.admin.DeleteTopic(patient(t), topic)
		check(t, err)
		s.create(t, replicas)
		etcd := s.etcd(t)
		last, err := etcd.Put(patient(t), "/other", "")
		check(t, err)
		_, err = etcd.Compact(patient(t), last.Header.Revision)
		check(t, err)
		if len(s.storedLog(t, watcher.ID, 0)) == 0 {
			t.Fatal("the broker was not cut off")
		}

		forward(t, address, direct)
		s.awaitPartitions(t, topic, func(p kadm.PartitionDetail) bool { return p.Leader == watcher.ID && len(p.ISR) == 3 })
		// The load demands that its own first record is at offset 0.
		s.verify(t, s.load(t, replicas))
	})
}

// forward passes connections on, until cut is called or the test ends.
func forward(t *testing.T, from, to string) (cut func()) {
	listener, err := net.Listen("tcp", from)
	check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	pipe := func(dst, src net.Conn) {
		context.AfterFunc(ctx, func() { src.Close() })
		_, _ = io.Copy(dst, src) // it ends with either connection
		dst.Close()
	}
	wg.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to)
			if err != nil {
				near.Close()
				continue
			}
			wg.Go(func() { pipe(near, far) })
			wg.Go(func() { pipe(far, near) })
		}
	})
	cut = func() {
		listener.Close()
		cancel()
		wg.Wait()
	}
	t.Cleanup(cut)
	return cut
}
