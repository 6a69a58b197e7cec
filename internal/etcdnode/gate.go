package etcdnode

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
	"google.golang.org/grpc/codes"

	"sazava/internal/metadata"
	"sazava/internal/security"
	"sazava/internal/security/acl"
	"sazava/internal/wake"
)

const refusedCaller = "the controller port refused a caller"

var errNoLogin = errors.New("the controller port asks for a login, and none was given")

// A gate decides who may use the controller port. A port that asks for nothing has none.
type gate struct {
	login security.ControllerPort
	// outer is the controller listener's own TLS, which every connection starts with, or nil.
	outer    *security.TLS
	records  *records
	refusals *refusals
	tokens   tokens
	// shut is set once no node of Level1 can exist, and never cleared. lastOpen is what isOpen last said.
	shut, lastOpen atomic.Bool

	mu       sync.Mutex
	admitted map[*visitor]admission
}

// A caller is who a connection has proved to be. The zero caller has proved nothing.
type caller struct {
	principal string
	// own is set for one who holds this voter's own login.
	own bool
	// user is set for SCRAM, with the revision of its stored credentials.
	user     string
	revision int64
}

// An admission is the ground on which a connection is served.
type admission struct {
	caller
	// asOld is set if the connection got in only because nodes of Level1 may exist.
	asOld bool
	grpc  bool
}

// loadGate must come before the port opens.
func (n *Node) loadGate() error {
	s := n.settings
	// With SSL and super users, the handshake has already turned away everyone else.
	byHandshake := n.link.tls != nil && len(s.SuperUsers) > 0
	if s.ControllerLogin() == "" && (!s.Authorizer || byHandshake) {
		return nil
	}
	g := &gate{outer: n.link.tls, records: newRecords(s), refusals: n.refusals, admitted: map[*visitor]admission{}}
	g.shut.Store(n.directory.read().Version >= metadata.Level2)
	var err error
	if g.login, err = security.NewControllerPort(s, g.records, g.records.bootstrapping, n.log); err != nil {
		return err
	}
	n.gate = g
	n.background(func(ctx context.Context) {
		for wake.Sleep(ctx, checkEvery) == nil {
			g.sweep()
		}
	})
	return nil
}

// isOpen reports whether the store says that nodes of Level1, which cannot log in, may exist.
// A store that names no cluster yet will get the newest level.
func (g *gate) isOpen() bool {
	open := false
	if !g.shut.Load() {
		image := g.records.current().image
		if open = image.StoreID != "" && image.Level() < metadata.Level2; image.Level() >= metadata.Level2 {
			g.shut.Store(true)
		}
	}
	g.lastOpen.Store(open)
	return open
}

// check returns why who may not use the port.
func (g *gate) check(who caller, from netip.Addr) error {
	switch {
	case who.principal == "":
		return errNoLogin
	case who.own:
		return nil
	case who.user != "" && who.revision != 0 && g.records.revisionOf(who.user) != who.revision:
		return fmt.Errorf("the credentials of %q have changed", who.user)
	case !g.records.mayActAsNode(acl.Subject{Principal: who.principal, Address: from}):
		return fmt.Errorf("%s from %s lacks ClusterAction on the cluster: add it to super.users, or give it that ACL", who.principal, from)
	}
	return nil
}

func (g *gate) callerByCertificate(t *security.TLS, state tls.ConnectionState) (caller, error) {
	if len(state.PeerCertificates) == 0 {
		return caller{}, errors.New("the controller port asks for a certificate, and none was shown")
	}
	principal, err := t.Principal(state)
	if err != nil {
		return caller{}, err
	}
	own, err := t.Principal(tls.ConnectionState{PeerCertificates: []*x509.Certificate{t.Stores().Certificate.Leaf}})
	return caller{principal: principal, own: err == nil && own == principal}, nil
}

func (g *gate) callerBySASL(mechanism, user string) caller {
	who := caller{principal: "User:" + user, own: user == g.login.OwnUser}
	if strings.HasPrefix(mechanism, "SCRAM") && !who.own {
		who.user, who.revision = user, g.records.revisionOf(user)
	}
	return who
}

// lets reports whether the request may go on to the member. If not, it has answered it.
func (g *gate) lets(w http.ResponseWriter, r *http.Request, server *etcdserver.EtcdServer) bool {
	v := visitorOf(r.Context())
	if r.URL.Path == authenticatePath && r.ProtoMajor == 2 {
		r.Body = http.MaxBytesReader(w, r.Body, messageBytesMax)
		return true
	}
	err := g.admit(v, r)
	switch {
	case err == nil, isBootstrapQuestion(r, server):
		return true
	case strings.HasPrefix(r.URL.Path, rafthttp.RaftStreamPrefix) && leavesAtOnce(r):
		return false
	}
	g.refusals.note(refusedCaller, r.RemoteAddr, fmt.Sprintf("%v (%s)", err, r.URL.Path))
	if r.ProtoMajor == 2 {
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Grpc-Status", strconv.Itoa(int(codes.Unauthenticated)))
		w.Header().Set("Grpc-Message", strings.Trim(strconv.QuoteToASCII(err.Error()), `"`))
		return false
	}
	// Raft would take 403 or 410 for its own removal from the cluster.
	w.Header().Set("Connection", "close")
	http.Error(w, err.Error(), http.StatusUnauthorized)
	return false
}

// admit judges a connection at its first request. After that sweep does.
func (g *gate) admit(v *visitor, r *http.Request) error {
	g.mu.Lock()
	_, known := g.admitted[v]
	g.mu.Unlock()
	if known {
		return nil
	}
	ground := admission{caller: v.caller, grpc: r.ProtoMajor == 2}
	var err error
	if token := r.Header.Get(tokenHeader); token != "" && ground.principal == "" {
		ground.caller, err = g.tokens.find(token, time.Now())
	}
	if err == nil {
		err = g.check(ground.caller, v.address)
	}
	ground.asOld = err != nil
	if ground.asOld && !g.isOpen() {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !v.closed {
		g.admitted[v] = ground
	}
	return nil
}

// isBootstrapQuestion is true of the three questions that etcd asks as it makes a new member, before
// its dialer can be replaced. They tell only of the members, and are answered only while one has never run.
func isBootstrapQuestion(r *http.Request, server *etcdserver.EtcdServer) bool {
	return r.ProtoMajor == 1 && r.Method == http.MethodGet && slices.Contains([]string{"/members", "/version", etcdserver.DowngradeEnabledPath}, r.URL.Path) &&
		slices.ContainsFunc(server.Cluster().Members(), func(m *membership.Member) bool { return len(m.ClientURLs) == 0 })
}

// leavesAtOnce spares the operator a report of the dials that a starting voter abandons in refit.
func leavesAtOnce(r *http.Request) bool {
	select {
	case <-r.Context().Done():
		return true
	case <-time.After(askTimeout):
		return false
	}
}

// sweep closes the connections that have lost their ground. It leaves those of voters
// that have logged in, since without a quorum a mistaken ACL could not be taken back.
func (g *gate) sweep() {
	g.mu.Lock()
	admitted := maps.Clone(g.admitted)
	g.mu.Unlock()
	if g.isOpen() {
		return
	}
	for v, ground := range admitted {
		if !ground.asOld && !ground.grpc {
			continue
		}
		if err := g.check(ground.caller, v.address); err != nil {
			g.refusals.note(refusedCaller, v.RemoteAddr().String(), err.Error())
			v.Close()
		}
	}
}
