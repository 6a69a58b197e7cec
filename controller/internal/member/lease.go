package member

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/internal/store"
	"sazava/internal/wake"
)

const (
	leaveTimeout = 500 * time.Millisecond
	// leastBlindness is longer than the pause between a store's reads.
	leastBlindness = 2 * time.Second
)

// Renew keeps the lease alive until ctx ends. A lost lease needs no handling
// here: the registration goes with it, which Stay sees.
func (m *Member) Renew(ctx context.Context) {
	interval := min(m.Settings.BrokerHeartbeatInterval, m.Settings.BrokerSessionTimeout/3)
	// blind is how long the lease has been renewed since etcd last answered a read.
	var blind time.Duration
	var reads int64
	for due := time.Now().Add(interval); wake.Sleep(ctx, time.Until(due)) == nil; {
		due = time.Now().Add(interval)
		if now := m.Store.Reads(); now != reads {
			reads, blind = now, 0
		}
		if m.lease.Load() == 0 || m.stuck(blind) || !m.renew(ctx) {
			continue
		}
		if blind += interval; m.stuck(blind) {
			m.Logger.Error().Msg("this node's etcd member is stuck, perhaps on its disk; letting the session end, so that others lead")
		}
	}
}

// renew gives up no attempt for being slow, since on a busy etcd all of them are.
// It repeats them meanwhile, since one that went to a paused leader hangs for longer than a lease lasts.
func (m *Member) renew(ctx context.Context) (renewed bool) {
	ctx, cancel := context.WithTimeout(ctx, m.Settings.BrokerSessionTimeout)
	defer cancel()
	_, err := store.RetryHedged(ctx, store.Steady, func(ctx context.Context) (*clientv3.LeaseKeepAliveResponse, error) {
		return m.Leases.KeepAliveOnce(ctx, clientv3.LeaseID(m.lease.Load()))
	})
	return err == nil
}

// stuck tells a voter whose own member waits for its disk. It still passes renewals
// on to etcd's leader, but the broker can neither hear of a change nor resign.
func (m *Member) stuck(blind time.Duration) bool {
	s := m.Settings
	return s.IsController && len(s.Voters) > 1 && blind >= max(s.ReplicaLagTimeMax/2, leastBlindness)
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
