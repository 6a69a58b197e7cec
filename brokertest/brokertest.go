// Package brokertest runs a real cluster inside a Go test.
//
//	cluster := brokertest.Start(t, 3, "create.topics=orders:6:3")
//	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...))
//
// # Invariants
//
//   - Nodes listen on loopback, on ports that no other cluster is given.
//   - A node keeps its address and its data for the whole test.
//   - Nothing outlives the test.
//
// Call a Cluster's methods from the goroutine that runs the test.
package brokertest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"sazava/broker"
	"sazava/internal/testport"
)

const (
	startTimeout = time.Minute
	votersMax    = 3
)

// A Cluster is a set of brokers with the ids from 1. The first three hold the
// metadata, and most of those must be up for leaders to change.
type Cluster struct {
	t     testing.TB
	nodes []*node
}

type node struct {
	id      int
	address string
	// registry is the address of its schema registry.
	registry string
	config   broker.Config
	running  *broker.Broker // nil while it is stopped
}

// Start returns once every broker serves, and stops them when the test ends.
// Settings are key=value. Unless they say otherwise, topics get up to three
// replicas, groups form without delay, writes wait for no sync, and warnings go to the test's log.
func Start(t testing.TB, brokers int, settings ...string) *Cluster {
	t.Helper()
	if brokers < 1 {
		t.Fatalf("brokertest: a cluster needs at least one broker, not %d", brokers)
	}
	c := &Cluster{t: t}
	c.layOut(brokers, settings)
	t.Cleanup(func() {
		if err := each(c.nodes, (*node).stop); err != nil {
			t.Error(err)
		}
	})
	c.start(c.nodes)
	return c
}

func (c *Cluster) layOut(brokers int, settings []string) {
	c.t.Helper()
	var voters []string
	for id := 1; id <= brokers; id++ {
		n := &node{id: id, address: c.reserve(), registry: c.reserve()}
		listeners := "PLAINTEXT://" + n.address
		if brokers > 1 && id <= votersMax {
			address := c.reserve()
			listeners += ",CONTROLLER://" + address
			voters = append(voters, fmt.Sprintf("%d@%s", id, address))
		}
		n.config.Logger = zerolog.New(c.t.Output()).Level(zerolog.WarnLevel).With().Int("broker", id).Logger()
		n.config.Overrides = []string{fmt.Sprint("node.id=", id), "listeners=" + listeners, "log.dirs=" + c.t.TempDir(), "schema.registry.listener=" + n.registry}
		c.nodes = append(c.nodes, n)
	}
	for _, n := range c.nodes {
		n.config.Overrides = append(n.config.Overrides,
			"controller.quorum.voters="+strings.Join(voters, ","),
			fmt.Sprint("default.replication.factor=", min(brokers, votersMax)),
			"group.initial.rebalance.delay.ms=0", "log.write.caching=true")
		n.config.Overrides = append(n.config.Overrides, settings...)
	}
}

func (c *Cluster) reserve() string {
	c.t.Helper()
	port, err := testport.Reserve()
	if err != nil {
		c.t.Fatalf("brokertest: %v", err)
	}
	c.t.Cleanup(func() { _ = port.Close() })
	return port.Address()
}

// Addrs returns each broker's host:port, in the order of their ids.
func (c *Cluster) Addrs() []string {
	addresses := make([]string, len(c.nodes))
	for i, n := range c.nodes {
		addresses[i] = n.address
	}
	return addresses
}

// RegistryURLs returns the address of the schema registry on each broker, in the order of their ids.
func (c *Cluster) RegistryURLs() []string {
	urls := make([]string, len(c.nodes))
	for i, n := range c.nodes {
		urls[i] = "http://" + n.registry
	}
	return urls
}

// Stop stops a broker cleanly, if it runs.
func (c *Cluster) Stop(id int) {
	c.t.Helper()
	if err := each(c.find(id), (*node).stop); err != nil {
		c.t.Fatal(err)
	}
}

// Restart stops those of the brokers that run, and starts them all together on
// their data. It returns once they serve.
func (c *Cluster) Restart(ids ...int) {
	c.t.Helper()
	nodes := c.find(ids...)
	if err := each(nodes, (*node).stop); err != nil {
		c.t.Fatal(err)
	}
	c.start(nodes)
}

func (c *Cluster) find(ids ...int) []*node {
	c.t.Helper()
	var found []*node
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if id < 1 || id > len(c.nodes) {
			c.t.Fatalf("brokertest: there is no broker %d: the ids are 1 to %d", id, len(c.nodes))
		}
		found = append(found, c.nodes[id-1])
	}
	return found
}

func (c *Cluster) start(nodes []*node) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	err := each(nodes, func(n *node) (err error) {
		if n.running, err = broker.Start(ctx, n.config); err != nil {
			cancel() // the others would wait for this one
		}
		return err
	})
	if err != nil {
		c.t.Fatal(err)
	}
}

func (n *node) stop() (err error) {
	running := n.running
	if running == nil {
		return nil
	}
	n.running = nil
	select {
	case err = <-running.Failed():
	default:
	}
	return errors.Join(err, running.Close())
}

// each works on the nodes at once, since voters wait for one another.
func each(nodes []*node, work func(*node) error) error {
	errs := make([]error, len(nodes))
	var working sync.WaitGroup
	for i, n := range nodes {
		working.Go(func() {
			if err := work(n); err != nil {
				errs[i] = fmt.Errorf("brokertest: broker %d: %w", n.id, err)
			}
		})
	}
	working.Wait()
	return errors.Join(errs...)
}
