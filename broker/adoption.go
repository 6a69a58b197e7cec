package broker

import (
	"context"
	"path/filepath"

	"github.com/rs/zerolog"

	"sazava/adopt"
	"sazava/controller/backup"
	"sazava/internal/etcdnode"
	"sazava/internal/settings"
)

// Adoption returns what package adopt needs in order to work on the directories of the node that has these settings.
func Adoption(config Config) (adopt.Options, error) {
	static, _, err := config.loadStopped()
	if err != nil {
		return adopt.Options{}, err
	}
	return adoptionOptions(static, config.Logger), nil
}

func adoptionOptions(static *settings.Server, log zerolog.Logger) adopt.Options {
	return adopt.Options{
		Settings: static, Disk: adopt.OS{}, Logger: log, Vet: func() error { return checkFiles(static) },
		Plant: func(seed *backup.Backup) error {
			return etcdnode.Plant(filepath.Join(static.MetadataLogDir, metadataFolder), seed)
		},
	}
}

// expireWayBack needs the directories locked.
func (b *Broker) expireWayBack() {
	if options := adoptionOptions(b.static, b.log); adopt.HasWayBack(options) {
		b.runUntilClose(func(ctx context.Context) { adopt.Expire(ctx, options) })
	}
}
