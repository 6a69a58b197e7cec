// Package logdir looks after one entry of log.dirs: who owns it, how full it
// is, and the files that lie beside its partitions' folders.
//
// # Invariants
//
//   - Open leaves a directory's content as it found it. Claim is the first write.
//   - A name that this package did not make is never read, moved or removed.
//   - A directory that has failed stays failed until the next start.
package logdir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"sazava/storage/reserve"
	"sazava/storage/vfs"
)

const (
	cleanMarkerFile = "clean-shutdown"
	probeFile       = ".write-probe"
)

// A Dir is a locked log directory. It is safe for concurrent use.
type Dir struct {
	fs   vfs.FS
	path string
	lock io.Closer

	ignoresCase bool

	failure   atomic.Pointer[error]
	shortage  atomic.Pointer[shortage]
	reserve   *reserve.Reserve
	allowance atomic.Int64 // bytes that may be written before free space is measured again

	metaMu sync.Mutex
	meta   Meta

	trashMu sync.Mutex
	trash   []discarded
}

// Open locks a directory, making it if need be, and checks that this node may use it.
// If the system refuses a step, the Dir that it returns has failed.
func Open(disk vfs.FS, path string, nodeID int32) (*Dir, error) {
	d := &Dir{fs: disk, path: path, reserve: reserve.New(disk, path, reserveSteps)}
	if err := d.open(nodeID); IsFault(err) {
		d.Fail(err)
	} else if err != nil {
		return nil, errors.Join(fmt.Errorf("log directory %q: %w", path, err), d.Close())
	}
	return d, nil
}

// IsFault tells a directory that does not work from one that is not this node's to use.
func IsFault(err error) bool {
	_, ok := errors.AsType[syscall.Errno](err)
	return ok
}

func (d *Dir) open(nodeID int32) error {
	if err := d.fs.MkdirAll(d.path); err != nil {
		return unusable(err)
	}
	lock, err := d.fs.Lock(d.path)
	if errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("%w: stop that process, or set log.dirs to another directory", err)
	} else if err != nil {
		return unusable(err)
	}
	d.lock = lock
	if d.meta, err = d.readMeta(nodeID); err != nil {
		return err
	}
	return d.probe()
}

// probe finds out whether the directory can be written, and whether it ignores case.
func (d *Dir) probe() error {
	if err := d.reserve.Spend(func() error { return vfs.WriteFile(d.fs, d.join(probeFile), nil) }); err != nil {
		return unusable(err)
	}
	_, err := vfs.ReadFile(d.fs, d.join(strings.ToUpper(probeFile)))
	d.ignoresCase = err == nil
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return errors.Join(err, d.fs.RemoveAll(d.join(probeFile)))
}

// IgnoresCase reports whether names that differ only in case are one name here, as they are by default on macOS.
func (d *Dir) IgnoresCase() bool { return d.ignoresCase }

func unusable(cause error) error {
	return fmt.Errorf("%w: let user %d read and write it, or set log.dirs to another directory", cause, os.Getuid())
}

// Close gives up the lock.
func (d *Dir) Close() error {
	if d.lock == nil {
		return nil
	}
	return d.lock.Close()
}

// Path returns the directory's name.
func (d *Dir) Path() string { return d.path }

func (d *Dir) join(name string) string { return filepath.Join(d.path, name) }

// Fail takes the directory out of use, and reports whether it was in use until now.
func (d *Dir) Fail(cause error) bool {
	err := fmt.Errorf("%w: %q: %w", vfs.ErrFailed, d.path, cause)
	return d.failure.CompareAndSwap(nil, &err)
}

// Err returns why the directory is out of use, or nil.
func (d *Dir) Err() error {
	if err := d.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// CleanStop returns what MarkCleanStop was given, or "" if the last stop was not clean.
func (d *Dir) CleanStop() (note string, err error) {
	text, err := vfs.ReadFile(d.fs, d.join(cleanMarkerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(text), err
}

// MarkCleanStop promises the next start that every log here is whole and synced.
func (d *Dir) MarkCleanStop(note string) error {
	return vfs.ReplaceFile(d.fs, d.join(cleanMarkerFile), []byte(note))
}

// Claim gives the directory to a cluster, and durably withdraws the promise of a clean stop.
func (d *Dir) Claim(clusterID, storeID string) error {
	d.MakeRoom()
	if err := d.fs.RemoveAll(d.join(cleanMarkerFile)); err != nil {
		return err
	}
	if d.Meta().ClusterID != "" {
		return d.fs.SyncDir(d.path)
	}
	if err := d.fs.SyncDir(filepath.Dir(d.path)); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return d.editMeta(func(m *Meta) { m.ClusterID, m.StoreID = clusterID, storeID })
}

// Check is Open that takes no lock and writes nothing.
func Check(disk vfs.FS, path string, nodeID int32) error {
	const mayWrite = 2
	existing := path
	for _, err := os.Stat(existing); errors.Is(err, fs.ErrNotExist) && existing != filepath.Dir(existing); _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	err := syscall.Access(existing, mayWrite)
	if err != nil {
		err = unusable(err)
	} else if existing == path {
		_, err = (&Dir{fs: disk, path: path}).readMeta(nodeID)
	}
	if err != nil {
		return fmt.Errorf("log directory %q: %w", path, err)
	}
	return nil
}
