package logdir

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

const (
	futureEnding, movedEnding = "-future", "-moved"
	copyIDBytes               = 4
)

var copyName = regexp.MustCompile(`^(.*)\.[0-9a-f]{8}(-future|-moved)$`)

// FutureFolder returns a new path for the copy of a log that is being moved here.
func (d *Dir) FutureFolder(tp metadata.TopicPartition) string {
	return d.join(tp.String() + "." + hex.EncodeToString(random()[:copyIDBytes]) + futureEnding)
}

// MarkMoved durably says that a copy is whole, and returns its new path.
func (d *Dir) MarkMoved(future string) (string, error) {
	moved := strings.TrimSuffix(future, futureEnding) + movedEnding
	if err := d.fs.Rename(future, moved); err != nil {
		return "", err
	}
	return moved, d.fs.SyncDir(d.path)
}

// Install makes a whole copy the partition's folder.
func (d *Dir) Install(moved string, tp metadata.TopicPartition) error {
	if err := d.fs.Rename(moved, d.Folder(tp)); err != nil {
		return err
	}
	return d.fs.SyncDir(d.path)
}

func (d *Dir) copies(ending string) (map[string]metadata.TopicPartition, error) {
	entries, err := d.fs.List(d.path)
	found := map[string]metadata.TopicPartition{}
	for _, entry := range entries {
		if !entry.IsDir || !strings.HasSuffix(entry.Name, ending) {
			continue
		}
		if parts := copyName.FindStringSubmatch(entry.Name); parts != nil {
			if tp, ok := parseFolder(parts[1]); ok {
				found[d.join(entry.Name)] = tp
			}
		}
	}
	return found, err
}

// DiscardFutures discards the copies that are not whole, and returns whose they were.
func (d *Dir) DiscardFutures() (unfinished []metadata.TopicPartition, err error) {
	found, err := d.copies(futureEnding)
	for path, tp := range found {
		d.Discard(path, time.Time{})
		unfinished = append(unfinished, tp)
	}
	return unfinished, err
}

// FinishMoves installs each whole copy whose original has gone, and takes the others for unfinished again.
// It leaves them alone while a directory that may have the original cannot be read.
func FinishMoves(dirs []*Dir) {
	for _, d := range dirs {
		if d.Err() != nil {
			continue
		}
		found, err := d.copies(movedEnding)
		for path, tp := range found {
			switch original, unsure := hasFolder(dirs, tp); {
			case original:
				err = errors.Join(err, d.fs.Rename(path, strings.TrimSuffix(path, movedEnding)+futureEnding), d.fs.SyncDir(d.path))
			case !unsure:
				err = errors.Join(err, d.Install(path, tp))
			}
		}
		if err != nil {
			d.Fail(err)
		}
	}
}

func hasFolder(dirs []*Dir, tp metadata.TopicPartition) (has, unsure bool) {
	for _, d := range dirs {
		_, err := vfs.ReadFile(d.fs, d.Label(tp))
		has, unsure = has || err == nil, unsure || d.Err() != nil || err != nil && !errors.Is(err, fs.ErrNotExist)
	}
	return has, unsure
}
