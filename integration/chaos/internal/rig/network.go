package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sazava/integration/internal/cluster"
)

// RouterIP is this process's address, and so that of the clients.
const RouterIP = "10.92.0.1"

// A Network is a star: each host is a namespace, and this one routes between them.
type Network struct {
	Hosts map[int32]cluster.Host
	pins  []string
	// drops numbers the rules' priorities, so that two faults may drop one flow.
	drops int
}

// NewNetwork makes the hosts 0 to last. It keeps a file for each in dir.
func NewNetwork(dir string, last int32) (*Network, error) {
	if err := requireIsolation(); err != nil {
		return nil, err
	}
	err := errors.Join(
		runAll(words("ip link set lo up"), words("ip address add %s/32 dev lo", RouterIP)),
		os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o644))
	n := &Network{Hosts: map[int32]cluster.Host{}}
	for id := int32(0); id <= last && err == nil; id++ {
		err = n.addHost(filepath.Join(dir, fmt.Sprint("net", id)), id)
	}
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Network) addHost(pin string, id int32) error {
	if err := os.WriteFile(pin, nil, 0o644); err != nil {
		return err
	}
	if err := run("unshare", "--net="+pin, "true"); err != nil {
		return err
	}
	n.pins = append(n.pins, pin)
	host := cluster.Host{IP: fmt.Sprint("10.92.1.", 10+id), Enter: []string{"nsenter", "--net=" + pin}}
	n.Hosts[id] = host
	return runAll(
		append(words("ip link add name host%d type veth peer name uplink netns", id), pin),
		words("ip link set host%d up", id),
		words("ip route add %s dev host%d src %s", host.IP, id, RouterIP),
		slices.Concat(host.Enter, words("ip link set lo up")),
		slices.Concat(host.Enter, words("ip link set uplink up")),
		slices.Concat(host.Enter, words("ip address add %s/32 dev uplink", host.IP)),
		slices.Concat(host.Enter, words("ip route add default via %s dev uplink onlink", RouterIP)),
	)
}

// A Flow is the packets from one address to another: all of them, or those to one Port.
type Flow struct{ From, To, Port string }

// Drop discards the flows' packets without a word, until undo is called.
func (n *Network) Drop(flows ...Flow) (undo func() error, err error) {
	n.drops++
	priority := 100 + n.drops%100
	rules := func(verb string) (all [][]string) {
		for _, f := range flows {
			rule := words("ip rule %s priority %d from %s to %s blackhole", verb, priority, f.From, f.To)
			if f.Port != "" {
				rule = append(rule, "ipproto", "tcp", "dport", f.Port)
			}
			all = append(all, rule)
		}
		return all
	}
	return func() error { return runAll(rules("delete")...) }, runAll(rules("add")...)
}

// Close lets the hosts go, with their links, once their processes have ended.
func (n *Network) Close() (err error) {
	for id, pin := range n.pins {
		// The kernel would take its time over the link, and the next network needs its name.
		err = errors.Join(err, run(words("ip link delete host%d", id)...), run("umount", pin))
	}
	return errors.Join(err, run(words("ip address delete %s/32 dev lo", RouterIP)...))
}
