package etcdnode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/backup"
	"sazava/controller/keys"
	"sazava/internal/wake"
	"sazava/storage/vfs"
)

// seedFile holds a backup from its restore until the node is part of a cluster again.
const seedFile = "seed.backup"

// ReadBackup returns only a backup that is whole.
func ReadBackup(path string) (*backup.Backup, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	b, err := backup.Decode(file)
	if err != nil {
		return nil, fmt.Errorf("the backup %q: %w", path, err)
	}
	return b, nil
}

// Restore makes a backup the metadata of a stopped node. A voter only keeps it ready: the voters
// agree at their next start on who founds the cluster from it. An external etcd is written at once.
func Restore(ctx context.Context, options Options, b *backup.Backup) (err error) {
	s := options.Settings
	switch logs := options.Logs; {
	case logs.StoreID != "" && logs.StoreID != b.StoreID:
		return errOtherCluster(b, "this node's log directories belong to", logs.ClusterID, logs.StoreID)
	case s.ClusterID != "" && s.ClusterID != b.ClusterID:
		return fmt.Errorf("the backup is of cluster %q, and cluster.id is %q", b.ClusterID, s.ClusterID)
	case !s.IsController && len(s.EtcdEndpoints) == 0:
		return errors.New("this node is only a broker, and holds no metadata: restore the backup on the voters")
	}
	n, err := newNode(options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	if n.isExternal() {
		return n.restoreExternal(ctx, b)
	}
	if err := n.openDirectory(); err != nil {
		return err
	}
	// A node that is only a controller has no logs to say whose it is.
	if own := n.ownBackups(); options.Logs.StoreID == "" && len(own) > 0 {
		if last, err := ReadBackup(own[0].path); err == nil && last.StoreID != b.StoreID {
			return errOtherCluster(b, "this node's own backups are of", last.ClusterID, last.StoreID)
		}
	}
	if err := vfs.ReplaceFile(vfs.OS{}, filepath.Join(options.Dir, seedFile), b.Encode()); err != nil {
		return err
	}
	if err := n.directory.setAside(); err != nil {
		return err
	}
	// From here on the settings say who the voters are.
	return n.directory.update(func(r *record) { *r = record{Version: max(r.Version, b.Level), NodeID: r.NodeID} })
}

func errOtherCluster(b *backup.Backup, whose, clusterID, storeID string) error {
	return fmt.Errorf("the backup is of another cluster, %q (store %s): %s %q (store %s)", b.ClusterID, b.StoreID, whose, clusterID, storeID)
}

func (n *Node) restoreExternal(ctx context.Context, b *backup.Backup) error {
	if err := n.startClient(ctx); err != nil {
		return fmt.Errorf("reaching etcd: %w", err)
	}
	if err := n.awaitNoBroker(ctx); err != nil {
		return err
	}
	seen := n.options.Logs.Revision
	switch present, err := n.Backup(ctx); {
	case errors.Is(err, backup.ErrNoCluster):
		if err := n.checkPrefixFree(ctx); err != nil {
			return err
		}
	case err != nil:
		return err
	// Nodes that were started on an emptied etcd may have named a cluster in it, which holds nothing.
	case present.StoreID != b.StoreID && len(present.Keys) > 0:
		return errOtherCluster(b, "etcd holds", present.ClusterID, present.StoreID)
	case present.StoreID == b.StoreID:
		seen = max(seen, present.Revision)
		if err := n.writeBackup(present); err != nil {
			return fmt.Errorf("keeping a copy of what etcd holds now: %w", err)
		}
	}
	return putBackup(ctx, n.client, n.settings.EtcdPrefix, b, b.RestoredRevision(seen, time.Now()))
}

// checkPrefixFree keeps a restore from deleting another program's keys.
func (n *Node) checkPrefixFree(ctx context.Context) error {
	prefix := n.settings.EtcdPrefix
	found, err := n.client.Txn(ctx).Then(
		clientv3.OpGet(prefix+"/", clientv3.WithPrefix(), clientv3.WithCountOnly()), clientv3.OpGet(prefix+keys.RestoringKey),
	).Commit()
	if err == nil && found.Responses[0].GetResponseRange().Count > 0 && found.Responses[1].GetResponseRange().Count == 0 {
		return fmt.Errorf("etcd has keys under %q that are no cluster's: choose an etcd.prefix that nothing else uses", prefix)
	}
	return err
}

// awaitNoBroker gives the registrations of brokers that were killed the time to run out.
func (n *Node) awaitNoBroker(ctx context.Context) error {
	for deadline := time.Now().Add(n.settings.BrokerSessionTimeout + 2*askTimeout); ; {
		live, err := n.client.Get(ctx, n.settings.EtcdPrefix+keys.BrokersPrefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
		if err != nil || len(live.Kvs) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("broker %s is running: stop every node first", filepath.Base(string(live.Kvs[0].Key)))
		}
		if err := wake.Sleep(ctx, pauseMax); err != nil {
			return err
		}
	}
}

// loadSeed is for a node with no member. Only then does its status say that it could found a cluster.
func (n *Node) loadSeed() error {
	seed, err := ReadBackup(filepath.Join(n.directory.path, seedFile))
	if errors.Is(err, fs.ErrNotExist) {
		seed, err = nil, nil
	}
	if err != nil {
		return err
	}
	n.backups.seed.Store(seed)
	if n.port != nil {
		n.port.holdings.Store(holdingsOf(seed, n.hasData()))
	}
	return nil
}

func (n *Node) dropSeed() error {
	n.backups.seed.Store(nil)
	if n.port != nil {
		n.port.holdings.Store(holdingsOf(nil, true))
	}
	return os.RemoveAll(filepath.Join(n.directory.path, seedFile))
}
