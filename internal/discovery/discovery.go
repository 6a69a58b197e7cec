// Package discovery lets brokers whose settings name a ZooKeeper, and no voters, find one another there.
//
// # Invariants
//
//   - ZooKeeper holds only addresses, under /sazava. Nothing of Kafka's in it is read or changed.
//   - A broker runs alone only where there is no such ZooKeeper at all. One that is slow is waited for.
//   - A broker that knows its voters starts without ZooKeeper.
package discovery

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/settings"
	"sazava/internal/wake"
)

const (
	listenerName = "CONTROLLER"
	// A service's name may not resolve until a moment after its container has started.
	absenceProof = 500 * time.Millisecond
	// patience is how long a node with no data waits for ZooKeeper.
	patience     = time.Minute
	refreshEvery = time.Second
	retryPause   = 100 * time.Millisecond
)

// Options say who is looking for the others.
type Options struct {
	Settings *settings.Server
	// StoredID is that of the node's data, or -1.
	StoredID int32
	// IsVoter is set if it holds metadata, and HasPeers if it knows of other voters.
	IsVoter, HasPeers bool
	Logger            zerolog.Logger
}

// A Directory is one node's view of the others. It is safe for concurrent use.
type Directory struct {
	Options
	self    settings.Voter
	bind    string
	began   time.Time
	entries atomic.Pointer[[]entry]
	// established is set once the node holds data that a cluster founded without it would disown.
	established atomic.Bool
	stop        context.CancelFunc
	running     sync.WaitGroup
}

// Open returns nil for a broker that is to run alone.
func Open(ctx context.Context, o Options) (*Directory, error) {
	host, err := routeTo(ctx, o)
	if errors.Is(err, errAbsent) && o.mayRunAlone() {
		o.Logger.Info().Msg(runsAlone)
		return nil, nil
	}
	d := &Directory{Options: o, began: time.Now(), self: settings.Voter{ID: o.StoredID}}
	if !o.Settings.GeneratesID() {
		d.self.ID = o.Settings.NodeID
	}
	d.established.Store(o.StoredID >= 0)
	d.place(host)
	var first *session
	if !o.IsVoter && !o.HasPeers {
		if first, err = d.await(ctx); errors.Is(err, errAbsent) {
			o.Logger.Info().Msg(runsAlone)
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	life, stop := context.WithCancel(context.Background())
	d.stop = stop
	d.running.Go(func() { d.keep(life, first) })
	return d, nil
}

const runsAlone = "there is no ZooKeeper at zookeeper.connect, so this broker runs alone"

func (o Options) mayRunAlone() bool {
	return !o.HasPeers && (o.StoredID >= 0 || !o.Settings.ZooKeeperRequired)
}

// place puts the controller listener where ZooKeeper's other clients are likeliest to reach it.
// Its port follows from that of the brokers' listener, so that brokers on one machine differ.
func (d *Directory) place(host string) {
	s := d.Settings
	i := slices.IndexFunc(s.Listeners, func(l settings.Listener) bool { return l.Name == s.InterBrokerListener })
	d.self.Host, d.bind, d.self.Port = host, host, 10_000+(s.Listeners[i].Port+7177)%20_000
	if host == "" || isLoopback(host) || isLoopback(s.Listeners[i].Host) {
		d.self.Host, d.bind = s.AdvertisedListeners[i].Host, s.Listeners[i].Host
	}
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

var errAbsent = errors.New("there is no such ZooKeeper")

// routeTo returns this machine's address on the way to ZooKeeper.
func routeTo(ctx context.Context, o Options) (string, error) {
	for began := time.Now(); ; {
		resolves := false
		for _, server := range o.Settings.ZooKeeper.Servers {
			name, _, _ := net.SplitHostPort(server)
			network := "udp" // which sends nothing
			if isLoopback(name) {
				network = "tcp"
			}
			conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, network, server)
			if err == nil {
				host, _, _ := net.SplitHostPort(conn.LocalAddr().String())
				return host, conn.Close()
			}
			resolves = resolves || errors.Is(err, syscall.ECONNREFUSED)
		}
		if resolves || o.StoredID >= 0 || time.Since(began) >= absenceProof || wake.Sleep(ctx, retryPause) != nil {
			return "", errAbsent
		}
	}
}

// await returns a session in which the node is registered.
func (d *Directory) await(ctx context.Context) (*session, error) {
	log := d.Logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second})
	for began := time.Now(); ; {
		if d.mayRunAlone() && standsIn(ctx, d.Settings.ZooKeeper) {
			return nil, errAbsent
		}
		s, err := d.connect(ctx)
		if err == nil {
			return s, nil
		}
		servers := strings.Join(d.Settings.ZooKeeper.Servers, ",")
		if time.Since(began) >= patience {
			return nil, fmt.Errorf("this broker finds the others through ZooKeeper at %q: %w: start it, or give every broker controller.quorum.voters", servers, err)
		}
		if time.Since(began) >= time.Second {
			log.Info().Err(err).Str("zookeeper", servers).Msg("waiting for ZooKeeper, to find the other brokers")
		}
		if err := wake.Sleep(ctx, retryPause); err != nil {
			return nil, err
		}
		if host, err := routeTo(ctx, d.Options); err == nil {
			d.place(host)
		}
	}
}

// keep follows the entries, and registers again whenever the session is lost.
func (d *Directory) keep(ctx context.Context, s *session) {
	for ; ctx.Err() == nil; _ = wake.Sleep(ctx, refreshEvery) {
		if s == nil {
			s, _ = d.connect(ctx) // The cluster runs without it.
		} else if d.refresh(s) != nil {
			s.close()
			s = nil
		}
	}
	if s != nil {
		s.close()
	}
}

// Overrides returns the settings that make the node a controller at its address.
func (d *Directory) Overrides() map[string]string {
	id, listeners := strconv.Itoa(int(d.self.ID)), []string{}
	for _, l := range append(slices.Clip(d.Settings.Listeners), settings.Listener{Name: listenerName, Host: d.bind, Port: d.self.Port}) {
		listeners = append(listeners, l.Name+"://"+l.Address())
	}
	return map[string]string{
		"node.id": id, "broker.id": id, "process.roles": "broker,controller", "listeners": strings.Join(listeners, ","),
		"controller.listener.names": listenerName, "controller.quorum.voters": id + "@" + d.self.Address(),
	}
}

// Voters returns the nodes that may be voters, the oldest first. It never waits.
func (d *Directory) Voters() []settings.Voter {
	var entries []entry
	if known := d.entries.Load(); known != nil {
		entries = *known
	}
	return candidates(d.self, entries, time.Since(d.began))
}

// Establish tells the others that no cluster may be founded without this node.
func (d *Directory) Establish() { d.established.Store(true) }

// Close ends the session.
func (d *Directory) Close() {
	d.stop()
	d.running.Wait()
}
