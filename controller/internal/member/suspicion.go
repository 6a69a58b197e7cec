package member

import (
	"context"
	"sync"
	"time"

	"sazava/controller/internal/store"
	"sazava/controller/keys"
	"sazava/controller/registration"
	"sazava/internal/metadata"
	"sazava/internal/wake"
)

const (
	// answerTime is how long a suspicion must stand before its broker is removed.
	answerTime = 300 * time.Millisecond

	dialTimeout    = 5 * time.Second
	minRedialPause = 20 * time.Millisecond
	maxRedialPause = time.Second
)

// WatchPeers holds an idle connection to every other registration until ctx ends.
func (m *Member) WatchPeers(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	watched := map[*metadata.Broker]context.CancelFunc{}
	for {
		snapshot := m.Store.Snapshot()
		epochs := map[int64]bool{}
		for b, stop := range watched {
			epochs[b.Epoch] = true
			if !isRegistered(snapshot, b) {
				stop()
				delete(watched, b)
			}
		}
		for _, b := range snapshot.Image.Brokers() {
			if b.ID != m.id && !epochs[b.Epoch] {
				ctx, stop := context.WithCancel(ctx)
				watched[b] = stop
				wg.Go(func() { m.watchPeer(ctx, b) })
			}
		}
		select {
		case <-snapshot.Replaced:
		case <-ctx.Done():
			return
		}
	}
}

// watchPeer acts on a connection that closes, never on one that cannot be made:
// that says as much about the network as about the broker. A broker that answers
// a new connection is cleared, since a busy etcd may keep it from answering there.
func (m *Member) watchPeer(ctx context.Context, b *metadata.Broker) {
	acquit := func() {}
	defer func() { acquit() }()
	for pauses := wake.Backoff(minRedialPause, maxRedialPause); ; {
		dialling, cancel := context.WithTimeout(ctx, dialTimeout)
		conn, err := m.Peers.Dial(dialling, b.ID)
		cancel()
		if err == nil {
			acquit()
			opened := time.Now()
			_ = conn.AwaitClose(ctx) // a reset is a close too
			conn.Close()
			if time.Since(opened) > maxRedialPause {
				pauses.Reset()
			}
			acquit = m.startChallenge(ctx, b)
		}
		if wake.Sleep(ctx, pauses.NextBackOff()) != nil {
			return
		}
	}
}

// startChallenge returns a function that ends the challenge, and waits for that.
func (m *Member) startChallenge(ctx context.Context, b *metadata.Broker) (end func()) {
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := m.challenge(ctx, b); err != nil && ctx.Err() == nil {
			m.Logger.Warn().Err(err).Int32("broker", b.ID).Msg("cannot check whether a broker still runs")
		}
	})
	return func() {
		cancel()
		wg.Wait()
	}
}

// challenge removes a broker's registration unless it answers a suspicion in time.
func (m *Member) challenge(ctx context.Context, b *metadata.Broker) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := m.suspect(ctx, b); err != nil {
		return err
	}
	revision := m.Store.Snapshot().Suspicions[b.Epoch]
	if revision == 0 {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	if _, err := m.Store.Await(waiting, func(s *store.Snapshot) bool { return s.Suspicions[b.Epoch] != revision }); err == nil || ctx.Err() != nil {
		return nil
	}
	m.Logger.Warn().Int32("broker", b.ID).Msg("a broker closed its connection and does not answer; taking it for dead")
	return m.remove(ctx, b, keys.Guard{Key: keys.SuspicionKey(b.Epoch), Revision: revision})
}

// suspect returns once a suspicion of b has committed, whoever wrote it, or b is
// gone. It hangs on the suspect's lease, so that none is ever left behind.
func (m *Member) suspect(ctx context.Context, b *metadata.Broker) error {
	key := keys.SuspicionKey(b.Epoch)
	_, err := m.Store.Commit(ctx, store.Urgent, keys.Txn{
		Guards: []keys.Guard{registration.Same(b), {Key: key}},
		Ops:    []keys.Op{{Key: key, Value: keys.Suspicion(b.ID, m.id), Lease: b.Lease}},
	})
	return err
}
