package adopt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sazava/internal/wake"
	"sazava/storage/vfs"
)

// expiryPause is how often the way back is looked at. A volume can fill quickly.
const expiryPause = time.Second

// HasWayBack reports whether a node that has been adopted still has anything for Expire to remove.
func HasWayBack(o Options) bool {
	return slices.ContainsFunc(append([]string{o.Settings.MetadataLogDir}, o.Settings.LogDirs...), func(dir string) bool {
		_, err := o.Disk.List(filepath.Join(dir, wayBackFolder))
		return err == nil
	})
}

// Expire removes the way back of a running node once it has run out, or holds room that is needed. It returns then, or when ctx ends.
func Expire(ctx context.Context, o Options) {
	n := look(o)
	for _, d := range n.dirs {
		if d.manifest != nil {
			d.manifest.Logs, d.manifest.Remove = nil, nil // The plan would take memory for days.
		}
	}
	for ctx.Err() == nil {
		if reason := n.expired(time.Now()); reason != "" {
			if err := n.dropWayBack(); err != nil {
				n.Logger.Error().Err(err).Msg("cannot remove the way back to Kafka; the next start tries again")
			} else if n.home.manifest != nil && n.home.manifest.Kept {
				n.Logger.Warn().Str("reason", reason).Msg("removed the way back to Kafka; `sazava adopt --undo` is no longer possible")
			}
			return
		}
		_ = wake.Sleep(ctx, expiryPause) // The loop ends.
	}
}

// expired returns why the way back must go, or "".
func (n *node) expired(now time.Time) string {
	switch home := n.home.manifest; {
	case home == nil && n.unreadable == nil, home != nil && !home.Kept:
		return "it is not whole"
	case home != nil && now.Sub(home.AdoptedAt) >= n.Settings.AdoptionUndoRetention:
		return "adoption.undo.retention.ms has passed"
	}
	for _, d := range n.dirs {
		if d.manifest == nil {
			continue
		}
		total, usable, err := n.Disk.Space(d.path)
		if err == nil && total > 0 && usable < min(total/10, d.manifest.UsableBytes/2) && n.pinsSpace(d, now) {
			return fmt.Sprintf("%q is short of room", d.path)
		}
	}
	return ""
}

// pinsSpace reports whether the way back has the only name of a segment. It looks at every one, and so not often.
func (n *node) pinsSpace(d *directory, now time.Time) (pins bool) {
	const rest = 10 // times as long as the last look took
	if now.Before(d.nextLook) {
		return false
	}
	defer func(began time.Time) { d.nextLook = now.Add(rest * time.Since(began)) }(time.Now())
	folders, _ := n.Disk.List(d.join(wayBackFolder)) // What cannot be read frees nothing.
	for _, folder := range folders {
		if _, _, isLog := parseFolder(folder); !isLog {
			continue
		}
		files, _ := n.Disk.List(d.join(wayBackFolder, folder.Name))
		if slices.ContainsFunc(files, func(file vfs.Entry) bool {
			return strings.HasSuffix(file.Name, logSuffix) && n.isOnlyName(d.join(wayBackFolder, folder.Name, file.Name))
		}) {
			return true
		}
	}
	return false
}

func (n *node) isOnlyName(path string) (only bool) {
	err := vfs.With(n.Disk, path, os.O_RDONLY, func(file vfs.File) error {
		info, err := file.Stat()
		if err != nil {
			return err
		}
		linked, err := vfs.IsLinked(file)
		only = !linked && info.Size() > 0
		return err
	})
	return only && err == nil
}

// Forget removes the way back at once, and reports whether there was one. The node may be running.
func Forget(o Options) (bool, error) {
	n := look(o)
	switch {
	case n.undoing():
		return false, errUndoing
	case n.unreadable != nil:
		return false, n.unreadable
	case len(n.ownedBy(kafka)) > 0:
		return false, errors.New("the directories have not been adopted yet")
	}
	return HasWayBack(o), n.dropWayBack()
}

// dropWayBack begins with the manifest in home, without which what is left counts for nothing.
func (n *node) dropWayBack() error {
	if err := n.Disk.RemoveAll(n.home.join(wayBackFolder, manifestFile)); err != nil {
		return err
	}
	if err := n.Disk.SyncDir(n.home.join(wayBackFolder)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var failures error
	for _, d := range n.dirs {
		if d.owner != nobody {
			failures = errors.Join(failures, n.Disk.RemoveAll(d.join(wayBackFolder)), n.Disk.SyncDir(d.path))
		}
	}
	return failures
}
