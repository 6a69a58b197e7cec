package etcdnode

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sazava/internal/testport"
)

const (
	votersKey    = "controller.quorum.voters"
	bootstrapKey = "controller.quorum.bootstrap.servers"
)

func freeAddress(t *testing.T) string {
	port, err := testport.Reserve()
	check(t, err)
	t.Cleanup(func() { port.Close() })
	return port.Address()
}

// newVoters lists the voters under key. Their ids count from 1.
func newVoters(t *testing.T, count int, key string) []*site {
	var sites []*site
	var listed []string
	for id := 1; id <= count; id++ {
		address := freeAddress(t)
		sites = append(sites, newSite(t, map[string]string{
			"node.id": strconv.Itoa(id), "process.roles": "controller",
			"listeners": "CONTROLLER://" + address, "controller.listener.names": "CONTROLLER",
		}))
		if key == votersKey {
			address = fmt.Sprintf("%d@%s", id, address)
		}
		listed = append(listed, address)
	}
	for _, s := range sites {
		s.settings[key] = strings.Join(listed, ",")
	}
	return sites
}

func newBrokerOf(t *testing.T, voter *site) *site {
	s := newSite(t, voter.settings)
	s.settings["node.id"], s.settings["process.roles"], s.settings["listeners"] = "100", "broker", "PLAINTEXT://127.0.0.1:0"
	return s
}

func (s *site) address() string { return strings.TrimPrefix(s.settings["listeners"], "CONTROLLER://") }

// awaitVoters returns the quorum once it has a leader and just these voters, all answering.
func (s *site) awaitVoters(t *testing.T, ids ...int32) (quorum Quorum) {
	t.Helper()
	eventually(t, fmt.Sprint("the voters are ", ids), func(ctx context.Context) bool {
		quorum, _ = s.Members(ctx)
		return quorum.LeaderID > 0 && slices.EqualFunc(quorum.Members, ids, func(m Member, id int32) bool {
			return m.NodeID == id && !m.Learner && m.Index > 0
		})
	})
	return quorum
}

func (s *site) awaitWhole(t *testing.T) Quorum {
	t.Helper()
	return s.awaitVoters(t, 1, 2, 3)
}

func TestVotersStartInAnyOrder(t *testing.T) {
	t.Parallel()
	for _, key := range []string{votersKey, bootstrapKey} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			v := newVoters(t, 3, key)
			broker := newBrokerOf(t, v[0])
			early := begin(t, broker, v[2])
			v[2].awaitLog(t, v[0].address())
			broker.awaitLog(t, "waiting for etcd")
			second := begin(t, v[0])
			v[0].awaitLog(t, "waiting for every voter")
			start(t, v[1])
			early()
			second()
			broker.put(t, "k", "v")
			v[1].has(t, "k", "v")
			broker.awaitWhole(t)

			for _, s := range v {
				check(t, s.Close())
			}
			start(t, v[1], v[2])
			broker.has(t, "k", "v")
		})
	}
}

func TestWipedVoterReplacesItsMember(t *testing.T) {
	t.Parallel()
	v := newVoters(t, 3, votersKey)
	start(t, v...)
	v[0].put(t, "k", "v")
	old := v[0].dir
	for _, s := range v {
		check(t, s.Close())
		s.dir = t.TempDir()
		start(t, s)
	}
	v[0].has(t, "k", "v")
	v[0].awaitWhole(t)

	check(t, v[0].Close())
	v[0].dir = old
	// Its old member has been removed, so the node comes back as yet another.
	start(t, v[0])
	v[0].has(t, "k", "v")
	v[0].awaitWhole(t)
}

func TestVoterWithAnOldCopyIsRefusedOrCatchesUp(t *testing.T) {
	t.Parallel()
	v := newVoters(t, 3, votersKey)
	start(t, v...)
	stale, other, older := v[0], v[1], t.TempDir()
	check(t, stale.Close())
	check(t, os.CopyFS(older, os.DirFS(stale.dir)))
	start(t, stale)
	// With the third voter down, no write commits until this one has acknowledged it.
	check(t, v[2].Close())
	other.put(t, "k", "v")
	start(t, v[2])
	check(t, stale.Close())
	other.has(t, "k", "v")

	// A leader that was elected since does not know what the voter once had, and brings it up to date.
	stale.dir = older
	if err := stale.try(t.Context(), t); err != nil {
		if !strings.Contains(err.Error(), "the metadata is an old copy") {
			t.Fatal(err)
		}
		t.Log("refused")
		check(t, os.RemoveAll(older))
		start(t, stale)
	}
	stale.has(t, "k", "v")
	stale.awaitWhole(t)
}

func TestEmptyMajorityDoesNotOutvoteTheData(t *testing.T) {
	t.Parallel()
	v := newVoters(t, 3, votersKey)
	start(t, v...)
	for _, s := range v[:2] {
		check(t, s.Close())
		check(t, os.RemoveAll(s.dir))
	}
	ctx, cancel := context.WithCancel(t.Context())
	results := make(chan error)
	for _, s := range v[:2] {
		go func() { results <- s.try(ctx, t) }()
	}
	for _, s := range v[:2] {
		s.awaitLog(t, "wait")
	}
	cancel()
	for range 2 {
		if err := <-results; !errors.Is(err, context.Canceled) {
			t.Errorf("the start gave %v", err)
		}
	}
}

func TestVoterStaysOutOfAClusterFoundedInItsAbsence(t *testing.T) {
	t.Parallel()
	v := newVoters(t, 3, votersKey)
	start(t, v...)
	for _, s := range v {
		check(t, s.Close())
	}
	old := v[2].dir
	for _, s := range v {
		s.dir = t.TempDir()
	}
	start(t, v...)
	check(t, v[2].Close())
	v[2].dir = old
	v[2].refused(t, "part of another cluster")
}

func TestOtherVotersAreRefused(t *testing.T) {
	t.Parallel()
	v := newVoters(t, 3, votersKey)
	start(t, v...)
	v[0].put(t, "k", "v")

	twin := newSite(t, v[0].settings)
	twin.refused(t, "address already in use")
	twin.settings["listeners"] = "CONTROLLER://" + freeAddress(t)
	twin.refused(t, "node.id 1 is in use")

	check(t, v[0].Close())
	changed := newSite(t, v[0].settings)
	changed.dir, changed.settings = v[0].dir, map[string]string{"node.id": "1"}
	changed.refused(t, "the settings name none")

	start(t, v[0])
	v[0].has(t, "k", "v")
}

func TestSingleVoterServesBrokersAndMayMove(t *testing.T) {
	t.Parallel()
	voter := newVoters(t, 1, votersKey)[0]
	broker := newBrokerOf(t, voter)
	start(t, voter, broker)
	broker.put(t, "k", "v")
	check(t, voter.Close())

	moved := newVoters(t, 1, bootstrapKey)[0]
	_, port, _ := net.SplitHostPort(moved.address())
	moved.settings["advertised.listeners"] = "CONTROLLER://localhost:" + port
	moved.dir = voter.dir
	start(t, moved)
	moved.has(t, "k", "v")

	second := newSite(t, moved.settings)
	delete(second.settings, "advertised.listeners")
	second.settings["node.id"], second.settings["listeners"] = "2", "CONTROLLER://"+freeAddress(t)
	start(t, second)
	second.has(t, "k", "v")
	moved.awaitVoters(t, 1)
}
