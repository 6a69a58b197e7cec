// Package openfile keeps a bounded number of a broker's files open.
//
// # Invariants
//
//   - A file is never closed while it is acquired, so it can still be read
//     after its name has gone.
//   - A file that nobody has acquired between two sweeps is closed.
//   - An append may wait in memory, where every read finds it. Whatever else touches the file writes it first.
//   - Using an open file takes no lock that another file shares.
package openfile

import (
	"errors"
	"math"
	"os"
	"sync"
	"sync/atomic"

	"sazava/storage/vfs"
)

// ErrRetired is a file that was deleted or replaced after its user chose it.
var ErrRetired = errors.New("the file is no longer part of its log")

// A Cache is the set of open files.
type Cache struct {
	fs    vfs.FS
	limit int
	tails tailMemory

	mu   sync.Mutex // taken before a File's
	open map[*File]struct{}
}

// NewCache returns a Cache that passes limit only while that many files are acquired.
// It keeps up to tailBytes of the files' last appends in memory.
func NewCache(fs vfs.FS, limit int, tailBytes int64) *Cache {
	c := &Cache{fs: fs, limit: limit, open: make(map[*File]struct{})}
	c.tails.free.Store(tailBytes)
	return c
}

// FS returns the file system of the Cache's files.
func (c *Cache) FS() vfs.FS { return c.fs }

// File returns a handle on an existing file, without opening it.
func (c *Cache) File(path string) *File { return &File{cache: c, path: path} }

// Sweep closes the files that have been idle since the last Sweep.
func (c *Cache) Sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeIdle(0)
}

func (c *Cache) closeIdle(downTo int) {
	for f := range c.open {
		if len(c.open) <= downTo {
			return
		}
		if f.closeIfIdle() {
			delete(c.open, f)
		}
	}
}

func (c *Cache) admit(f *File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[f] = struct{}{}
	// The first pass may only clear the marks of recent use.
	for pass := 0; pass < 2 && len(c.open) > c.limit; pass++ {
		c.closeIdle(c.limit - c.limit/8)
	}
}

// A File opens when it is acquired. ReadAt and Descriptor need it acquired.
type File struct {
	cache               *Cache
	path                string
	truncations, writes atomic.Uint64
	tail                tail

	mu         sync.Mutex
	file       vfs.File
	references int
	used       bool
	retired    bool
}

// Path returns the file's name.
func (f *File) Path() string { return f.path }

// Acquire keeps the file open until Release.
func (f *File) Acquire() error {
	opened, err := f.reference()
	if opened {
		f.cache.admit(f)
	}
	return err
}

func (f *File) reference() (opened bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.retired {
		return false, ErrRetired
	}
	if opened = f.file == nil; opened {
		if f.file, err = f.cache.fs.OpenFile(f.path, os.O_RDWR); err != nil {
			f.file = nil
			return false, err
		}
	}
	f.references++
	f.used = true
	return opened, nil
}

// Release undoes one Acquire.
func (f *File) Release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.references--; f.references == 0 && f.retired {
		f.closeLocked()
	}
}

// Retire refuses new users, and closes the file once its last one is done. Appends that wait are dropped.
func (f *File) Retire() {
	f.tail.mu.Lock()
	defer f.tail.mu.Unlock()
	f.dropTail()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.retired = true
	if f.references == 0 {
		f.closeLocked()
	}
}

func (f *File) closeIfIdle() (closed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.references == 0 && !f.used {
		f.closeLocked()
	}
	f.used = false
	return f.file == nil
}

func (f *File) closeLocked() {
	if f.file != nil {
		_ = f.file.Close() // lost writes show in Sync, on any descriptor
		f.file = nil
	}
}

// Truncations counts the calls of Truncate.
func (f *File) Truncations() uint64 { return f.truncations.Load() }

// Changes counts the calls of Truncate and Write that have ended, and so all that is not an Append.
func (f *File) Changes() uint64 { return f.writes.Load() }

func (f *File) isRetired() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.retired
}

// With runs use on the open file, which has all its appends.
func (f *File) With(use func(vfs.File) error) error {
	if err := f.Flush(); err != nil {
		return err
	}
	return f.withOpen(use)
}

func (f *File) withOpen(use func(vfs.File) error) error {
	if err := f.Acquire(); err != nil {
		return err
	}
	defer f.Release()
	return use(f.file)
}

// Write writes all of p at a position, at once.
func (f *File) Write(p []byte, position int64) error {
	defer f.writes.Add(1)
	if err := f.forgetTail(math.MaxInt64); err != nil {
		return err
	}
	return f.writeAt(p, position)
}

func (f *File) writeAt(p []byte, position int64) error {
	return f.withOpen(func(file vfs.File) error {
		_, err := file.WriteAt(p, position)
		return err
	})
}

// Read fills p from a position.
func (f *File) Read(p []byte, position int64) error {
	return f.withOpen(func(vfs.File) error {
		_, err := f.ReadAt(p, position)
		return err
	})
}

// Truncate cuts the file, after telling its readers.
func (f *File) Truncate(size int64) error {
	f.truncations.Add(1)
	defer f.writes.Add(1)
	if err := f.forgetTail(size); err != nil {
		return err
	}
	return f.withOpen(func(file vfs.File) error { return file.Truncate(size) })
}

// Sync makes the file's bytes durable.
func (f *File) Sync() error { return f.With(vfs.File.Sync) }

// Stat describes the file.
func (f *File) Stat() (info os.FileInfo, err error) {
	err = f.With(func(file vfs.File) error {
		info, err = file.Stat()
		return err
	})
	return info, err
}
