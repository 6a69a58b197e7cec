package member

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/internal/store"
)

const (
	// renewTimeout is short because a renewal that went to a paused etcd leader
	// hangs for longer than a lease lasts.
	renewTimeout = 500 * time.Millisecond
	renewRetry   = 100 * time.Millisecond
	leaveTimeout = 500 * time.Millisecond
)

// Renew keeps the lease alive until ctx ends. A lost lease needs no handling
// here: the registration goes with it, which Stay sees.
func (m *Member) Renew(ctx context.Context) {
	interval := min(m.Settings.BrokerHeartbeatInterval, m.Settings.BrokerSessionTimeout/3)
	for pause := interval; store.Sleep(ctx, pause); {
		pause = interval
		if lease := m.lease.Load(); lease != 0 {
			attempt, cancel := context.WithTimeout(ctx, renewTimeout)
			if _, err := m.Leases.KeepAliveOnce(attempt, clientv3.LeaseID(lease)); err != nil {
				pause = min(interval, renewRetry)
			}
			cancel()
		}
	}
}

// Leave ends the registration, if etcd answers promptly. Call it after Stay has returned.
func (m *Member) Leave() {
	lease := m.lease.Swap(0)
	if lease == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	if _, err := m.Leases.Revoke(ctx, clientv3.LeaseID(lease)); err != nil {
		m.Logger.Debug().Err(err).Msg("left the registration to expire")
	}
}
