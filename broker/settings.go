package broker

import (
	"context"
	"maps"
	"path/filepath"
	"strconv"

	"sazava/internal/discovery"
	"sazava/internal/etcdnode"
	"sazava/internal/settings"
	"sazava/storage"
)

const (
	// metadataFolder holds the embedded etcd member's files, and backupFolder its backups, inside metadata.log.dir.
	metadataFolder = "__metadata"
	backupFolder   = "__metadata_backups"
)

// load reads the settings, with some that win over all others.
func (c Config) load(strongest map[string]string) (*settings.Server, []string, error) {
	given := map[string]string{}
	maps.Copy(given, c.Settings)
	maps.Copy(given, strongest)
	return settings.Load(settings.Sources{File: c.File, Environ: c.Environ, Overrides: c.Overrides, Settings: given})
}

// loadStopped is load for a command that works on a stopped node's files, and so does not ask ZooKeeper.
func (c Config) loadStopped() (*settings.Server, []string, error) {
	static, warnings, err := c.load(nil)
	if err == nil && static.GeneratesID() {
		static, _, err = c.load(storedID(static))
	}
	return static, warnings, err
}

func storedID(static *settings.Server) map[string]string {
	if id := storage.StoredNodeID(static.LogDirs); id >= 0 {
		return map[string]string{"node.id": strconv.Itoa(int(id))}
	}
	return nil
}

// discover replaces settings from the time of ZooKeeper with those of a controller that finds the others there, or of a lone node.
func (b *Broker) discover(ctx context.Context, config Config) (err error) {
	isVoter, hasPeers := etcdnode.Holds(filepath.Join(b.static.MetadataLogDir, metadataFolder))
	b.directory, err = discovery.Open(ctx, discovery.Options{
		Settings: b.static, StoredID: storage.StoredNodeID(b.static.LogDirs), IsVoter: isVoter, HasPeers: hasPeers, Logger: b.log,
	})
	switch {
	case err != nil:
	case b.directory == nil:
		b.static, _, err = config.loadStopped()
	default:
		b.onClose(b.directory.Close)
		b.static, _, err = config.load(b.directory.Overrides())
	}
	return err
}

func etcdOptions(static *settings.Server, logs storage.Identity) etcdnode.Options {
	return etcdnode.Options{
		Settings: static, Dir: filepath.Join(static.MetadataLogDir, metadataFolder), BackupDir: filepath.Join(static.MetadataLogDir, backupFolder),
		Logs: etcdnode.Logs{ClusterID: logs.ClusterID, StoreID: logs.StoreID, Revision: max(logs.Revision, logs.HighestBrokerEpoch)},
	}
}
