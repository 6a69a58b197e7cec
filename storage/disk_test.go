package storage

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"sazava/storage/vfs"
)

// A testDisk is the real file system without its fsyncs, under a rule that sees each operation and may fail it.
type testDisk struct {
	vfs.OS
	rule            atomic.Pointer[diskRule]
	usable          atomic.Int64
	open, bytesRead atomic.Int64
}

type diskRule func(op, path string) error

func newTestDisk() *testDisk {
	d := new(testDisk)
	d.usable.Store(1 << 40)
	d.heal()
	return d
}

func (d *testDisk) obey(rule diskRule) { d.rule.Store(&rule) }

func (d *testDisk) heal() { d.obey(func(string, string) error { return nil }) }

func (d *testDisk) do(op, path string, act func() error) error {
	if err := (*d.rule.Load())(op, path); err != nil {
		return &os.PathError{Op: op, Path: path, Err: err}
	}
	return act()
}

func nothing() error { return nil }

func (d *testDisk) OpenFile(name string, flag int) (opened vfs.File, err error) {
	err = d.do("open", name, func() error {
		file, err := d.OS.OpenFile(name, flag)
		if err == nil {
			d.open.Add(1)
			opened = testFile{file, d, name}
		}
		return err
	})
	return opened, err
}

func (d *testDisk) MkdirAll(dir string) error {
	return d.do("mkdir", dir, func() error { return d.OS.MkdirAll(dir) })
}

func (d *testDisk) Rename(from, to string) error {
	return d.do("rename", from, func() error { return d.OS.Rename(from, to) })
}

func (d *testDisk) RemoveAll(name string) error {
	return d.do("remove", name, func() error { return d.OS.RemoveAll(name) })
}

func (d *testDisk) SyncDir(dir string) error { return d.do("sync", dir, nothing) }

func (d *testDisk) Space(dir string) (total, usable int64, err error) {
	return 1 << 41, d.usable.Load(), d.do("statfs", dir, nothing)
}

type testFile struct {
	vfs.File
	disk *testDisk
	path string
}

func (f testFile) ReadAt(p []byte, position int64) (n int, err error) {
	err = f.disk.do("read", f.path, func() error {
		n, err = f.File.ReadAt(p, position)
		f.disk.bytesRead.Add(int64(n))
		return err
	})
	return n, err
}

// WriteAt leaves the first half behind when it fails.
func (f testFile) WriteAt(p []byte, position int64) (int, error) {
	if err := f.disk.do("write", f.path, nothing); err != nil {
		n, _ := f.File.WriteAt(p[:len(p)/2], position)
		return n, err
	}
	return f.File.WriteAt(p, position)
}

func (f testFile) Truncate(size int64) error {
	return f.disk.do("truncate", f.path, func() error { return f.File.Truncate(size) })
}

func (f testFile) Sync() error { return f.disk.do("sync", f.path, nothing) }

func (f testFile) Close() error {
	f.disk.open.Add(-1)
	return f.File.Close()
}

// failing fails one kind of operation on the paths that contain part.
func failing(kind, part string, err error) diskRule {
	return func(op, path string) error {
		if op == kind && strings.Contains(path, part) {
			return err
		}
		return nil
	}
}

// trace returns the operations that work causes, each as its kind and the last part of its path.
func (d *testDisk) trace(work func()) (ops []string) {
	var mu sync.Mutex
	defer d.rule.Store(d.rule.Load())
	d.obey(func(op, path string) error {
		mu.Lock()
		defer mu.Unlock()
		ops = append(ops, op+" "+strings.TrimLeft(filepath.Base(path), "0"))
		return nil
	})
	work()
	return ops
}
