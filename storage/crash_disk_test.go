package storage

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"sazava/storage/vfs"
)

// A crashDisk is a file system in memory that knows what a power cut could leave of it.
type crashDisk struct {
	mu   sync.Mutex
	root *inode
	// rule sees each operation first, and may fail it. A write that fails leaves its first half.
	rule diskRule
}

// A content is a file's bytes, or a directory's names.
type content struct {
	bytes []byte
	names map[string]*inode
}

func (c content) clone() content { return content{slices.Clone(c.bytes), maps.Clone(c.names)} }

// An edit changes a content. If torn, only a part of it does.
type edit func(c *content, torn bool)

type inode struct {
	content
	durable  content
	unsynced []edit
}

func newInode(c content) *inode { return &inode{content: c, durable: c.clone()} }

func (i *inode) change(e edit) {
	e(&i.content, false)
	i.unsynced = append(i.unsynced, e)
}

func newCrashDisk() *crashDisk {
	return &crashDisk{root: newInode(content{names: map[string]*inode{}})}
}

// A fate says of each unsynced edit whether it reached the disk, and whether only in part.
type fate func() (kept, torn bool)

func loseAll() (kept, torn bool) { return false, false }
func keepAll() (kept, torn bool) { return true, false }

func byChance(random *rand.Rand) fate {
	return func() (kept, torn bool) { return random.IntN(3) > 0, random.IntN(4) == 0 }
}

// afterPowerCut may be called from the rule, or while the disk is idle.
func (d *crashDisk) afterPowerCut(f fate) *crashDisk { return &crashDisk{root: d.root.survivor(f)} }

func (i *inode) survivor(f fate) *inode {
	c := i.durable.clone()
	for _, e := range i.unsynced {
		if kept, torn := f(); kept {
			e(&c, torn)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.names)) {
		c.names[name] = c.names[name].survivor(f)
	}
	return newInode(c)
}

// describe lists every file, with its size or all its bytes.
func (i *inode) describe(to *strings.Builder, withBytes bool) string {
	if fmt.Fprintf(to, "(%d", len(i.bytes)); withBytes {
		to.Write(i.bytes)
	}
	for _, name := range slices.Sorted(maps.Keys(i.names)) {
		to.WriteString(" " + strings.TrimLeft(name, "0"))
		i.names[name].describe(to, withBytes)
	}
	to.WriteString(")")
	return to.String()
}

func (d *crashDisk) String() string { return d.root.describe(new(strings.Builder), false) }

func (d *crashDisk) find(path string) *inode {
	at := d.root
	for name := range strings.SplitSeq(path, "/") {
		if name != "" && at != nil {
			at = at.names[name]
		}
	}
	return at
}

func (d *crashDisk) do(op, path string, act func() error) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.rule != nil {
		err = d.rule(op, path)
	}
	if err == nil {
		err = act()
	}
	if err != nil {
		return &os.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

func (d *crashDisk) link(path string, i *inode) {
	d.find(filepath.Dir(path)).change(func(c *content, _ bool) { c.names[filepath.Base(path)] = i })
}

func (d *crashDisk) OpenFile(name string, flag int) (vfs.File, error) {
	file, op := crashFile{disk: d, path: name}, "open"
	if flag&os.O_CREATE != 0 {
		op = "create"
	}
	err := d.do(op, name, func() error {
		switch file.inode = d.find(name); {
		case file.inode == nil && (op != "create" || d.find(filepath.Dir(name)) == nil):
			return syscall.ENOENT
		case file.inode == nil:
			file.inode = newInode(content{})
			d.link(name, file.inode)
		case flag&os.O_TRUNC != 0:
			file.change(resize(0))
		}
		return nil
	})
	return file, err
}

func (d *crashDisk) List(dir string) (entries []vfs.Entry, err error) {
	err = d.do("list", dir, func() error {
		folder := d.find(dir)
		if folder == nil {
			return syscall.ENOENT
		}
		for _, name := range slices.Sorted(maps.Keys(folder.names)) {
			entries = append(entries, vfs.Entry{Name: name, IsDir: folder.names[name].names != nil})
		}
		return nil
	})
	return entries, err
}

func (d *crashDisk) MkdirAll(dir string) error {
	return d.do("mkdir", dir, func() error {
		if d.find(dir) == nil {
			d.link(dir, newInode(content{names: map[string]*inode{}}))
		}
		return nil
	})
}

// Rename is atomic, and stays within one directory.
func (d *crashDisk) Rename(from, to string) error {
	return d.do("rename", from, func() error {
		moved := d.find(from)
		if moved == nil {
			return syscall.ENOENT
		}
		d.find(filepath.Dir(from)).change(func(c *content, _ bool) {
			if c.names[filepath.Base(from)] == moved {
				delete(c.names, filepath.Base(from))
			}
			c.names[filepath.Base(to)] = moved
		})
		return nil
	})
}

func (d *crashDisk) RemoveAll(name string) error {
	return d.do("remove", name, func() error {
		if d.find(name) != nil {
			d.find(filepath.Dir(name)).change(func(c *content, _ bool) { delete(c.names, filepath.Base(name)) })
		}
		return nil
	})
}

func (d *crashDisk) SyncDir(dir string) error {
	d.mu.Lock()
	folder := d.find(dir)
	d.mu.Unlock()
	return crashFile{folder, d, dir}.Sync()
}

func (d *crashDisk) Lock(string) (io.Closer, error) { return crashFile{}, nil }

func (d *crashDisk) Space(string) (total, usable int64, err error) { return 1 << 41, 1 << 40, nil }

func (d *crashDisk) Hold(string, int64) error { return nil }

type crashFile struct {
	*inode
	disk *crashDisk
	path string
}

func resize(size int64) edit {
	return func(c *content, _ bool) {
		c.bytes = append(c.bytes, make([]byte, max(0, int(size)-len(c.bytes)))...)[:size]
	}
}

func (f crashFile) ReadAt(p []byte, at int64) (n int, err error) {
	err = f.disk.do("read", f.path, func() error {
		n = copy(p, f.bytes[min(int(at), len(f.bytes)):])
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f crashFile) WriteAt(p []byte, at int64) (int, error) {
	write := func(p []byte) error {
		f.change(func(c *content, torn bool) {
			part := p
			if torn {
				part = p[:len(p)/2]
			}
			resize(max(int64(len(c.bytes)), at+int64(len(part))))(c, false)
			copy(c.bytes[at:], part)
		})
		return nil
	}
	if err := f.disk.do("write", f.path, func() error { return write(slices.Clone(p)) }); err != nil {
		_ = write(slices.Clone(p[:len(p)/2]))
		return len(p) / 2, err
	}
	return len(p), nil
}

func (f crashFile) Truncate(size int64) error {
	return f.disk.do("truncate", f.path, func() error { f.change(resize(size)); return nil })
}

// Sync of a file forgets its unsynced writes when it fails, as Linux does, so that a second one succeeds without them.
func (f crashFile) Sync() error {
	err := f.disk.do("sync", f.path, func() error {
		for _, e := range f.unsynced {
			e(&f.durable, false)
		}
		return nil
	})
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if err == nil || f.names == nil {
		f.unsynced = nil
	}
	return err
}

func (f crashFile) Stat() (os.FileInfo, error) {
	var info crashInfo
	err := f.disk.do("stat", f.path, func() error { info.size = int64(len(f.bytes)); return nil })
	return info, err
}

func (crashFile) Close() error                  { return nil }
func (crashFile) Descriptor() (fd int, ok bool) { return 0, false }

type crashInfo struct {
	fs.FileInfo
	size int64
}

func (i crashInfo) Size() int64      { return i.size }
func (crashInfo) ModTime() time.Time { return testTime }
