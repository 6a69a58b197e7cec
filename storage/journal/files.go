package journal

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"sazava/storage/vfs"
)

const (
	filePrefix = "journal."
	// blankBytes is how far a new file is filled with zeros ahead of small writes. A sync
	// after an overwrite leaves the file system's own metadata alone, and takes half the time.
	blankBytes = 256 << 10
)

var zeros [blankBytes]byte

// A file is free, current or sealed. Only the current one is open.
type file struct {
	path   string
	handle vfs.File
	// written is how much of it has ever been written.
	written int

	sequence uint64
	salt     salt
	begun    time.Time
	used     int
}

func (f *file) write(bytes []byte, position, fileBytes int) error {
	if _, err := f.handle.WriteAt(bytes, int64(position)); err != nil {
		return err
	}
	end := position + len(bytes)
	if end <= f.written {
		return nil
	}
	f.written = end
	if blank := min(blankBytes, fileBytes-end); len(bytes) < blankBytes/4 && blank > 0 {
		f.written += blank
		_, _ = f.handle.WriteAt(zeros[:blank], int64(end)) // It only saves time.
	}
	return nil
}

func (j *Journal[L]) filesLocked() int {
	count := len(j.sealed) + len(j.free)
	if j.current != nil {
		count++
	}
	return count
}

// replace makes another file the current one, unless that has happened since the caller found full to be.
func (j *Journal[L]) replace(full *file) error {
	j.growing.Lock()
	defer j.growing.Unlock()
	j.mu.Lock()
	replaced := j.current != full
	j.mu.Unlock()
	if replaced {
		return nil
	}
	next, err := j.openFree()
	if err != nil {
		j.RetireDue.Notify()
		return errors.Join(ErrNoRoom, err)
	}
	if err := j.exchange(next); err != nil {
		return errors.Join(err, next.handle.Close())
	}
	return nil
}

// openFree opens the first free file, which it makes if there is none. It needs growing held.
func (j *Journal[L]) openFree() (*file, error) {
	j.mu.Lock()
	free, count := slices.Clone(j.free), j.filesLocked()
	j.mu.Unlock()
	if len(free) == 0 {
		if count >= j.options.FilesMax || !j.options.Spare(j.options.FileBytes) {
			return nil, ErrNoRoom
		}
		made, err := j.create()
		if err != nil {
			return nil, err
		}
		free = append(free, made)
		j.mu.Lock()
		j.free = append(j.free, made)
		j.mu.Unlock()
	}
	var err error
	free[0].handle, err = j.options.FS.OpenFile(free[0].path, os.O_RDWR)
	return free[0], err
}

func (j *Journal[L]) create() (*file, error) {
	j.named++
	disk, f := j.options.FS, &file{path: filepath.Join(j.options.Dir, filePrefix+strconv.Itoa(j.named))}
	err := vfs.WriteFile(disk, f.path, nil)
	if err == nil {
		err = disk.Hold(f.path, int64(j.options.FileBytes))
	}
	if err != nil {
		return nil, errors.Join(err, disk.RemoveAll(f.path))
	}
	if err := disk.SyncDir(j.options.Dir); err != nil {
		return nil, j.failIfSync(err)
	}
	return f, nil
}

// failIfSync tells a failed sync from a failure to open its file, which may pass.
func (j *Journal[L]) failIfSync(err error) error {
	if failed, ok := errors.AsType[*os.PathError](err); ok && failed.Op == "sync" {
		return j.fail(err)
	}
	return err
}

// exchange syncs and seals the current file. next is a free one, or nil. It needs growing held.
func (j *Journal[L]) exchange(next *file) error {
	j.syncing.Lock()
	defer j.syncing.Unlock()
	j.mu.Lock()
	j.sealing = true
	j.mu.Unlock()
	err := j.sync()
	if err == nil && j.current != nil {
		_ = j.current.handle.Close() // It is synced.
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	j.sealing = false
	if err != nil {
		return err
	}
	if j.current != nil {
		j.sealed = append(j.sealed, j.current)
		j.RetireDue.Notify()
	}
	j.current = next
	if next == nil {
		j.pending, j.writing = nil, nil
		return nil
	}
	j.free, j.sequence = slices.DeleteFunc(j.free, func(f *file) bool { return f == next }), j.sequence+1
	next.sequence, next.begun, next.used = j.sequence, time.Now(), firstEntryAt
	rand.Read(next.salt[:])
	j.pending = appendHeaders(j.pending, next.sequence, next.salt)
	return nil
}

// Seal ends the current file early, so that Retire takes it too.
func (j *Journal[L]) Seal() error {
	j.growing.Lock()
	defer j.growing.Unlock()
	return j.exchange(nil)
}

// Retire has the logs synced that have entries in the sealed files, and then frees those files. Calls must not overlap.
func (j *Journal[L]) Retire(syncLogs func([]L) error) error {
	j.mu.Lock()
	sealed, err := slices.Clone(j.sealed), j.err
	var logs []L
	for m := range j.members {
		if len(sealed) > 0 && m.first <= sealed[len(sealed)-1].sequence {
			logs = append(logs, m.Log)
		}
	}
	j.mu.Unlock()
	if err != nil || len(sealed) == 0 {
		return err
	}
	if err := syncLogs(logs); err != nil {
		return err
	}
	for _, f := range sealed {
		if err := j.retire(f); err != nil {
			return j.failIfSync(err)
		}
	}
	return nil
}

// retire frees the oldest sealed file.
func (j *Journal[L]) retire(f *file) error {
	err := vfs.With(j.options.FS, f.path, os.O_RDWR, func(handle vfs.File) error {
		if _, err := handle.WriteAt(zeros[:firstEntryAt], 0); err != nil {
			return err
		}
		return vfs.SyncData(handle)
	})
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.sealed, j.free = j.sealed[1:], append(j.free, f)
	for m := range j.members {
		m.first = max(m.first, f.sequence+1)
		if m.last <= f.sequence {
			j.forgetLocked(m)
		}
	}
	return nil
}

// Shrink removes the free files but for that many.
func (j *Journal[L]) Shrink(kept int) (err error) {
	j.growing.Lock()
	j.mu.Lock()
	kept = min(kept, len(j.free))
	surplus := slices.Clone(j.free[kept:])
	j.free = j.free[:kept]
	j.mu.Unlock()
	j.growing.Unlock()
	for _, f := range surplus {
		err = errors.Join(err, j.options.FS.RemoveAll(f.path))
	}
	return err
}

// Close writes nothing. What is not retired is left for the next Replay.
func (j *Journal[L]) Close() {
	j.syncing.Lock()
	defer j.syncing.Unlock()
	if j.current != nil {
		_ = j.current.handle.Close() // Whatever was promised is synced.
	}
	_ = j.fail(os.ErrClosed)
}
