package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/integration/chaos/internal/load"
	"sazava/integration/internal/cluster"
	"sazava/internal/metadata"
)

// makePeersLogIn gives the brokers a listener of their own with SASL, which the controller port follows.
func (s *site) makePeersLogIn(n *cluster.Node, host cluster.Host) error {
	address, err := s.ReserveOn(host)
	return errors.Join(err, n.Set(
		"listeners="+n.Setting("listeners")+",PEERS://"+address,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,PEERS:SASL_PLAINTEXT",
		"inter.broker.listener.name=PEERS", "sasl.enabled.mechanisms=PLAIN", "sasl.mechanism.inter.broker.protocol=PLAIN",
		"listener.name.peers.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "+
			`username="peer" password="secret" user_peer="secret";`))
}

// rollUpgrade follows docs/operate/upgrading.md, with a step back on the way.
func (s *site) rollUpgrade(ctx context.Context) error {
	current, err := cluster.Binary()
	if err != nil {
		return err
	}
	first, second, last := s.Nodes[0], s.Nodes[1], s.Nodes[2]
	before, err := s.level(ctx)
	if err != nil {
		return err
	}
	for _, step := range []struct {
		node   *cluster.Node
		binary string
	}{{first, current}, {second, current}, {first, s.released}, {first, current}, {last, current}} {
		if level, err := s.level(ctx); err != nil || level != before {
			return errors.Join(err, fmt.Errorf("the cluster is at level %d, not %d, while an old node runs", level, before))
		}
		if err := s.replace(ctx, step.node, step.binary, nil); err != nil {
			return fmt.Errorf("putting %s on node %d: %w", filepath.Base(step.binary), step.node.ID, err)
		}
	}
	if err := s.awaitNewestLevel(ctx); err != nil {
		return err
	}
	sharing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := s.load.StartSharing(sharing); err != nil {
		return err
	}
	// Every node starts once more at the new level, and one is offered to the old release first.
	for _, n := range s.Nodes {
		var whileDown func(context.Context, *cluster.Node) error
		if n == last && before < metadata.NewestLevel {
			whileDown = s.oldReleaseRefuses
		}
		if err := s.replace(ctx, n, current, whileDown); err != nil {
			return fmt.Errorf("restarting node %d at the new level: %w", n.ID, err)
		}
	}
	return nil
}

// replace demands that writes go on without the node, and that all is whole with it.
func (s *site) replace(ctx context.Context, n *cluster.Node, binary string, whileDown func(context.Context, *cluster.Node) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	log.Printf("node %d gets %s", n.ID, filepath.Base(binary))
	if err := errors.Join(n.Stop(ctx), s.load.AwaitWrites(ctx)); err != nil {
		return err
	}
	if whileDown != nil {
		if err := whileDown(ctx, n); err != nil {
			return err
		}
	}
	n.UseBinary(binary)
	if err := n.Start(); err != nil {
		return err
	}
	return errors.Join(s.awaitWhole(ctx), s.journal.Check())
}

// level returns the highest that any broker shows.
func (s *site) level(ctx context.Context) (level metadata.Level, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = s.load.Ask(ctx, func(ctx context.Context, admin *kadm.Client) error {
		brokers, err := admin.ApiVersions(ctx)
		level = metadata.Level1
		for _, broker := range brokers {
			if broker.Err != nil {
				return broker.Err
			}
			for _, feature := range broker.Raw().FinalizedFeatures {
				if feature.Name == "sazava.level" {
					level = max(level, metadata.Level(feature.MaxVersionLevel))
				}
			}
		}
		return err
	})
	return level, err
}

func (s *site) awaitNewestLevel(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return load.Await(ctx, func() error {
		level, err := s.level(ctx)
		if err == nil && level != metadata.NewestLevel {
			err = fmt.Errorf("the cluster stays at level %d", level)
		}
		return err
	})
}

func (s *site) oldReleaseRefuses(ctx context.Context, n *cluster.Node) error {
	before, err := listFiles(n.Setting("log.dirs"))
	n.UseBinary(s.released)
	said := len(n.Log())
	if err := errors.Join(err, n.Start()); err != nil {
		return err
	}
	if n.Wait(ctx) == nil || n.Running() || !strings.Contains(n.Log()[said:], "run a newer") {
		return fmt.Errorf("the old release did not refuse the new level:\n%s", n.Log()[said:])
	}
	after, err := listFiles(n.Setting("log.dirs"))
	if err == nil && !maps.Equal(before, after) {
		err = errors.New("the old release changed files before it refused to start")
	}
	return err
}

// listFiles maps each file to the time of its last change.
func listFiles(root string) (map[string]time.Time, error) {
	files := map[string]time.Time{}
	return files, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files[path] = info.ModTime()
		}
		return err
	})
}
