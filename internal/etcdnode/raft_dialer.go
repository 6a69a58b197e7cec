package etcdnode

import (
	"context"
	"errors"
	"net"
	"net/http"
	"reflect"

	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
)

// replaceRaftDialer makes a member that has not started log in to its peers.
//
// etcd has no setting for its dialer, and no other way to prove a member but a
// certificate with https URLs, which are fixed when a cluster is founded. So this reaches
// its private transports. If a new etcd moves them, the start fails, and so do the tests.
func (n *Node) replaceRaftDialer(server *etcdserver.EtcdServer) error {
	moved := errors.New("this build's etcd hides its Raft transport, so voters cannot log in to one another")
	whole := reflect.ValueOf(server).Elem()
	raft, ok := privateField[*rafthttp.Transport](whole, "r", "transport")
	if !ok {
		return moved
	}
	// NewServer has already set it dialling. Start makes transports that nothing uses yet.
	raft.Stop()
	if err := raft.Start(); err != nil {
		return err
	}
	questions, ok1 := privateField[*http.Transport](whole, "peerRt")
	streams, ok2 := privateField[*http.Transport](reflect.ValueOf(raft).Elem(), "streamRt")
	posts, ok3 := privateField[*http.Transport](reflect.ValueOf(raft).Elem(), "pipelineRt")
	if !ok1 || !ok2 || !ok3 {
		return moved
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
	for _, member := range server.Cluster().Members() {
		if member.ID == server.MemberID() {
			continue
		}
		// As in NewServer: a member that joins replays the others' removals, and must reach them meanwhile.
		if !server.Cfg.NewCluster {
			raft.AddRemote(member.ID, member.PeerURLs)
		}
		raft.AddPeer(member.ID, member.PeerURLs)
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
