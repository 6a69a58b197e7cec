package etcdnode

import (
	"errors"
	"reflect"
	"testing"

	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
)

func TestARefusalThatComesBeforeTheRefitCountsAsARemoval(t *testing.T) {
	t.Parallel()
	s := newVoters(t, 1, votersKey)[0]
	n := newBareNode(t, s.settings, s.dir)
	shrinkLogSegments()
	server, err := newServer(n.memberConfig(s.address()))
	check(t, err)
	peers, _ := privateField[*rafthttp.Transport](reflect.ValueOf(server).Elem(), "r", "transport")
	peers.ErrorC <- errors.New("the member has been permanently removed from the cluster")

	m := &member{server: server, refused: make(chan error, 1)}
	check(t, n.refit(m))
	server.Start()
	defer server.HardStop()
	if err := m.ended(); !errors.Is(err, errRemoved) {
		t.Errorf("the member ended with %v", err)
	}
}
