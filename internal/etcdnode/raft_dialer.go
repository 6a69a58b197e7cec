package etcdnode

import (
	"context"
	"errors"
	"net"
	"net/http"
	"reflect"

	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
	"go.etcd.io/raft/v3"
)

var errTransportMoved = errors.New("this build's etcd hides its Raft transport, which voters must reach")

// refit puts an oldCopyGuard before a member that has not started, makes it log in to its peers,
// and takes over the trimming of its log and the news of its removal.
//
// etcd has no setting for these, and no other way to prove a member but a certificate
// with https URLs, which are fixed when a cluster is founded. So this reaches its private
// transports. If a new etcd moves them, the start fails, and so do the tests.
func (n *Node) refit(m *member) error {
	server := m.server
	whole := reflect.ValueOf(server).Elem()
	peers, ok1 := privateField[*rafthttp.Transport](whole, "r", "transport")
	log, ok2 := privateField[*raft.MemoryStorage](whole, "r", "raftStorage")
	node, ok3 := privateField[raft.Node](whole, "r", "Node")
	if !ok1 || !ok2 || !ok3 {
		return errTransportMoved
	}
	m.transport, m.log, m.raft = peers, log, node
	// NewServer has already set it dialling. Start makes transports that nothing uses yet.
	peers.Stop()
	// A refusal that has come already would stop the member, and hide that it was removed.
	if len(peers.ErrorC) > 0 {
		m.refused <- <-peers.ErrorC
	}
	peers.Raft, peers.ErrorC = oldCopyGuard{EtcdServer: server, log: log, found: &m.isOldCopy}, m.refused
	if err := peers.Start(); err != nil {
		return err
	}
	if n.link.prover != nil {
		if err := n.replaceRaftDialer(whole, m); err != nil {
			return err
		}
	}
	if err := guardSnapshots(m); err != nil {
		return err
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

func (n *Node) replaceRaftDialer(whole reflect.Value, m *member) error {
	peers := m.transport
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
	m.onClose(questions.CloseIdleConnections)
	for _, transport := range []*http.Transport{questions, streams, posts} {
		transport.Proxy, transport.DialContext, transport.DialTLSContext = nil, dial, dial
	}
	return nil
}

func guardSnapshots(m *member) error {
	transport := reflect.ValueOf(m.transport).Elem()
	posts, ok := privateField[*http.Transport](transport, "pipelineRt")
	if !ok {
		return errTransportMoved
	}
	m.onClose(posts.CloseIdleConnections)
	*(*http.RoundTripper)(transport.FieldByName("pipelineRt").Addr().UnsafePointer()) = snapshotPoster{posts}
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
