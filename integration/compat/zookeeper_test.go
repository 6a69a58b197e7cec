//go:build compat

package compat

import (
	"errors"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sazava/integration/internal/cluster"
)

// startZooKeeper runs that of Debian's package.
func startZooKeeper(t *testing.T, address string) (stop func()) {
	host, port, _ := net.SplitHostPort(address)
	dir := t.TempDir()
	settings := tempFile(t, "zoo.cfg", fmt.Sprintf("dataDir=%s\nclientPortAddress=%s\nclientPort=%s\nadmin.enableServer=false\n", filepath.Join(dir, "data"), host, port))
	server := exec.Command("java", "-Xmx128m", "-cp", "/usr/share/java/zookeeper.jar", "org.apache.zookeeper.server.ZooKeeperServerMain", settings)
	succeed(t, server.Start())
	stop = func() { _ = errors.Join(server.Process.Kill(), server.Wait()) }
	t.Cleanup(stop)
	return stop
}

func TestBrokersFindOneAnotherThroughZooKeeper(t *testing.T) {
	c := siteOf(t, cluster.Prepare(t, cluster.Config{Brokers: 4, Settings: []string{
		"node.id=", "process.roles=", "controller.quorum.voters=", "controller.listener.names=", "broker.id={id}", "zookeeper.required=true",
	}}))
	zooKeeper := must(c.Reserve())(t)
	for _, n := range c.Nodes {
		succeed(t, n.Set("listeners=PLAINTEXT://"+n.Address, "zookeeper.connect="+zooKeeper+"/kafka"))
		succeed(t, n.Start())
	}
	stopZooKeeper := startZooKeeper(t, zooKeeper)
	c.restart(t)
	c.createTopic(t, "shared", 1, 4)
	c.produce(t, "shared", numbers(0, 10))
	var voters string
	eventually(t, "three of the four are voters", func() bool {
		voters, _ = c.Command(patient(t), "cluster", "voters")
		return strings.Count(voters, "follower") == 2 && strings.Count(voters, "leader") == 1
	})

	// Once they know one another, they need no ZooKeeper.
	stopZooKeeper()
	for _, n := range c.Nodes {
		c.kill(t, n.ID)
	}
	c.restart(t)
	c.produce(t, "shared", numbers(10, 10))
	equal(t, "the records", c.consume(t, "shared", 20), numbers(0, 20))
}
