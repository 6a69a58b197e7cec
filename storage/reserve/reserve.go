// Package reserve keeps room on a volume for what a node must write however
// full that is. Free space is no reserve, since any program may take it, so the
// room is held as a file.
//
// # Invariants
//
//   - The file's content means nothing. It may be missing, or left out of a backup.
//   - Giving room back needs none.
//   - A volume that does not tell its size has no floor, and counts as never short.
package reserve

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"sazava/storage/vfs"
)

// FileName is the name of the file that holds the room.
const FileName = ".reserve"

// A Reserve is the room that is held in one directory. It is safe for concurrent use.
type Reserve struct {
	fs    vfs.FS
	dir   string
	steps int64

	mu sync.Mutex
	// held is the file's size, or -1 until that has been read.
	held int64
	// proven is set once the file is known to have its blocks. A copy of it may be sparse.
	proven bool
}

// New returns a reserve of that many steps, each 1/256 of the volume and at most 4 MB. It touches nothing.
func New(disk vfs.FS, dir string, steps int64) *Reserve {
	return &Reserve{fs: disk, dir: dir, steps: steps, held: -1}
}

// IsNoSpace reports whether an error is a lack of room on a volume or in a quota.
func IsNoSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// Tend takes room or gives it back, as a fresh measurement of the volume calls for.
func (r *Reserve) Tend(total, usable int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if total == 0 {
		return nil
	}
	if err := r.load(); err != nil {
		return err
	}
	size := wanted(r.steps, r.held, total, usable)
	switch {
	case size < r.held:
		return r.cut(size)
	case size == 0 || size == r.held && r.proven:
		return nil
	}
	if err := r.fs.Hold(r.path(), size); IsNoSpace(err) {
		return r.cut(r.held)
	} else if err != nil {
		return err
	}
	r.held, r.proven = size, true
	return nil
}

// MakeRoom gives back what the volume lacks of having that many bytes free, as far as the reserve goes.
func (r *Reserve) MakeRoom(bytes int64) {
	if total, usable, err := r.fs.Space(r.dir); err == nil && total > 0 && usable < bytes {
		r.give(bytes-usable, 0)
	}
}

// Spend repeats a write that lacks room, and gives some back each time, for as long as the reserve lasts.
func (r *Reserve) Spend(write func() error) error { return r.SpendDownTo(0, write) }

// SpendDownTo is Spend for a large need, which leaves so many bytes for small ones.
func (r *Reserve) SpendDownTo(kept int64, write func() error) error {
	for {
		if err := write(); !IsNoSpace(err) || !r.give(spendBytes, kept) {
			return err
		}
	}
}

// spendBytes is small, so that little is left over for another program to take.
const spendBytes = 256 << 10

// give reports whether it gave anything. Its callers' own writes show what is wrong with the disk.
func (r *Reserve) give(bytes, kept int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.load() == nil && r.held > kept && r.cut(max(r.held-bytes, kept)) == nil
}

func (r *Reserve) path() string { return filepath.Join(r.dir, FileName) }

func (r *Reserve) load() error {
	if r.held >= 0 {
		return nil
	}
	return r.withFile(func(file vfs.File) error {
		info, err := file.Stat()
		if err == nil {
			r.held = info.Size()
		}
		return err
	})
}

func (r *Reserve) cut(size int64) error {
	return r.withFile(func(file vfs.File) error {
		err := file.Truncate(size)
		if err == nil {
			r.held = size
		}
		return err
	})
}

// withFile takes a file that is missing for an empty reserve.
func (r *Reserve) withFile(use func(vfs.File) error) error {
	err := vfs.With(r.fs, r.path(), os.O_WRONLY, use)
	if errors.Is(err, fs.ErrNotExist) {
		r.held = 0
		return nil
	}
	return err
}
