package integration

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/integration/internal/cluster"
)

// giveVoters makes some nodes controllers, with a list of voters.
func giveVoters(t *testing.T, voters []*cluster.Node, to ...*cluster.Node) {
	t.Helper()
	var listed []string
	for _, n := range voters {
		listed = append(listed, fmt.Sprintf("%d@%s", n.ID, n.ControllerAddress))
	}
	for _, n := range to {
		check(t, n.Set("controller.quorum.voters="+strings.Join(listed, ","), "controller.listener.names=CONTROLLER"))
		if slices.Contains(voters, n) {
			check(t, n.Set("process.roles=broker,controller", "listeners=PLAINTEXT://"+n.Address+",CONTROLLER://"+n.ControllerAddress))
		}
	}
}

func (s *site) bringUp(t *testing.T, nodes ...*cluster.Node) {
	t.Helper()
	for _, n := range nodes {
		check(t, n.Start())
	}
	check(t, s.AwaitReady(patient(t)))
}

func (s *site) awaitOn(t *testing.T, name string, ids ...int32) {
	t.Helper()
	s.awaitPartitions(t, name, func(p kadm.PartitionDetail) bool {
		return slices.Equal(slices.Sorted(slices.Values(p.Replicas)), ids) && len(p.ISR) == len(ids)
	})
}

// This follows docs/operate/cluster.md and operations.md from a lone node to its restore.
func TestAClusterChangesShapeUnderLoad(t *testing.T) {
	t.Parallel()
	s := siteOf(t, cluster.Prepare(t, cluster.Config{Brokers: 6, Settings: loneNode.Settings}))
	n := append([]*cluster.Node{nil}, s.Nodes...)
	newAddress := func(n *cluster.Node) {
		var err error
		n.ControllerAddress, err = s.Reserve()
		check(t, err)
	}
	newAddress(n[4])
	newAddress(n[5])
	check(t, n[1].Set("listeners=PLAINTEXT://"+n[1].Address))
	s.bringUp(t, n[1])
	load := s.load(t, [][]int32{{1}, {1}, {1}})

	t.Log("from one node to three")
	check(t, n[1].Stop(patient(t)))
	giveVoters(t, n[1:4], n[1:4]...)
	s.bringUp(t, n[2], n[3], n[1])
	s.awaitVoters(t, n[1:4]...)
	s.do(t, "topic alter load --replicas 3")
	s.awaitOn(t, topic, 1, 2, 3)
	flows(t, load)

	t.Log("to five")
	giveVoters(t, n[1:6], n[1:6]...)
	s.bringUp(t, n[4], n[5])
	s.awaitVoters(t, n[1:6]...)
	s.do(t, "cluster rebalance")
	flows(t, load)

	t.Log("back to three")
	s.do(t, "cluster drain 1 2")
	for _, leaving := range n[1:3] {
		s.do(t, fmt.Sprint("cluster voters remove ", leaving.ID))
		check(t, leaving.Stop(patient(t)))
		s.awaitOutput(t, fmt.Sprint("cluster forget ", leaving.ID), "Forgot")
	}
	s.awaitVoters(t, n[3:6]...)
	s.awaitOn(t, topic, 3, 4, 5)
	flows(t, load)

	t.Log("a voter moves")
	check(t, n[5].Stop(patient(t)))
	newAddress(n[5])
	giveVoters(t, n[3:6], n[3:7]...)
	s.bringUp(t, n[5], n[6])
	s.awaitVoters(t, n[3:6]...)
	s.awaitInSync(t, topic)

	t.Log("a broker is lost for good")
	s.configure(t, "auto.repair.delay.ms", "1000")
	check(t, n[4].Kill())
	s.awaitOn(t, topic, 3, 5, 6)
	s.awaitOutput(t, "cluster health", "(?s)Broker 4 is down.*voters remove 4")
	s.refuses(t, "cluster voters remove 3", "would have no quorum")
	s.do(t, "cluster voters remove 4")
	s.do(t, "cluster forget 4")
	s.awaitOutput(t, "cluster health", "All is well")
	flows(t, load)

	t.Log("a backup is restored")
	backup, voters := filepath.Join(t.TempDir(), "backup"), []*cluster.Node{n[3], n[5]}
	s.do(t, "metadata backup "+backup)
	for _, running := range s.Nodes {
		check(t, running.Kill())
	}
	giveVoters(t, voters, n[3], n[5], n[6])
	for _, voter := range voters {
		s.do(t, "metadata restore "+backup+" "+voter.SettingsFile())
	}
	s.bringUp(t, n[6], n[5], n[3])
	s.awaitVoters(t, voters...)
	s.verify(t, load)
}
