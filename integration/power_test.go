package integration

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/cluster"
)

// With write.caching nothing is synced, so a power cut may leave any part of each log. make chaos cuts the power for real.
func TestBestLogWinsAfterAPowerCutToAllAndTheLossIsReported(t *testing.T) {
	inBothModes(t, cluster.Config{Brokers: 3, Settings: []string{"log.write.caching=true"}}, func(t *testing.T, config cluster.Config) {
		s := run(t, config)
		s.create(t, [][]int32{{1, 2, 3}})
		producer := s.newClient(t)
		var sizes []int
		for range 4 {
			check(t, producer.ProduceSync(patient(t), &kgo.Record{Topic: topic}).FirstErr())
			sizes = append(sizes, len(s.storedLog(t, 1, 0)))
		}
		best := s.storedLog(t, 1, 0)[:sizes[2]]
		for _, n := range s.Nodes {
			check(t, n.Pause())
		}
		// The old leader keeps one record and a torn one, and the last replica keeps three.
		for i, size := range []int{sizes[0] + 9, sizes[1], sizes[2]} {
			check(t, s.Nodes[i].Kill())
			check(t, os.Truncate(filepath.Join(s.folder(s.Nodes[i].ID, 0), fmt.Sprintf("%020d.log", 0)), int64(size)))
		}

		// The two with less come back first, and are enough for a quorum.
		check(t, s.Node(1).Start())
		check(t, s.Node(2).Start())
		check(t, s.AwaitReady(patient(t)))
		s.heal(t)
		eventually(t, func(context.Context) error {
			for _, n := range s.Nodes {
				if got := s.storedLog(t, n.ID, 0); !bytes.Equal(got, best) {
					return fmt.Errorf("node %d has %d bytes, and the best log had %d", n.ID, len(got), len(best))
				}
			}
			return nil
		})
		next := &kgo.Record{Topic: topic}
		check(t, s.newClient(t).ProduceSync(patient(t), next).FirstErr())
		if next.Offset != 3 {
			t.Errorf("the log goes on at %d", next.Offset)
		}
		state, err := s.etcd(t).Get(patient(t), "/sazava/brokers/topics/load/partitions/0/state")
		check(t, err)
		if !bytes.Contains(state.Kvs[0].Value, []byte(`"election":"best-log"`)) {
			t.Errorf("the state is %s", state.Kvs[0].Value)
		}
		if !slices.ContainsFunc(s.Nodes, func(n *cluster.Node) bool {
			return strings.Contains(n.Log(), "records that none had synced may be lost")
		}) {
			t.Error("no node warned that records may be lost")
		}
	})
}
