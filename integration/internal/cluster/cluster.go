// Package cluster runs brokers as real processes, and does to them what
// operators and accidents do.
//
// # Invariants
//
//   - Everything listens on loopback, on ports that no other cluster is given,
//     unless the caller brings Hosts of its own.
//   - Only processes started here are signalled. Close ends them all, and on
//     Linux so does the death of this process.
//   - The settings start Apache Kafka as well as Sazava.
//
// A Cluster's nodes may be used concurrently, but each by one goroutine at a time.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sazava/internal/testport"
)

// Config describes a cluster. The zero Config is one Sazava node.
type Config struct {
	// Brokers have the ids from 1. The first three are also the voters, unless
	// there are Controllers or an ExternalEtcd.
	Brokers int
	// Controllers are voters and nothing else, with the ids after the brokers'.
	Controllers  int
	ExternalEtcd bool
	// Settings are key=value. A value may hold {id} and {dir}, and an empty one removes the key.
	Settings []string
	// Serve is the command that is given a node's settings file. The default is Binary's serve.
	Serve []string
	// Hosts holds the host of each node by its id, and at 0 that of the ExternalEtcd. The default is loopback.
	Hosts map[int32]Host
}

// A Cluster is a set of nodes with their files.
type Cluster struct {
	Nodes []*Node
	// Etcd is nil unless the cluster has an external one.
	Etcd *Etcd

	dir   string
	ports []testport.Port
}

// New lays a cluster out, and starts nothing.
func New(config Config) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "sazava-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir}
	if err := c.layOut(config); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) layOut(config Config) (err error) {
	config.Brokers = cmp.Or(config.Brokers, 1)
	if config.Serve == nil {
		binary, err := Binary()
		if err != nil {
			return err
		}
		config.Serve = []string{binary, "serve"}
	}
	if config.ExternalEtcd {
		if c.Etcd, err = c.newEtcd(config.Hosts[0]); err != nil {
			return err
		}
	}
	for i := range config.Brokers + config.Controllers {
		isBroker := i < config.Brokers
		isVoter := !config.ExternalEtcd && (!isBroker || config.Controllers == 0 && i < 3)
		if err := c.addNode(int32(i+1), isBroker, isVoter, config); err != nil {
			return err
		}
	}
	for _, n := range c.Nodes {
		if err := n.Set(append(c.baseSettings(n, config.Brokers), config.Settings...)...); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) addNode(id int32, isBroker, isVoter bool, config Config) (err error) {
	host := config.Hosts[id]
	n := &Node{ID: id, settings: map[string]string{}}
	n.Dir = filepath.Join(c.dir, strconv.Itoa(int(id)))
	n.command = slices.Concat(host.Enter, config.Serve, []string{n.SettingsFile()})
	c.Nodes = append(c.Nodes, n)
	if isBroker {
		if n.Address, err = c.ReserveOn(host); err != nil {
			return err
		}
	}
	if isVoter {
		if n.ControllerAddress, err = c.ReserveOn(host); err != nil {
			return err
		}
	}
	return os.Mkdir(n.Dir, 0o755)
}

func (c *Cluster) baseSettings(n *Node, brokers int) []string {
	var roles, listeners, voters []string
	if n.Address != "" {
		roles, listeners = append(roles, "broker"), append(listeners, "PLAINTEXT://"+n.Address)
	}
	if n.ControllerAddress != "" {
		roles, listeners = append(roles, "controller"), append(listeners, "CONTROLLER://"+n.ControllerAddress)
	}
	for _, voter := range c.Voters() {
		voters = append(voters, fmt.Sprintf("%d@%s", voter.ID, voter.ControllerAddress))
	}
	quorum := []string{"controller.quorum.voters=" + strings.Join(voters, ","), "controller.listener.names=CONTROLLER"}
	if c.Etcd != nil {
		quorum = []string{"etcd.endpoints=" + c.Etcd.Address}
	}
	replicas := strconv.Itoa(min(brokers, 3))
	return append(quorum,
		"node.id={id}",
		"http.listener=off",
		"process.roles="+strings.Join(roles, ","),
		"listeners="+strings.Join(listeners, ","),
		"log.dirs="+n.DataDir(),
		"offsets.topic.replication.factor="+replicas,
		"transaction.state.log.replication.factor="+replicas,
		"transaction.state.log.min.isr="+strconv.Itoa(min(brokers, 2)),
		"group.initial.rebalance.delay.ms=0",
	)
}

// Reserve returns a loopback address that is this cluster's until Close.
func (c *Cluster) Reserve() (string, error) {
	port, err := testport.Reserve()
	if err != nil {
		return "", err
	}
	c.ports = append(c.ports, port)
	return port.Address(), nil
}

// Node returns the node with that id.
func (c *Cluster) Node(id int32) *Node { return c.Nodes[id-1] }

// Brokers returns the nodes that serve clients, running or not.
func (c *Cluster) Brokers() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return n.Address == "" })
}

// Voters returns the nodes that have a controller listener, running or not.
func (c *Cluster) Voters() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return n.ControllerAddress == "" })
}

// Seeds returns the brokers' addresses.
func (c *Cluster) Seeds() []string {
	var seeds []string
	for _, n := range c.Brokers() {
		seeds = append(seeds, n.Address)
	}
	return seeds
}

// Bootstrap returns Seeds as one bootstrap.servers value.
func (c *Cluster) Bootstrap() string { return strings.Join(c.Seeds(), ",") }

// Start starts whatever is not running, and then does AwaitReady.
func (c *Cluster) Start(ctx context.Context) error {
	for _, p := range c.processes() {
		if !p.Running() {
			if err := p.Start(); err != nil {
				return err
			}
		}
	}
	return c.AwaitReady(ctx)
}

// Close kills every process and removes the files.
func (c *Cluster) Close() error {
	var errs []error
	for _, p := range c.processes() {
		errs = append(errs, p.Kill())
	}
	for _, port := range c.ports {
		errs = append(errs, port.Close())
	}
	return errors.Join(append(errs, os.RemoveAll(c.dir))...)
}

func (c *Cluster) processes() []*Process {
	var all []*Process
	if c.Etcd != nil {
		all = append(all, &c.Etcd.Process)
	}
	for _, n := range c.Nodes {
		all = append(all, &n.Process)
	}
	return all
}
