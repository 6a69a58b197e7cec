package adopt

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"sazava/storage/vfs"
)

// keep makes the way back, stores the plans, and decides the adoption.
func (n *node) keep(ctx context.Context) error {
	for _, d := range n.ownedBy(kafka) {
		if err := n.keepDirectory(ctx, d); err != nil {
			// Kafka does not start beside a folder that it does not know.
			return errors.Join(fmt.Errorf("keeping a way back in %q, where nothing was changed: %w", d.path, err), n.dropWayBack())
		}
	}
	// A directory that was only formatted may lack the folder.
	if err := n.Disk.MkdirAll(n.home.join(metadataFolder)); err != nil {
		return err
	}
	return n.Disk.Rename(n.home.join(metadataFolder), n.home.join(wayBackFolder, metadataFolder))
}

func (n *node) keepDirectory(ctx context.Context, d *directory) (err error) {
	wayBack := d.join(wayBackFolder)
	if err := n.Disk.RemoveAll(wayBack); err != nil {
		return err
	}
	entries, err := n.Disk.List(d.path)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry vfs.Entry) bool {
		_, _, isLog := parseFolder(entry)
		return !d.manifest.Kept || !isLog && entry.Name != metaFile && (entry.IsDir || !kafkasFile.MatchString(entry.Name))
	})
	err = n.durably(ctx, d.path, func() (files, folders []string, err error) {
		if err := n.Disk.MkdirLike(wayBack, d.path); err != nil {
			return nil, nil, err
		}
		if !d.manifest.Kept {
			files, err = n.keepBootstrap(d)
		}
		made := make([][]string, len(entries))
		err = errors.Join(err, n.each(ctx, "keeping a way back", len(entries), func(i int) (err error) {
			made[i], err = n.link(d.path, wayBack, entries[i])
			return err
		}))
		return files, append(slices.Concat(made...), wayBack, d.path), err
	})
	if err != nil {
		return err
	}
	if _, d.manifest.UsableBytes, err = n.Disk.Space(d.path); err != nil {
		return err
	}
	return d.writeManifest(n.Disk)
}

// keepBootstrap copies the one file, besides the metadata log, that a repeated adoption reads.
func (n *node) keepBootstrap(d *directory) (written []string, err error) {
	if !slices.Contains(d.manifest.Remove, bootstrapFile) {
		return nil, nil
	}
	content, err := vfs.ReadFile(n.Disk, d.join(bootstrapFile))
	if err != nil {
		return nil, err
	}
	copied := d.join(wayBackFolder, bootstrapFile)
	return []string{copied}, vfs.WriteFile(n.Disk, copied, content)
}

// link gives an entry of from, and all that it holds, a second name in to. It returns the folders that it has made.
func (n *node) link(from, to string, entry vfs.Entry) (folders []string, err error) {
	from, to = filepath.Join(from, entry.Name), filepath.Join(to, entry.Name)
	if !entry.IsDir {
		if err := n.Disk.Link(from, to); err != nil {
			return nil, fmt.Errorf("%w: if the disk has no hard links, copy the directory and set adoption.undo.retention.ms=0", err)
		}
		return nil, nil
	}
	entries, err := n.Disk.List(from)
	if err != nil {
		return nil, err
	}
	if err := n.Disk.MkdirLike(to, from); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		inner, err := n.link(from, to, entry)
		if err != nil {
			return nil, err
		}
		folders = append(folders, inner...)
	}
	return append(folders, to), nil
}
