package etcdnode

import (
	"context"
	"errors"
	"net"
	"net/http"
	"reflect"

	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
	"go.etcd.io/raft/v3"
)

var errTransportMoved = errors.New("this build's etcd hides its Raft transport, which voters must reach")

// refitTransport puts an oldCopyGuard before a member that has not started, and makes it log in to its peers.
//
// etcd has no setting for either, and no other way to prove a member but a certificate
// with https URLs, which are fixed when a cluster is founded. So this reaches its private
// transports. If a new etcd moves them, the start fails, and so do the tests.
func (n *Node) refitTransport(server *etcdserver.EtcdServer) error {
	whole := reflect.ValueOf(server).Elem()
	peers, ok1 := privateField[*rafthttp.Transport](whole, "r", "transport")
	log, ok2 := privateField[*raft.MemoryStorage](whole, "r", "raftStorage")
	if !ok1 || !ok2 {
		return errTransportMoved
	}
	// NewServer has already set it dialling. Start makes transports that nothing uses yet.
	peers.Stop()
	peers.Raft = oldCopyGuard{EtcdServer: server, log: log, stop: peers.ErrorC, found: &n.isOldCopy}
	if err := peers.Start(); err != nil {
		return err
	}
	if n.link.prover != nil {
		if err := n.replaceRaftDialer(whole, peers); err != nil {
			return err
		}
	}
	for _, member := range server.Cluster().Members() {
		if member.ID == server.MemberID() {
			continue
		}
		// As in NewServer: a member that joins replays the others' removals, and must reach them meanwhile.
		if !server.Cfg.NewCluster {
			peers.AddRemote(member.ID, member.PeerURLs)
		}
		peers.AddPeer(member.ID, member.PeerURLs)
	}
	return nil
}

func (n *Node) replaceRaftDialer(whole reflect.Value, peers *rafthttp.Transport) error {
	questions, ok1 := privateField[*http.Transport](whole, "peerRt")
	streams, ok2 := privateField[*http.Transport](reflect.ValueOf(peers).Elem(), "streamRt")
	posts, ok3 := privateField[*http.Transport](reflect.ValueOf(peers).Elem(), "pipelineRt")
	if !ok1 || !ok2 || !ok3 {
		return errTransportMoved
	}
	dial := func(ctx context.Context, _, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, loginTimeout)
		defer cancel()
		return n.link.dial(ctx, address, http1)
	}
	// A joining member's first questions have left connections that did not log in.
	questions.CloseIdleConnections()
	n.onClose(questions.CloseIdleConnections)
	for _, transport := range []*http.Transport{questions, streams, posts} {
		transport.Proxy, transport.DialContext, transport.DialTLSContext = nil, dial, dial
	}
	return nil
}

// privateField follows path through the addressable struct from, and returns the T at its end.
func privateField[T any](from reflect.Value, path ...string) (found T, ok bool) {
	for _, name := range path {
		if from.Kind() != reflect.Struct {
			return found, false
		}
		from = from.FieldByName(name)
	}
	if !from.CanAddr() {
		return found, false
	}
	found, ok = reflect.NewAt(from.Type(), from.Addr().UnsafePointer()).Elem().Interface().(T)
	return found, ok
}
