package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/integration/chaos/internal/load"
	"sazava/integration/chaos/internal/rig"
	"sazava/integration/chaos/internal/schemas"
	"sazava/integration/internal/cluster"
	"sazava/integration/internal/workload"
	"sazava/storage/tier/s3/s3test"
)

const (
	nodes = 3
	// patience bounds every wait. Only a failing run uses it up.
	patience = 3 * time.Minute
)

// A site is a loaded cluster, with what it stands on.
type site struct {
	options
	*cluster.Cluster
	network *rig.Network        // nil on loopback
	disks   map[int32]*rig.Disk // empty if the nodes share the machine's
	journal *load.Journal
	load    *load.Load
	schemas *schemas.Load // nil in an upgrade, whose first release has no registry
	// roaming is nil in a run that moves no replicas.
	roaming *workload.Load
	// store is nil in a run without tiering.
	store *s3test.Store
	// pairs counts the rounds with two faults at once.
	pairs int

	cleanUps []func() error
}

func (s *site) onClose(cleanUp func() error) { s.cleanUps = append(s.cleanUps, cleanUp) }

func (s *site) close() (err error) {
	for _, cleanUp := range slices.Backward(s.cleanUps) {
		err = errors.Join(err, cleanUp())
	}
	return err
}

func (s *site) outFile(name string) string { return filepath.Join(s.out, s.mode+"-"+name) }

func (s *site) start(ctx context.Context, isolated bool) (err error) {
	if err := os.MkdirAll(s.out, 0o755); err != nil {
		return err
	}
	history, err := os.Create(s.outFile("history.jsonl"))
	if err != nil {
		return err
	}
	s.onClose(history.Close)
	s.journal = load.NewJournal(history)

	config := cluster.Config{Brokers: nodes, ExternalEtcd: s.mode == "external", Settings: s.settings()}
	if s.upgrade != "" {
		config.Serve = []string{s.released, "serve"}
	}
	if isolated {
		if err := s.equip(); err != nil {
			return err
		}
		config.Hosts = s.network.Hosts
	}
	if s.tiering {
		more, err := s.serveStore()
		if err != nil {
			return err
		}
		config.Settings = append(config.Settings, more...)
	}
	if s.Cluster, err = cluster.New(config); err != nil {
		return err
	}
	s.onClose(s.Close)
	s.onClose(s.keepLogs)
	for _, n := range s.Nodes {
		http, err := s.ReserveOn(config.Hosts[n.ID])
		if err := errors.Join(err, n.Set("http.listener="+http)); err != nil {
			return err
		}
		if s.upgrade != "" {
			if err := s.makePeersLogIn(n, config.Hosts[n.ID]); err != nil {
				return err
			}
		}
		if disk := s.disks[n.ID]; disk != nil {
			if err := n.Set("log.dirs=" + filepath.Join(disk.Dir, "data")); err != nil {
				return err
			}
		}
	}

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := s.Start(ctx); err != nil {
		return err
	}
	return s.startLoads(ctx)
}

func (s *site) startLoads(ctx context.Context) (err error) {
	if s.load, err = load.Start(ctx, s.Seeds(), s.journal); err != nil {
		return err
	}
	s.onClose(func() error { s.load.Close(); return nil })
	if err := s.startSchemas(); err != nil {
		return err
	}
	if s.upgrade == "" { // the old release has no share groups
		if err := s.load.StartSharing(ctx); err != nil {
			return err
		}
	}
	if s.roams() {
		if err := s.startRoaming(ctx); err != nil {
			return err
		}
	}
	return errors.Join(s.startTiering(ctx), s.awaitWhole(ctx))
}

func (s *site) startSchemas() (err error) {
	if s.upgrade != "" {
		log.Print("left out: the schema registry, which the last release lacks")
		return nil
	}
	var urls []string
	for _, n := range s.Nodes {
		urls = append(urls, "http://"+n.Setting("http.listener")+"/registry")
	}
	if s.schemas, err = schemas.Start(urls); err == nil {
		s.onClose(func() error { s.schemas.Close(); log.Print(s.schemas.Summary()); return nil })
	}
	return err
}

// settings leave the timers of replication and failover at their defaults.
func (s *site) settings() []string {
	session, heartbeat := fmt.Sprint(load.Session.Milliseconds()), fmt.Sprint(load.Heartbeat.Milliseconds())
	settings := []string{
		"auto.create.topics.enable=false",
		"offsets.topic.num.partitions=3", "transaction.state.log.num.partitions=3",
		"share.coordinator.state.topic.num.partitions=3", "share.coordinator.state.topic.prune.interval.ms=10000", "group.share.min.record.lock.duration.ms=2000",
		"group.share.session.timeout.ms=" + session, "group.share.min.session.timeout.ms=" + session,
		// So that faults meet rolls, compaction and moves of leadership.
		"log.roll.ms=120000", "leader.imbalance.check.interval.seconds=5",
		"log.scrub.interval.ms=2000", "log.scrub.bytes.per.second=50000000",
		"group.consumer.session.timeout.ms=" + session, "group.consumer.min.session.timeout.ms=" + session,
		"group.consumer.heartbeat.interval.ms=" + heartbeat, "group.consumer.min.heartbeat.interval.ms=" + heartbeat,
	}
	if s.upgrade != "" {
		// Level 1 has no safe default.
		settings = append(settings, "min.insync.replicas=2")
	}
	if s.roams() {
		settings = append(settings, roamingSettings()...)
	}
	if s.caching {
		settings = append(settings, "log.write.caching=true")
	}
	return settings
}

// equip makes a network, and disks if the machine has loop devices.
func (s *site) equip() error {
	dir, err := os.MkdirTemp("", "sazava-chaos-")
	if err != nil {
		return err
	}
	s.onClose(func() error { return os.RemoveAll(dir) })
	if s.network, err = rig.NewNetwork(dir, nodes); err != nil {
		return err
	}
	s.onClose(s.network.Close)
	// Beside the broker's reserve, the load writes less than 700 MB in an hour.
	size := 1<<30 + int64(s.duration.Hours()*(700<<20))
	s.disks = map[int32]*rig.Disk{}
	for id := int32(1); id <= nodes; id++ {
		disk, err := rig.NewDisk(filepath.Join(dir, fmt.Sprint("disk", id)), size)
		if err != nil {
			log.Printf("on the machine's own disk: %v", err)
			clear(s.disks)
			break
		}
		s.onClose(disk.Close)
		s.disks[id] = disk
	}
	return nil
}

func (s *site) keepLogs() (err error) {
	for _, n := range s.Nodes {
		err = errors.Join(err, os.WriteFile(s.outFile(fmt.Sprintf("node%d.log", n.ID)), []byte(n.Log()), 0o644))
	}
	return err
}

// awaitWhole returns once every replica is in sync and every client has made progress.
func (s *site) awaitWhole(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := s.AwaitReady(ctx); err != nil {
		return err
	}
	// Progress comes first, as a broker may not have heard yet of what the fault did to the ISRs.
	if err := s.load.AwaitProgress(ctx); err != nil {
		return errors.Join(err, s.Crashed())
	}
	if s.roaming != nil {
		if err := s.roaming.AwaitProgress(ctx); err != nil {
			return errors.Join(err, s.Crashed())
		}
	}
	if s.schemas != nil {
		if err := s.schemas.AwaitProgress(ctx); err != nil {
			return errors.Join(err, s.Crashed())
		}
	}
	if err := s.load.Ask(ctx, s.inSync); err != nil {
		return errors.Join(err, s.Crashed())
	}
	return errors.Join(s.load.AskPositions(ctx), s.Crashed())
}

func (s *site) inSync(ctx context.Context, admin *kadm.Client) error {
	described, err := admin.Metadata(ctx)
	described.Topics.EachPartition(func(p kadm.PartitionDetail) {
		if p.Leader < 0 || len(p.ISR) < len(p.Replicas) {
			err = errors.Join(err, fmt.Errorf("%s-%d has the leader %d and the ISR %v", p.Topic, p.Partition, p.Leader, p.ISR))
		}
	})
	return err
}

func (s *site) audit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return errors.Join(s.load.Audit(ctx), load.Await(ctx, s.replicasAgree))
}

func (s *site) finish(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var lostSchemas error
	if s.schemas != nil {
		lostSchemas = s.schemas.Finish(ctx)
	}
	return errors.Join(lostSchemas, s.awaitOffloading(ctx), s.load.Finish(ctx), s.finishRoaming(ctx), load.Await(ctx, s.replicasAgree), s.Crashed())
}
