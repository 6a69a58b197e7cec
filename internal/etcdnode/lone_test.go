package etcdnode

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
)

func TestLoneMemberKeepsItsDataAndIsQuiet(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{"node.id": "7"})
	start(t, s)
	s.put(t, "k", "v")
	check(t, s.Close())
	start(t, s)
	s.has(t, "k", "v")

	quorum, err := s.Members(t.Context())
	check(t, err)
	want := []Member{{ID: quorum.Members[0].ID, endpoint: inProcess, NodeID: 7, Index: quorum.CommitIndex, Host: "localhost"}}
	if quorum.LeaderID != 7 || quorum.CommitIndex == 0 || !reflect.DeepEqual(quorum.Members, want) {
		t.Errorf("the quorum is %+v", quorum)
	}
	if text := s.log.String(); text != "" {
		t.Errorf("logged %s", text)
	}
}

func TestLoneMemberExpiresShortLeases(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	start(t, s)
	lease, err := s.Client().Grant(t.Context(), 1)
	check(t, err)
	if lease.TTL != 1 {
		t.Fatalf("the lease lasts %d s", lease.TTL)
	}
	eventually(t, "the lease expires", func(ctx context.Context) bool {
		left, err := s.Client().TimeToLive(ctx, lease.ID, clientv3.WithAttachedKeys())
		return err == nil && left.TTL == -1
	})
}

func TestLoneMemberRefusesWhatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	start(t, s)
	s.put(t, "k", "v")
	other := newSite(t, nil)
	other.dir = s.dir
	other.refused(t, "in use by another process")
	check(t, s.Close())

	other.settings["node.id"] = "9"
	other.refused(t, "but node.id is 9")

	name := filepath.Join(s.dir, recordFile)
	stored, err := os.ReadFile(name)
	check(t, err)
	check(t, os.WriteFile(name, []byte(strings.Replace(string(stored), `"version":1`, `"version":3`, 1)), 0o600))
	s.refused(t, "run a newer release")
	check(t, os.WriteFile(name, stored[:5], 0o600))
	s.refused(t, "is damaged")

	// As after a restore from a snapshot.
	check(t, os.Remove(name))
	start(t, s)
	s.has(t, "k", "v")
}
