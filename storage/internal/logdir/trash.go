package logdir

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"time"

	"sazava/internal/metadata"
)

var setAsideName = regexp.MustCompile(`\.[0-9a-f]{32}-delete$`)

type discarded struct {
	path string
	due  time.Time
}

// SetAside durably frees the name of a partition's folder, and returns the path to Discard.
func (d *Dir) SetAside(tp metadata.TopicPartition) (string, error) { return d.moveAside(tp, "-delete") }

// Remove durably removes a partition's folder at once.
func (d *Dir) Remove(tp metadata.TopicPartition) error {
	if err := d.fs.RemoveAll(d.Folder(tp)); err != nil {
		return err
	}
	return d.fs.SyncDir(d.path)
}

// KeepAside frees a partition's name of whatever bears it, and returns where that now is, or "".
func (d *Dir) KeepAside(tp metadata.TopicPartition) (string, error) {
	path, err := d.moveAside(tp, "-stray")
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return path, err
}

func (d *Dir) moveAside(tp metadata.TopicPartition, ending string) (string, error) {
	name, suffix := tp.String(), "."+hex.EncodeToString(random())+ending
	path := d.join(name[:min(len(name), nameBytesMax-len(suffix))] + suffix)
	if err := d.fs.Rename(d.Folder(tp), path); err != nil {
		return "", err
	}
	return path, d.fs.SyncDir(d.path)
}

// Discard has RemoveDue remove a file or folder, whose name must never be used again.
func (d *Dir) Discard(path string, due time.Time) {
	d.trashMu.Lock()
	defer d.trashMu.Unlock()
	d.trash = append(d.trash, discarded{path, due})
}

// DiscardLeftovers discards, as due at once, the folders that an earlier run set aside.
func (d *Dir) DiscardLeftovers() error {
	entries, err := d.fs.List(d.path)
	for _, entry := range entries {
		if entry.IsDir && setAsideName.MatchString(entry.Name) {
			d.Discard(d.join(entry.Name), time.Time{})
		}
	}
	return err
}

// RemoveDue removes what was discarded and is due.
func (d *Dir) RemoveDue(now time.Time) (err error) {
	for _, path := range d.takeDue(now) {
		err = errors.Join(err, d.fs.RemoveAll(path))
	}
	return err
}

func (d *Dir) takeDue(now time.Time) (paths []string) {
	d.trashMu.Lock()
	defer d.trashMu.Unlock()
	d.trash = slices.DeleteFunc(d.trash, func(item discarded) bool {
		if item.due.After(now) {
			return false
		}
		paths = append(paths, item.path)
		return true
	})
	return paths
}
