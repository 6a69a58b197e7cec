package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/integration/internal/cluster"
)

func TestARollWaitsForWhatTheNodesSay(t *testing.T) {
	t.Parallel()
	s := siteOf(t, cluster.Prepare(t, cluster.Config{Brokers: 3}))
	s.serveHTTP(t)
	s.heal(t)
	load := s.load(t, spread())

	// A throttle keeps a node that has been down from catching up.
	check(t, s.Node(3).Stop(patient(t)))
	s.configure(t, "follower.replication.throttled.rate", "1")
	s.do(t, "topic alter load --config follower.replication.throttled.replicas=*")
	load.Send(60, 50_000)
	flows(t, load)
	s.refuses(t, "cluster may-stop 1", "too few other replicas of load-0 and 2 more")
	s.heal(t)
	eventually(t, func(ctx context.Context) error {
		if body, err := page(ctx, s.Node(3), "/readyz"); err == nil {
			t.Fatal("a node that is out of sync is ready")
		} else if !strings.Contains(body, "catching up") {
			return err
		}
		return nil
	})
	s.refuses(t, "health --stoppable "+s.Node(2).SettingsFile(), "should not be stopped yet")
	s.do(t, "topic alter load --unset follower.replication.throttled.replicas")

	for _, n := range s.Nodes {
		s.do(t, fmt.Sprint("cluster may-stop --wait ", n.ID))
		check(t, n.Stop(patient(t)))
		flows(t, load)
		check(t, n.Start())
		eventually(t, func(ctx context.Context) error { _, err := page(ctx, n, "/readyz"); return err })
		s.awaitPartitions(t, topic, func(p kadm.PartitionDetail) bool { return slices.Contains(p.ISR, n.ID) })
	}
	s.awaitPartitions(t, topic, func(p kadm.PartitionDetail) bool { return p.Leader == p.Replicas[0] })
	s.verify(t, load)
}
