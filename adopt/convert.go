package adopt

import (
	"context"
	"errors"
	"path/filepath"

	"sazava/controller/backup"
	"sazava/internal/metadata"
	"sazava/storage"
	"sazava/storage/vfs"
)

// barrier is the content of a file that has the name of Kafka's metadata folder.
const barrier = "Sazava has adopted this directory. This file keeps Kafka from starting on it.\nTo give it back, run `sazava adopt --undo`.\n"

// convert carries out the plans of a decided adoption.
func (n *node) convert(ctx context.Context, seed *backup.Backup) error {
	if err := errors.Join(n.Disk.SyncDir(n.home.join(wayBackFolder)), n.Disk.SyncDir(n.home.path)); err != nil {
		return err
	}
	if err := vfs.ReplaceFile(n.Disk, n.home.join(metadataFolder), []byte(barrier)); err != nil {
		return err
	}
	if n.Settings.IsController {
		if err := n.Plant(seed); err != nil {
			return err
		}
	}
	// While home is Kafka's, a start comes here again.
	for _, d := range n.ownedBy(kafka) {
		if err := n.convertDirectory(ctx, d); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) convertDirectory(ctx context.Context, d *directory) error {
	m := d.manifest
	adoption := storage.Adoption{
		ClusterID: d.clusterID(), StoreID: storeID(d.clusterID()), NodeID: n.Settings.NodeID,
		DirectoryID: d.meta.GetString("directory.id", ""), Clean: m.Clean,
	}
	if m.Complete {
		adoption.BrokerEpoch = metadata.AdoptedEpoch
	}
	err := n.durably(ctx, d.path, func() (files, folders []string, err error) {
		for _, plan := range m.Logs {
			folder := d.join(plan.String())
			for name, content := range plan.Write {
				if len(content) > 0 {
					files = append(files, filepath.Join(folder, name))
				}
			}
			if len(plan.Rename)+len(plan.Remove)+len(plan.Write) > 0 {
				folders = append(folders, folder)
			}
			adoption.Logs = append(adoption.Logs, plan.Listing)
		}
		err = n.each(ctx, "converting Kafka's logs", len(m.Logs), func(i int) error { return n.convertLog(d, m.Logs[i]) })
		for _, name := range m.Remove {
			err = errors.Join(err, n.Disk.RemoveAll(d.join(name)))
		}
		return files, append(folders, d.path), err
	})
	if err != nil {
		return err
	}
	return storage.Adopt(n.Disk, d.path, adoption)
}

func (n *node) convertLog(d *directory, plan *logPlan) (err error) {
	folder := plan.String()
	if plan.Folder != folder {
		err = renameIfThere(n.Disk, d.join(plan.Folder), d.join(folder))
	}
	for from, to := range plan.Rename {
		err = errors.Join(err, renameIfThere(n.Disk, d.join(folder, from), d.join(folder, to)))
	}
	for _, name := range plan.Remove {
		err = errors.Join(err, n.Disk.RemoveAll(d.join(folder, name)))
	}
	for name, content := range plan.Write {
		// A file of that name may be the way back's too.
		if err == nil && len(content) > 0 {
			err = n.Disk.RemoveAll(d.join(folder, name))
		}
		if err == nil {
			err = vfs.WriteFile(n.Disk, d.join(folder, name), content)
		}
	}
	return err
}
