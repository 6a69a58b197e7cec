package etcdnode

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/etcdserver"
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
	server *http.Server
	self   status // the fields that never change
	gate   *gate
	record atomic.Pointer[record]
	member atomic.Pointer[servedMember]
	// open is read-locked by requests that may touch the member's database.
	open sync.RWMutex
}

type servedMember struct {
	server *etcdserver.EtcdServer
	grpc   *grpc.Server
	peers  http.Handler
}

func (n *Node) openPort(voters []string) (*port, error) {
	if err := n.loadGate(); err != nil {
		return nil, err
	}
	bound := n.settings.ControllerListener
	listener, err := transport.NewTimeoutListener(bound.Address(), "http", nil, 0, rafthttp.ConnWriteTimeout)
	if err != nil {
		return nil, fmt.Errorf("the controller listener %q: %w; free that address or change listeners", bound.Name, err)
	}
	p := &port{gate: n.gate, self: status{Process: rand.Text(), NodeID: n.settings.NodeID, Voters: voters}}
	p.server = &http.Server{
		Handler:           p,
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		ConnState:         descriptors.NewHTTPLimit("the controller listener", descriptors.Of(n.settings).ControllerPort, &n.portFull).ConnState,
		ErrorLog:          log.New(handshakeLog{n.log, n.refusals}, "", 0),
		ConnContext:       withVisitor,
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
	return p, nil
}

// serveMember puts the member on the port. A lone member has no election.
func (n *Node) serveMember(p *port, server *etcdserver.EtcdServer, election *election) *grpc.Server {
	member := &servedMember{server: server, peers: etcdhttp.NewPeerHandler(server.Logger(), server)}
	var intercept grpc.UnaryServerInterceptor
	if election != nil {
		member.peers, intercept = election.observe(renewAtOnce(server, member.peers)), election.failOnNewLeader
	}
	if n.gate != nil {
		intercept = n.gate.takePasswords(intercept)
		n.gate.records.readFrom(server)
		n.onClose(func() { n.gate.records.readFrom(nil) })
	}
	member.grpc = v3rpc.Server(server, nil, intercept, grpc.WaitForHandlers(true))
	p.member.Store(member)
	n.onClose(func() {
		_ = p.server.Close() // its own closer reports the error
		member.grpc.Stop()
		p.open.Lock()
		defer p.open.Unlock()
		p.member.Store(nil)
	})
	return member.grpc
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

func (p *port) publish(r record) { p.record.Store(&r) }

func (p *port) status(member *servedMember) status {
	s := p.self
	if r := p.record.Load(); r != nil {
		s.Established, s.Birth = r.Established, r.Birth
	}
	if member != nil {
		s.Member, s.Applied = uint64(member.server.MemberID()), member.server.AppliedIndex()
		s.HasLeader = member.server.Lead() != raft.None
	}
	return s
}
