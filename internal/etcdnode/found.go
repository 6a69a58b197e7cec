package etcdnode

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
)

// foundAlone is found for a node that knows of no other voter, and so has nobody to ask.
func (n *Node) foundAlone(ctx context.Context, self string) error {
	if n.backups.seed.Load() == nil && n.hasData() {
		own := n.currentBackup()
		if own == nil {
			return n.errLost()
		}
		n.log.Warn().Time("taken", own.TakenAt).Msg("the metadata is damaged or gone; restoring this node's own backup, which has every change that the logs have seen")
		n.backups.seed.Store(own)
	}
	return n.found(ctx, self)
}

// hasData reports whether the node holds anything that an empty cluster would disown.
func (n *Node) hasData() bool { return n.options.Logs.StoreID != "" || len(n.ownBackups()) > 0 }

func (n *Node) errLost() error {
	file := "FILE"
	if own := n.ownBackups(); len(own) > 0 {
		file = fmt.Sprintf("%q", own[0].path)
	}
	return finalError{fmt.Errorf("the metadata in %q is damaged or gone, and this node holds data that goes with it: "+
		"run `sazava metadata restore %s` with this node's settings, or start with empty directories", n.directory.path, file)}
}

// found makes this node the only member of a new cluster, which holds the seed if there is one. Nobody else sees it before that is whole.
func (n *Node) found(ctx context.Context, self string) error {
	if err := n.directory.reset(); err != nil {
		return err
	}
	birth, cfg := rand.Text(), n.memberConfig(self)
	cfg.InitialClusterToken = birth // so that Raft turns away the members of an earlier cluster at these addresses
	m, err := n.startMember(cfg)
	if err != nil {
		return err
	}
	if err := m.awaitQuorum(ctx, func() {}); err != nil {
		return err
	}
	direct := v3client.New(m.server)
	defer direct.Close()
	if _, err := direct.Put(ctx, birthKey, birth); err != nil {
		return err
	}
	if seed := n.backups.seed.Load(); seed != nil {
		if err := putBackup(ctx, direct, n.settings.EtcdPrefix, seed, seed.RestoredRevision(n.options.Logs.Revision, time.Now())); err != nil {
			return fmt.Errorf("restoring the metadata: %w", err)
		}
		n.log.Info().Time("taken", seed.TakenAt).Int("keys", len(seed.Keys)).Msg("founded the cluster anew from a copy of its metadata")
	}
	err = n.directory.update(func(r *record) { *r = record{Version: r.Version, NodeID: r.NodeID, Established: true, Birth: birth} })
	if err != nil || n.isLone() {
		return err
	}
	return n.serveAndVote(ctx, m, self)
}
