package etcdnode

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/etcdserver/api/etcdhttp"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"go.etcd.io/raft/v3"
	"google.golang.org/grpc"

	"sazava/internal/descriptors"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 10 * time.Minute
)

// A port is the controller listener. It answers for the node's status from the
// start, and carries Raft over HTTP/1 and gRPC over HTTP/2 once a member runs.
type port struct {
	server    *http.Server
	self      status // the fields that never change
	gate      *gate
	directory *directory
	// holdings is nil until the node knows whether it has a member, or what it could found a cluster from.
	holdings atomic.Pointer[holdings]
	member   atomic.Pointer[servedMember]
	// observes is set while the node has no vote, and reaches voters that have a quorum.
	observes atomic.Bool
	// address is nil until the node has asked whether it is to vote.
	address atomic.Pointer[string]
	// conns holds each open net.Conn as a key.
	conns sync.Map
	// open is read-locked by requests that may touch the member's database.
	open sync.RWMutex
}

type servedMember struct {
	*member
	grpc  *grpc.Server
	peers http.Handler
}

func (n *Node) openPort() error {
	if err := n.loadGate(); err != nil {
		return err
	}
	bound := n.settings.ControllerListener
	listener, err := transport.NewTimeoutListener(bound.Address(), "http", nil, 0, rafthttp.ConnWriteTimeout)
	if err != nil {
		return fmt.Errorf("the controller listener %q: %w; free that address or change listeners", bound.Name, err)
	}
	p := &port{gate: n.gate, directory: n.directory, self: status{Process: rand.Text(), NodeID: n.settings.NodeID}}
	if n.options.Discover == nil {
		p.self.Voters = ifSeveral(n.listed())
	}
	limit := descriptors.NewHTTPLimit("the controller listener", descriptors.Of(n.settings).ControllerPort, &n.portFull)
	p.server = &http.Server{
		Handler:           p,
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		ConnState: func(conn net.Conn, state http.ConnState) {
			limit.ConnState(conn, state)
			switch state {
			case http.StateNew:
				p.conns.Store(conn, struct{}{})
			case http.StateClosed:
				p.conns.Delete(conn)
			}
		},
		ErrorLog:    log.New(handshakeLog{n.log, n.refusals}, "", 0),
		ConnContext: withVisitor,
	}
	p.server.Protocols.SetHTTP1(true)
	p.server.Protocols.SetHTTP2(true)
	p.server.Protocols.SetUnencryptedHTTP2(n.link.tls == nil || n.gate != nil) // a gate does its own TLS
	n.background(func(context.Context) {
		if err := p.server.Serve(n.secure(listener)); !errors.Is(err, http.ErrServerClosed) {
			n.log.Error().Err(err).Msg("the controller listener has stopped")
		}
	})
	n.closers = append(n.closers, p.server.Close)
	n.port = p
	return nil
}

func (p *port) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.gate != nil && r.URL.Path != statusPath {
		running := p.member.Load()
		if running == nil {
			panic(http.ErrAbortHandler)
		}
		if !p.gate.lets(w, r, running.server) {
			return
		}
	}
	// Raft's requests leave the database alone, and may end only when the member does.
	if !strings.HasPrefix(r.URL.Path, rafthttp.RaftPrefix) {
		p.open.RLock()
		defer p.open.RUnlock()
	}
	switch member := p.member.Load(); {
	case r.URL.Path == statusPath && !p.knowsItself():
		panic(http.ErrAbortHandler)
	case r.URL.Path == statusPath:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(p.status(member)) // the asker has gone
	case member == nil:
		// Raft's client takes any answer for etcd's, so it gets none.
		panic(http.ErrAbortHandler)
	case r.ProtoMajor == 2:
		member.grpc.ServeHTTP(w, r)
	default:
		member.peers.ServeHTTP(w, r)
	}
}

// attach puts a member on the port until it closes.
func (n *Node) attach(m *member, election *election) *grpc.Server {
	p, server := n.port, m.server
	served := &servedMember{member: m, peers: election.observe(renewAtOnce(server, etcdhttp.NewPeerHandler(server.Logger(), server)))}
	intercept := n.noteAdditions(m, election.failOnNewLeader)
	if n.gate != nil {
		intercept = n.gate.takePasswords(intercept)
		n.gate.records.readFrom(server)
		m.onClose(func() { n.gate.records.readFrom(nil) })
	}
	served.grpc = v3rpc.Server(server, nil, intercept, append(m.outliveRemoval(), grpc.WaitForHandlers(true))...)
	p.member.Store(served)
	m.onClose(func() {
		p.member.Store(nil)
		for conn := range p.conns.Range {
			_ = conn.(net.Conn).Close() //nolint:errcheck,forcetypeassert // see conns
		}
		served.grpc.Stop()
		p.open.Lock()
		defer p.open.Unlock()
	})
	return served.grpc
}

// knowsItself keeps a node that has yet to look at its files from passing for an empty one.
func (p *port) knowsItself() bool { return p.holdings.Load() != nil || p.directory.read().Established }

func (p *port) status(served *servedMember) status {
	s, stored := p.self, p.directory.read()
	s.Established, s.Birth, s.Observes = stored.Established, stored.Birth, p.observes.Load()
	if held := p.holdings.Load(); held != nil {
		s.holdings = *held
	}
	if address := p.address.Load(); address != nil {
		s.Address = *address
	}
	if served != nil {
		s.Member, s.Applied = uint64(served.server.MemberID()), served.server.AppliedIndex()
		s.HasLeader = served.server.Lead() != raft.None && served.hasVote()
		s.Leadership = leadershipOf(served.server)
	}
	return s
}
