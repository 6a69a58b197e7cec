package etcdnode

import (
	"os"
	"path/filepath"

	"sazava/controller/backup"
	"sazava/storage/vfs"
)

// Plant durably gives a voter that has never run a seed. The voter with the newest founds the cluster from it.
func Plant(dir string, seed *backup.Backup) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := vfs.ReplaceFile(vfs.OS{}, filepath.Join(dir, seedFile), seed.Encode()); err != nil {
		return err
	}
	return vfs.OS{}.SyncDir(filepath.Dir(dir))
}
