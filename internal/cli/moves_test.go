package cli

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"sazava/controller/balance"
	"sazava/internal/cli/client"
)

// holds waits until the brokers have these numbers of replicas and leaders.
func (s *shell) holds(want ...[2]int) {
	s.t.Helper()
	s.eventually("the brokers hold what they should", func() bool {
		var got [][2]int
		for _, b := range decode[clusterDetail](s, "cluster describe").Brokers {
			got = append(got, [2]int{b.Replicas, b.Leaders})
		}
		return slices.Equal(got, want)
	})
}

func (s *shell) throttles(c *client.Client) string {
	var found []string
	for _, resource := range []string{"1", "2", "3", "t"} {
		kind := kmsg.ConfigResourceTypeBroker
		if resource == "t" {
			kind = kmsg.ConfigResourceTypeTopic
		}
		configs, err := c.OwnConfigs(s.t.Context(), kind, resource)
		succeed(s.t, err)
		for _, key := range client.SortedKeys(configs) {
			found = append(found, resource+":"+key+"="+configs[key])
		}
	}
	return strings.Join(found, " ")
}

func TestRebalanceAndDrain(t *testing.T) {
	s := newShell(t, 3)
	c := s.client()
	_, err := c.CreateTopic(t.Context(), client.NewTopic{Name: "t", Partitions: -1, Replicas: -1, Assignment: slices.Repeat([][]int32{{1, 2}}, 6)})
	succeed(t, err)
	s.feed("a\nb\n", "produce t -p 0")
	equal(t, "some moves", len(decode[[]balance.Move](s, "cluster rebalance --dry-run")) >= 4, true)
	s.holds([2]int{6, 6}, [2]int{6, 0}, [2]int{0, 0})

	s.run("cluster rebalance --batch 4")
	s.holds([2]int{4, 2}, [2]int{4, 2}, [2]int{4, 2})
	s.prints("cluster rebalance --json", "[]\n")
	s.eventually("the throttle is gone", func() bool { return s.throttles(c) == "" })

	s.fails("", "cluster drain 2 3", "too few brokers")
	s.fails("", "cluster drain 9", "no broker 9")
	s.fails("", "cluster drain 3 --throttle fast", "--throttle")
	s.cluster.Stop(3)
	s.eventually("broker 3 is down", func() bool { return !decode[clusterDetail](s, "cluster describe").Brokers[2].Up })
	s.fails("", "cluster rebalance", "broker 3 is down")
	s.fails("", "cluster forget 3", "drain it")
	s.run("cluster drain 3")
	s.holds([2]int{6, 3}, [2]int{6, 3}, [2]int{0, 0})
	s.run("cluster forget 3")
	s.holds([2]int{6, 3}, [2]int{6, 3})
	s.prints("consume t -e", "a\nb\n")
}

func TestInterruptedDrainLeavesNoTrace(t *testing.T) {
	s := newShell(t, 3)
	c := s.client()
	_, err := c.CreateTopic(t.Context(), client.NewTopic{Name: "t", Partitions: -1, Replicas: -1, Assignment: [][]int32{{1}}})
	succeed(t, err)
	s.feed(strings.Repeat(strings.Repeat("x", 500_000)+"\n", 30), "produce t")
	succeed(t, c.AlterConfigs(t.Context(), kmsg.ConfigResourceTypeBroker, "1", map[string]string{leaderRate: "7"}, nil))
	moving := func() bool { return decode[clusterDetail](s, "cluster describe").Moving > 0 }

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var running errgroup.Group
	running.Go(func() error { return s.exec(ctx, nil, io.Discard, "cluster drain 1 --throttle 1kB") })
	s.eventually("the partition moves", moving)
	s.fails("", "cluster rebalance", "already moving 1 partition")
	interrupt()
	if err := running.Wait(); err == nil || !strings.Contains(err.Error(), "interrupted") {
		t.Fatalf("the drain ended with %v", err)
	}
	s.eventually("only the operator's own throttle is left", func() bool { return !moving() && s.throttles(c) == "1:"+leaderRate+"=7" })
	s.holds([2]int{1, 1}, [2]int{0, 0}, [2]int{0, 0})

	// This is what Kafka's own tool leaves behind.
	left := &session{Client: c, timeout: time.Minute}
	succeed(t, (&throttle{session: left}).apply(t.Context(), []balance.Move{{Topic: "t", From: []int32{1}, To: []int32{3}}}, 1000))
	succeed(t, left.reassign(t.Context(), map[client.Partition][]int32{{Topic: "t"}: {3}}, nil))
	s.eventually("the partition moves again", moving)
	s.shows("cluster cancel", "Cancelled 1 move, .*")
	s.eventually("nothing is left", func() bool { return !moving() && s.throttles(c) == "" })
}
