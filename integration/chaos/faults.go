package main

import (
	"context"
	"errors"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"time"

	"sazava/integration/chaos/internal/load"
	"sazava/integration/chaos/internal/rig"
	"sazava/integration/internal/cluster"
)

// A fault is a row of the table of all that a run may do.
type fault struct {
	name   string
	inject func(strike) (undo func() error, err error)
	// lacking says what the site would need for it.
	lacking string
	// ends is how many processes the fault ends.
	ends int
	// holds is how many nodes' processes or disks it handles, which no second fault may touch.
	holds int
	// forgets marks a fault that takes acknowledged records or metadata from a node. Two copies are promised, so it may come only once.
	forgets bool
	// survivable faults must not stop the writers, even if they last.
	survivable bool
}

// A strike is one use of a fault.
type strike struct {
	*site
	ctx                 context.Context
	random              *rand.Rand
	victim, other, last *cluster.Node
}

func (s *site) faults() []fault {
	var network, disks, synced, voters string
	if s.Etcd != nil {
		voters = "embedded etcd"
	}
	if s.network == nil {
		network = "network namespaces"
	}
	if len(s.disks) == 0 {
		disks = "disks of its own"
	}
	if synced = disks; s.caching {
		synced = "a run without -caching"
	}
	return append([]fault{
		{name: "kill", inject: strike.kill, holds: 1, ends: 1, survivable: true},
		{name: "stop", inject: strike.stop, holds: 1, ends: 1, survivable: true},
		{name: "pause", inject: strike.pause, holds: 1, survivable: true},
		{name: "wipe", inject: strike.wipe, holds: 1, forgets: true, ends: 1, survivable: true},
		{name: "flip a bit", inject: strike.flip, holds: 1},
		{name: "flip a bit and restart", inject: strike.killAndFlip, holds: 1, ends: 1, survivable: true},
		{name: "kill two", inject: strike.killTwo, holds: 2, ends: 2},
		{name: "kill all", inject: strike.killAll, holds: nodes, ends: nodes},
		{name: "lose etcd's quorum", inject: strike.loseQuorum, holds: 2},
		{name: "remove and add a voter", inject: strike.takeVote, forgets: true, lacking: voters, survivable: true},
		{name: "partition from peers", inject: strike.cutFromPeers, lacking: network, survivable: true},
		{name: "partition from all", inject: strike.cutFromAll, lacking: network, survivable: true},
		{name: "partition a pair", inject: strike.cutPair, lacking: network},
		{name: "partition packets one way", inject: strike.dropOneWay, lacking: network},
		{name: "partition connections one way", inject: strike.refuseOneWay, lacking: network},
		{name: "partition replies to clients", inject: strike.dropReplies, lacking: network},
		{name: "full disk", inject: strike.fill, holds: 1, lacking: disks},
		{name: "stalled disk", inject: strike.stall, holds: 1, lacking: disks, survivable: true},
		{name: "power cut", inject: strike.cutPower, holds: 1, forgets: s.caching, lacking: disks, ends: 1, survivable: true},
		{name: "power cut to all", inject: strike.cutAllPower, holds: nodes, lacking: synced, ends: nodes},
	}, s.storeFaults()...)
}

func (s strike) kill() (func() error, error)  { return s.victim.Start, s.victim.Kill() }
func (s strike) pause() (func() error, error) { return s.victim.Resume, s.victim.Pause() }
func (s strike) stall() (func() error, error) { return s.disks[s.victim.ID].Stall() }

func (s strike) stop() (func() error, error) { return s.victim.Start, s.victim.Stop(s.ctx) }

func (s strike) wipe() (func() error, error) {
	return s.victim.Start, errors.Join(s.victim.Kill(), os.RemoveAll(s.victim.Setting("log.dirs")))
}

// fill leaves nothing, or a little for the broker to run into.
func (s strike) fill() (func() error, error) {
	return s.disks[s.victim.ID].Fill(s.random.Int64N(2) << 20)
}

// flip is undone only once the victim has found the bit, and has the right bytes again.
func (s strike) flip() (func() error, error) {
	folder := s.folders()[s.random.IntN(len(s.folders()))]
	paths, err := segments(s.victim, folder)
	if err != nil {
		return nil, err
	}
	if s.random.IntN(2) == 0 {
		paths = paths[len(paths)-1:]
	}
	mended := s.load.ExpectDamage()
	where, err := flipBit(paths[s.random.IntN(len(paths))], s.random)
	log.Print("     ", where)
	return func() error {
		return errors.Join(load.Await(s.ctx, func() error { return s.replicasAgreeOn(folder) }), mended(s.ctx))
	}, err
}

func (s strike) killAndFlip() (func() error, error) {
	if err := s.victim.Kill(); err != nil {
		return nil, err
	}
	mended, err := s.flip()
	return func() error {
		if err := s.victim.Start(); err != nil {
			return err
		}
		return mended()
	}, err
}

func (s strike) killTwo() (func() error, error)     { return s.crash(false, s.victim, s.other) }
func (s strike) killAll() (func() error, error)     { return s.crash(false, s.Nodes...) }
func (s strike) cutPower() (func() error, error)    { return s.crash(true, s.victim) }
func (s strike) cutAllPower() (func() error, error) { return s.crash(true, s.Nodes...) }

func (s strike) crash(losePower bool, victims ...*cluster.Node) (undo func() error, err error) {
	// Paused first, so that none of them sees another go.
	for _, n := range victims {
		err = errors.Join(err, n.Pause())
	}
	for _, n := range victims {
		if err = errors.Join(err, n.Kill()); err == nil && losePower {
			err = s.disks[n.ID].CutPower()
		}
	}
	return func() (err error) {
		for _, n := range victims {
			err = errors.Join(err, n.Start())
		}
		return err
	}, err
}

// loseQuorum leaves the brokers alone where it can.
func (s strike) loseQuorum() (func() error, error) {
	switch {
	case s.Etcd != nil && s.random.IntN(2) == 0:
		return s.Etcd.Start, s.Etcd.Kill()
	case s.Etcd != nil:
		return s.Etcd.Resume, s.Etcd.Pause()
	case s.network == nil:
		return func() error { return errors.Join(s.victim.Resume(), s.other.Resume()) }, errors.Join(s.victim.Pause(), s.other.Pause())
	}
	var flows []rig.Flow
	for _, n := range s.Nodes {
		flows = append(flows, flowTo("all", n.ControllerAddress))
	}
	return s.network.Drop(flows...)
}

func ip(address string) string {
	host, _, _ := net.SplitHostPort(address) // the cluster made it
	return host
}

func flowTo(from, address string) rig.Flow {
	host, port, _ := net.SplitHostPort(address) // the cluster made it
	return rig.Flow{From: from, To: host, Port: port}
}

// peers returns the addresses of the victim's fellow nodes and of an external etcd.
func (s strike) peers() []string {
	peers := []string{ip(s.other.Address), ip(s.last.Address)}
	if s.Etcd != nil {
		peers = append(peers, ip(s.Etcd.Address))
	}
	return peers
}

func (s strike) cut(peers ...string) (func() error, error) {
	var flows []rig.Flow
	for _, peer := range peers {
		flows = append(flows, rig.Flow{From: ip(s.victim.Address), To: peer}, rig.Flow{From: peer, To: ip(s.victim.Address)})
	}
	return s.network.Drop(flows...)
}

func (s strike) cutFromPeers() (func() error, error) { return s.cut(s.peers()...) }
func (s strike) cutFromAll() (func() error, error)   { return s.cut(append(s.peers(), rig.RouterIP)...) }

func (s strike) cutPair() (func() error, error) {
	return s.cut(s.peers()[s.random.IntN(len(s.peers()))])
}

// dropOneWay makes the victim deaf or mute to its peers.
func (s strike) dropOneWay() (func() error, error) {
	var flows []rig.Flow
	deaf := s.random.IntN(2) == 0
	for _, peer := range s.peers() {
		flow := rig.Flow{From: ip(s.victim.Address), To: peer}
		if deaf {
			flow.From, flow.To = flow.To, flow.From
		}
		flows = append(flows, flow)
	}
	return s.network.Drop(flows...)
}

// refuseOneWay keeps the other brokers from calling the victim, which can still call them and etcd.
func (s strike) refuseOneWay() (func() error, error) {
	return s.network.Drop(flowTo(ip(s.other.Address), s.victim.Address), flowTo(ip(s.last.Address), s.victim.Address))
}

// dropReplies makes clients repeat what the victim has already done.
func (s strike) dropReplies() (func() error, error) {
	return s.network.Drop(rig.Flow{From: ip(s.victim.Address), To: rig.RouterIP})
}

// length is sometimes shorter than any timeout, and sometimes longer than all.
func length(random *rand.Rand) time.Duration {
	longest := []time.Duration{time.Second, 4 * time.Second, 7 * time.Second, 14 * time.Second}[random.IntN(4)]
	return (longest/4 + time.Duration(random.Int64N(int64(longest*3/4)))).Round(10 * time.Millisecond)
}
