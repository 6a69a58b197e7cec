// Package member keeps one broker registered, and watches over the others.
//
// # Invariants
//
//   - A process removes another's registration only if that bears its own log
//     directory, or left a suspicion unanswered.
package member

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/internal/store"
	"sazava/controller/keys"
	"sazava/controller/registration"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/wake"
	"sazava/protocol/peer"
)

// retryPause is the wait after etcd refuses a write, as when it is full.
const retryPause = time.Second

// Config is what a Member needs.
type Config struct {
	Store    *store.Store
	Leases   clientv3.Lease
	Peers    peer.Dialer
	Settings *settings.Server
	Logger   zerolog.Logger
}

// A Member is one process's place in the cluster.
type Member struct {
	Config
	id       int32
	process  string
	lease    atomic.Int64
	stopping atomic.Bool
}

// New returns a Member that is not registered yet.
func New(config Config) *Member {
	return &Member{Config: config, id: config.Settings.NodeID, process: store.NewID().String()}
}

// Own returns this process's registration in an image, or nil.
func (m *Member) Own(image *metadata.Image) *metadata.Broker {
	if b := image.Broker(m.id); b != nil && b.Process == m.process {
		return b
	}
	return nil
}

// Displaced reports whether an image, later than one in which this process was
// ready, shows that the broker's partitions are now another process's.
func (m *Member) Displaced(image *metadata.Image) bool {
	return registration.Superseded(image, m.id, m.process)
}

// A takenError ends a process whose node id another one holds.
type takenError struct{ error }

// Stay registers the broker, and again whenever the registration is lost. It
// returns nil when ctx ends, or why this process cannot be the broker.
func (m *Member) Stay(ctx context.Context, self registration.Broker) error {
	past := registration.History{Broker: self, ID: m.id, Process: m.process}
	for ctx.Err() == nil {
		image := m.Store.Image()
		past.Observe(image)
		past.Cordoned = m.isCordoned(image)
		var err error
		switch holder := image.Broker(m.id); {
		case past.Displaced(image):
			err = takenError{fmt.Errorf("another process has registered as node %d: give each broker its own node.id and log.dirs", m.id)}
		case holder == nil:
			err = m.register(ctx, image, past)
		case holder.Process == m.process && holder.Level < metadata.NewestLevel:
			_, err = m.Store.Commit(ctx, store.Steady, registration.RestateLevel(holder, self))
		case holder.Process == m.process && holder.Cordoned != past.Cordoned:
			_, err = m.Store.Commit(ctx, store.Steady, registration.Cordon(holder, past.Cordoned))
		case holder.Process == m.process:
			err = m.hold(ctx, holder)
		case holder.Directory == self.DirectoryID:
			// The lock on the directory shows that its earlier process has ended.
			err = m.remove(ctx, holder)
		default:
			err = m.outwait(ctx, holder)
		}
		if taken, ok := errors.AsType[takenError](err); ok {
			return taken.error
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			m.Logger.Error().Err(err).Msg("cannot register this broker")
			_ = wake.Sleep(ctx, retryPause)
		}
	}
	return nil
}

func (m *Member) register(ctx context.Context, image *metadata.Image, past registration.History) error {
	lease, err := store.RetryHedged(ctx, store.Steady, func(ctx context.Context) (*clientv3.LeaseGrantResponse, error) {
		return m.Leases.Grant(ctx, int64(math.Ceil(m.Settings.BrokerSessionTimeout.Seconds())))
	})
	if err != nil {
		return err
	}
	m.lease.Store(int64(lease.ID))
	_, err = m.Store.Commit(ctx, store.Steady, past.Register(image, int64(lease.ID), m.stopping.Load()))
	return err
}

// hold answers suspicions until the registration changes.
func (m *Member) hold(ctx context.Context, own *metadata.Broker) error {
	m.lease.Store(own.Lease)
	snapshot, err := m.Store.Await(ctx, func(s *store.Snapshot) bool {
		return s.Image.Broker(m.id) != own || s.Suspicions[own.Epoch] != 0 || m.isCordoned(s.Image) != own.Cordoned
	})
	switch {
	case err != nil:
	case snapshot.Image.Broker(m.id) == own && snapshot.Suspicions[own.Epoch] != 0:
		key := keys.SuspicionKey(own.Epoch)
		_, err = m.Store.Commit(ctx, store.Urgent, keys.Txn{
			Guards: []keys.Guard{{Key: key, Revision: snapshot.Suspicions[own.Epoch]}},
			Ops:    []keys.Op{{Key: key}},
		})
	case m.Own(snapshot.Image) == nil:
		m.Logger.Warn().Int64("broker_epoch", own.Epoch).Msg("the cluster took this broker for dead; registering again")
	}
	return err
}

func (m *Member) remove(ctx context.Context, b *metadata.Broker, guards ...keys.Guard) error {
	_, err := m.Store.Commit(ctx, store.Urgent, registration.Remove(b, guards...))
	return err
}

// outwait tells a live duplicate, which answers a suspicion, from a dead node
// that has come back with an empty disk before its lease ran out.
func (m *Member) outwait(ctx context.Context, holder *metadata.Broker) error {
	m.Logger.Info().Int32("node_id", m.id).Msg("this node id is registered with another log directory; waiting for that session to end")
	if err := m.suspect(ctx, holder); err != nil {
		return err
	}
	snapshot, err := m.Store.Await(ctx, func(s *store.Snapshot) bool {
		return !isRegistered(s, holder) || s.Suspicions[holder.Epoch] == 0
	})
	if err != nil || !isRegistered(snapshot, holder) {
		return err
	}
	where := "unknown"
	if len(holder.Endpoints) > 0 {
		where = settings.Listener{Host: holder.Endpoints[0].Host, Port: holder.Endpoints[0].Port}.Address()
	}
	return takenError{fmt.Errorf("node.id %d is in use by a running broker, at %q: give each broker its own", m.id, where)}
}

// Stop marks the registration as stopping, so that the controller moves its work away.
func (m *Member) Stop(ctx context.Context) error {
	m.stopping.Store(true)
	for {
		own := m.Own(m.Store.Image())
		if own == nil || own.State != metadata.Ready {
			return nil
		}
		if _, err := m.Store.Commit(ctx, store.Steady, registration.Stop(own)); err != nil {
			return err
		}
	}
}

func isRegistered(s *store.Snapshot, b *metadata.Broker) bool {
	now := s.Image.Broker(b.ID)
	return now != nil && now.Epoch == b.Epoch
}

func (m *Member) isCordoned(image *metadata.Image) bool {
	return m.Settings.CordonsAll(image.BrokerConfigs(m.id))
}
