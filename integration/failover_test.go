package integration

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/cluster"
	"sazava/integration/internal/workload"
)

// A role is what a fault's victim is doing. It is always a replica.
type role struct {
	name                     string
	leads, controls, leadsDB bool
	externalEtcd             bool
}

func roles() []role {
	return []role{
		{name: "follower"},
		{name: "leader", leads: true},
		{name: "controller", controls: true},
		{name: "etcd leader", leadsDB: true},
		{name: "all at once", leads: true, controls: true, leadsDB: true},
		{name: "leader and controller on an external etcd", leads: true, controls: true, externalEtcd: true},
	}
}

// cast starts a loaded cluster in which the victim has that role and no other.
func cast(t *testing.T, r role) (s *site, load *workload.Load, victim *cluster.Node) {
	s = run(t, cluster.Config{Brokers: 3, ExternalEtcd: r.externalEtcd})
	next := func(n *cluster.Node) *cluster.Node { return s.Node(n.ID%3 + 1) }
	victim = s.controller(t)
	if !r.controls {
		victim = next(victim)
	}
	holder := func(isVictim bool) *cluster.Node {
		if isVictim {
			return victim
		}
		return next(victim)
	}
	if !r.externalEtcd {
		s.leadEtcd(t, holder(r.leadsDB))
	}
	leader := holder(r.leads)
	second, third := next(leader).ID, next(next(leader)).ID
	return s, s.load(t, [][]int32{{leader.ID, second, third}, {leader.ID, third, second}}), victim
}

func TestPause(t *testing.T) {
	t.Parallel()
	for _, r := range roles() {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			s, load, victim := cast(t, r)
			check(t, victim.Pause())
			// Longer than the lease and than replica.lag.time.max.ms.
			over := time.After(12 * time.Second)
			flows(t, load)
			s.awaitOutOfSync(t, victim.ID)
			<-over
			check(t, victim.Resume())
			s.awaitInSync(t, topic)
			s.verify(t, load)
		})
	}
}

func TestKill(t *testing.T) {
	t.Parallel()
	for _, r := range roles() {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			s, load, victim := cast(t, r)
			killed := time.Now()
			check(t, victim.Kill())
			flows(t, load)
			t.Logf("new records were written and read %s after the kill", time.Since(killed).Round(time.Millisecond))
			s.awaitOutOfSync(t, victim.ID)
			s.heal(t)
			s.verify(t, load)
		})
	}
}

func TestRollingRestart(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 3})
	load := s.load(t, spread())
	for _, n := range s.Nodes {
		check(t, n.Stop(patient(t)))
		flows(t, load)
		s.heal(t)
		s.awaitInSync(t, topic)
	}
	s.verify(t, load)
}

func TestEachNodeReturnsWithNoData(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Brokers: 3})
	load := s.load(t, spread())
	for _, n := range s.Nodes {
		// At once, so that the cluster may not have missed it yet.
		check(t, n.Kill())
		check(t, n.Wipe())
		s.heal(t)
		flows(t, load)
		s.awaitInSync(t, topic)
	}
	s.verify(t, load)
}

func TestWholeClusterEnds(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := run(t, cluster.Config{Brokers: 3})
			load := s.load(t, spread())
			for range 2 {
				for _, n := range s.Nodes {
					check(t, n.Signal(signal))
				}
				for _, n := range s.Nodes {
					if err := n.Wait(patient(t)); signal == syscall.SIGTERM {
						check(t, err)
					}
				}
				s.heal(t)
				flows(t, load)
				s.awaitInSync(t, topic)
			}
			s.verify(t, load)
		})
	}
}

// The leader takes records that no follower gets, and others take their offsets.
func TestReturningLeaderDropsItsUncommittedTail(t *testing.T) {
	settings := []string{"broker.session.timeout.ms=60000", "replica.lag.time.max.ms=60000"}
	inBothModes(t, cluster.Config{Brokers: 3, Controllers: 1, Settings: settings}, dropsItsUncommittedTail)
}

func dropsItsUncommittedTail(t *testing.T, config cluster.Config) {
	s := run(t, config)
	load := s.load(t, [][]int32{{1, 2, 3}})
	leader := s.Node(1)
	check(t, s.Node(2).Pause())
	check(t, s.Node(3).Pause())
	// The load's next records answer the followers' parked fetches, and reach them later.
	eventually(t, func(context.Context) error {
		if own := len(s.storedLog(t, 1, 0)); own <= len(s.storedLog(t, 2, 0)) || own <= len(s.storedLog(t, 3, 0)) {
			return errors.New("the leader is not ahead")
		}
		return nil
	})
	stray := s.newClient(t, kgo.SeedBrokers(leader.Address), kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	check(t, stray.ProduceSync(patient(t), &kgo.Record{Topic: topic, Value: []byte("never committed")}).FirstErr())
	check(t, leader.Kill())
	check(t, s.Node(2).Resume())
	check(t, s.Node(3).Resume())
	flows(t, load)
	s.heal(t)
	s.verify(t, load)
}
