package broker

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/rs/zerolog"

	"sazava/adopt"
	"sazava/broker/internal/logins"
	"sazava/internal/descriptors"
	"sazava/internal/etcdnode"
	"sazava/internal/settings"
	"sazava/storage"
	"sazava/storage/vfs"
)

// Check returns the warnings about a node's settings, or why it would not start: a bad setting, a
// key store or login that cannot be read, or a log directory that is not its own. It changes
// nothing and takes no port, so it can be run beside the node.
func Check(config Config) (warnings []string, err error) {
	static, warnings, err := config.loadStopped()
	if err != nil {
		return nil, err
	}
	if report, err := adopt.Check(context.Background(), adoptionOptions(static, zerolog.Nop())); err != nil {
		return warnings, err
	} else if report != nil {
		return append(append(warnings, "the directories are Kafka's, and a start adopts them"), report.Notes...), nil
	}
	return warnings, errors.Join(checkFiles(static), checkMetadataPlace(static), storage.Check(static.LogDirs, static.NodeID))
}

// checkFiles reads the key stores and logins that the settings name.
func checkFiles(static *settings.Server) error {
	b := &Broker{static: static, log: zerolog.Nop()}
	_, loginsErr := logins.Load(static, nil, b.log)
	_, httpErr := b.httpTLS()
	return errors.Join(loginsErr, httpErr, etcdnode.Check(static))
}

// RestoreMetadata makes the backup in a file the metadata of the stopped node that has these settings.
// It changes nothing if the node runs, or if the backup is damaged or is of another cluster.
func RestoreMetadata(ctx context.Context, config Config, file string) (err error) {
	static, _, err := config.loadStopped()
	if err != nil {
		return err
	}
	taken, err := etcdnode.ReadBackup(file)
	if err != nil {
		return err
	}
	// Whoever forgets the settings must not be told that the node has been restored.
	named := config.File != "" || static.IsSet("log.dirs") || static.IsSet("log.dir") || len(static.EtcdEndpoints) > 0
	if _, err := os.Stat(static.LogDirs[0]); !named && err != nil {
		return fmt.Errorf("there is no node in %q: name the node's settings file, or make that directory if the node has none", static.LogDirs[0])
	}
	store, err := openStore(static, func() *settings.Storage { return &static.Storage }, config.Logger)
	if errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("the node is running, and must be stopped first: %w", err)
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	options := etcdOptions(static, store.Identity())
	options.Logger = config.Logger
	if err := checkMetadataPlace(static); err != nil {
		return err
	}
	return etcdnode.Restore(ctx, options, taken)
}

func openStore(static *settings.Server, current func() *settings.Storage, log zerolog.Logger) (*storage.Store, error) {
	return storage.Open(storage.Options{
		Dirs: static.LogDirs, NodeID: static.NodeID, OpenFiles: descriptors.Of(static).Files, TailBytes: tailBytes(), Logger: log, Settings: current,
	})
}
