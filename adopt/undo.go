package adopt

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sazava/storage/vfs"
)

// An undoStep is how far the directories have been given back.
type undoStep string

const (
	// clearing removes what is Sazava's.
	clearing undoStep = "clearing"
	// restoring moves what is Kafka's out of the way back.
	restoring undoStep = "restoring"
)

// sazavasName matches what a node makes in a directory, besides the folders of logs and meta.properties.
var sazavasName = regexp.MustCompile(`^((log-checkpoint|log-starts|clean-shutdown)(\.tmp)?|(meta\.properties|__cluster_metadata-0)\.tmp|journal\.[0-9]+|\.reserve|\.write-probe|__metadata|__metadata_backups)$`)

// Undo gives a stopped node's directories back to Kafka, as they were at the adoption. It first tells
// approve what that drops, and changes nothing if that fails. It is false if they are Kafka's already.
func Undo(ctx context.Context, o Options, approve func(*Loss) error) (bool, error) {
	n, unlock, err := look(o).lock()
	if err != nil {
		return false, err
	}
	defer unlock()
	if !n.decided && n.home.owner == kafka && len(n.ownedBy(sazava)) == 0 {
		return false, n.dropWayBack()
	}
	if err := n.checkWayBack(); err != nil {
		return false, err
	}
	if !n.undoing() {
		loss, err := n.measureLoss(ctx)
		if err == nil {
			err = approve(loss)
		}
		if err == nil {
			err = n.advanceUndo(clearing)
		}
		if err != nil {
			return false, err
		}
	}
	if err := n.giveBack(ctx); err != nil {
		return false, fmt.Errorf("%w: run `sazava adopt --undo` again before you start Kafka", err)
	}
	return true, nil
}

// CheckUndo returns what Undo would drop now. It changes nothing and takes no lock.
func CheckUndo(ctx context.Context, o Options) (*Loss, error) {
	n := look(o)
	if n.undoing() {
		return nil, errUndoing
	}
	if err := errors.Join(n.unreadable, n.checkWayBack()); err != nil {
		return nil, err
	}
	return n.measureLoss(ctx)
}

func (n *node) checkWayBack() error {
	home := n.home.manifest
	if !n.decided || home == nil || !home.Kept {
		return fmt.Errorf("%q has no way back: it was not adopted from Kafka, or the way back has run out; copy the topics with MirrorMaker 2", n.home.path)
	}
	found := 0
	for _, d := range n.dirs {
		if d.owner != nobody && d.clusterID() != n.home.clusterID() {
			return fmt.Errorf("%q belongs to another cluster, %q: take it out of log.dirs", d.path, d.clusterID())
		}
		if d.manifest != nil && d.manifest.AdoptedAt.Equal(home.AdoptedAt) {
			found++
		}
	}
	if found != home.Dirs {
		return fmt.Errorf("%d directories were adopted together, and the settings name %d of them: give log.dirs all", home.Dirs, found)
	}
	return nil
}

func (n *node) advanceUndo(step undoStep) error {
	n.home.manifest.Undo = step
	return n.home.writeManifest(n.Disk)
}

func (n *node) giveBack(ctx context.Context) error {
	if n.home.manifest.Undo == clearing {
		for _, d := range n.dirs {
			if err := n.clear(ctx, d); err != nil {
				return err
			}
		}
		if err := n.advanceUndo(restoring); err != nil {
			return err
		}
	}
	for _, d := range n.dirs {
		if err := n.restore(d); err != nil {
			return err
		}
	}
	// The barrier goes last, so that Kafka starts only on directories that are whole.
	if err := errors.Join(n.Disk.RemoveAll(n.home.join(metadataFolder)), n.Disk.SyncDir(n.home.path)); err != nil {
		return err
	}
	if err := n.move(n.home, []vfs.Entry{{Name: metadataFolder}}); err != nil {
		return err
	}
	return n.dropWayBack()
}

// clear also empties a directory that Sazava was given later.
func (n *node) clear(ctx context.Context, d *directory) error {
	if d.manifest == nil && d.owner != sazava {
		return nil
	}
	entries, err := n.Disk.List(d.path)
	if err != nil {
		return err
	}
	err = n.each(ctx, "removing Sazava's files", len(entries), func(i int) error {
		if _, _, isLog := parseFolder(entries[i]); isLog || sazavasName.MatchString(entries[i].Name) {
			return n.Disk.RemoveAll(d.join(entries[i].Name))
		}
		return nil
	})
	if err == nil {
		err = n.Disk.SyncDir(d.path)
	}
	if err != nil || d.manifest != nil {
		return err
	}
	return errors.Join(n.Disk.RemoveAll(d.join(metaFile)), n.Disk.SyncDir(d.path))
}

func (n *node) restore(d *directory) error {
	if d.manifest == nil {
		return nil
	}
	entries, err := n.Disk.List(d.join(wayBackFolder))
	if err != nil {
		return err
	}
	return n.move(d, slices.DeleteFunc(entries, func(entry vfs.Entry) bool {
		return entry.Name == metadataFolder || strings.HasPrefix(entry.Name, manifestFile)
	}))
}

// move durably takes entries out of the way back.
func (n *node) move(d *directory, entries []vfs.Entry) error {
	for _, entry := range entries {
		if err := n.Disk.Rename(d.join(wayBackFolder, entry.Name), d.join(entry.Name)); err != nil {
			return err
		}
	}
	return errors.Join(n.Disk.SyncDir(d.path), n.Disk.SyncDir(d.join(wayBackFolder)))
}
