package controller

import (
	"context"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/internal/wake"
)

func TestABrokerThatAnswersItsPeersIsNotTakenForDeadWhileItsWatchLags(t *testing.T) {
	c := newCluster(t, 3)
	lagging := c.node(2)
	// Once deaf, the lagging broker would never learn of one that it does not watch yet.
	c.eventually("peers connect", func() bool { return lagging.dialled.Load() == 2 && c.node(3).dialled.Load() == 2 })
	lagging.link.deaf.Store(true)
	lagging.hangUp <- struct{}{} // Idle connections are closed after connections.max.idle.ms.
	lagging.hangUp <- struct{}{}
	c.eventually("peers connect again", func() bool { return lagging.dialled.Load() == 4 })

	c.kill(3)
	c.eventually("a later suspicion has run its course", func() bool { return c.node(1).Latest().Broker(3) == nil })
	if b := c.node(1).Latest().Broker(2); b == nil || b.Epoch != lagging.epoch.Load() {
		t.Errorf("the lagging broker is now %+v", b)
	}
}

// A slowLease holds each renewal for longer than the pause between two.
type slowLease struct {
	clientv3.Lease
	arrived context.CancelFunc
}

func (l slowLease) KeepAliveOnce(ctx context.Context, id clientv3.LeaseID) (*clientv3.LeaseKeepAliveResponse, error) {
	if wake.Sleep(ctx, 700*time.Millisecond) != nil {
		return nil, ctx.Err()
	}
	l.arrived()
	return l.Lease.KeepAliveOnce(ctx, id)
}

func TestASlowRenewalIsNotGivenUp(t *testing.T) {
	c := newCluster(t, 0, "broker.heartbeat.interval.ms=10")
	n, err := c.open(1)
	must(t, err)
	renewed, arrived := context.WithCancel(t.Context())
	defer arrived()
	n.member.Leases = slowLease{n.member.Leases, arrived}
	must(t, c.join(n, disk{id: "d"}))
	c.eventually("a renewal gets through", func() bool { return renewed.Err() != nil })
}
