package adopt_test

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"sazava/storage/vfs"
)

// A crashDisk is a file system in memory with hard links, and with renames between folders.
// It remembers every change, and so knows what a power cut could have left at any point.
type crashDisk struct {
	mu        sync.Mutex
	base, now inodes
	history   []change
	next      int
	// rule sees each operation first, and may fail it.
	rule   func(op string) error
	usable int64
}

// inodes are by number, and the root's is 0. Their bytes are replaced, never changed.
type inodes map[int]inode

type inode struct {
	bytes []byte
	names map[string]int // nil in a file
}

func (in inodes) clone() inodes {
	out := inodes{}
	for number, i := range in {
		out[number] = inode{i.bytes, maps.Clone(i.names)}
	}
	return out
}

// A change with no edit is a sync. Any other is durable once one of the inodes that it touches is synced.
type change struct {
	name    string
	touches []int
	edit    func(inodes)
}

func newCrashDisk() *crashDisk { return diskOf(inodes{0: {names: map[string]int{}}}, 1) }

func diskOf(state inodes, next int) *crashDisk {
	return &crashDisk{base: state, now: state.clone(), next: next, usable: 1 << 39}
}

// afterPowerCut returns what is left after the first count changes, of which those not synced stay if kept says so.
func (d *crashDisk) afterPowerCut(count int, kept func() bool) *crashDisk {
	lastSync, state := map[int]int{}, d.base.clone()
	for at, c := range d.history[:count] {
		if c.edit == nil {
			lastSync[c.touches[0]] = at
		}
	}
	for at, c := range d.history[:count] {
		if c.edit != nil && (slices.ContainsFunc(c.touches, func(number int) bool { return lastSync[number] > at }) || kept()) {
			c.edit(state)
		}
	}
	return diskOf(state, d.next)
}

func (d *crashDisk) settled() *crashDisk { return diskOf(d.now.clone(), d.next) }

func (d *crashDisk) do(op, path string, act func() error) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.rule != nil {
		err = d.rule(op)
	}
	if err == nil {
		err = act()
	}
	if err != nil {
		return &os.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

func (d *crashDisk) change(name string, edit func(inodes), touches ...int) {
	if d.history = append(d.history, change{name, touches, edit}); edit != nil {
		edit(d.now)
	}
}

func (d *crashDisk) find(path string) (number int, ok bool) {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		if number, ok = d.now[number].names[name]; !ok {
			return 0, false
		}
	}
	return number, true
}

func (d *crashDisk) name(path string, number int) error {
	parent, ok := d.find(filepath.Dir(path))
	if _, taken := d.find(path); !ok || d.now[parent].names == nil {
		return syscall.ENOENT
	} else if taken {
		return syscall.EEXIST
	}
	d.change("name "+path, func(in inodes) { in[parent].names[filepath.Base(path)] = number }, parent)
	return nil
}

func (d *crashDisk) create(path string, names map[string]int) error {
	d.next++
	d.base[d.next], d.now[d.next] = inode{names: maps.Clone(names)}, inode{names: names}
	return d.name(path, d.next)
}

func (d *crashDisk) OpenFile(name string, flag int) (vfs.File, error) {
	file := crashFile{disk: d, path: name}
	err := d.do("open", name, func() (err error) {
		if _, ok := d.find(name); !ok && flag&os.O_CREATE == 0 {
			return syscall.ENOENT
		} else if !ok {
			err = d.create(name, nil)
		}
		if file.number, _ = d.find(name); err == nil && flag&os.O_TRUNC != 0 && len(d.now[file.number].bytes) > 0 {
			file.set(nil)
		}
		return err
	})
	return file, err
}

func (d *crashDisk) List(dir string) (entries []vfs.Entry, err error) {
	err = d.do("list", dir, func() error {
		number, ok := d.find(dir)
		if !ok {
			return syscall.ENOENT
		}
		names := d.now[number].names
		for _, name := range slices.Sorted(maps.Keys(names)) {
			entries = append(entries, vfs.Entry{Name: name, IsDir: d.now[names[name]].names != nil})
		}
		return nil
	})
	return entries, err
}

func (d *crashDisk) MkdirAll(dir string) error {
	if parent := filepath.Dir(dir); parent != dir {
		if err := d.MkdirAll(parent); err != nil {
			return err
		}
	}
	return d.do("mkdir", dir, func() error {
		if _, ok := d.find(dir); ok {
			return nil
		}
		return d.create(dir, map[string]int{})
	})
}

func (d *crashDisk) MkdirLike(dir, _ string) error {
	return d.do("mkdir", dir, func() error { return d.create(dir, map[string]int{}) })
}

func (d *crashDisk) Link(file, name string) error {
	return d.do("link", name, func() error {
		if number, ok := d.find(file); ok {
			return d.name(name, number)
		}
		return syscall.ENOENT
	})
}

func (d *crashDisk) Rename(from, to string) error {
	return d.do("rename", from, func() error {
		number, ok := d.find(from)
		source, _ := d.find(filepath.Dir(from))
		target, hasTarget := d.find(filepath.Dir(to))
		switch old, taken := d.find(to); {
		case !ok || !hasTarget:
			return syscall.ENOENT
		case taken && old == number:
			return nil
		case taken && (len(d.now[old].names) > 0 || (d.now[old].names == nil) != (d.now[number].names == nil)):
			return syscall.EEXIST
		}
		d.change("rename "+from, func(in inodes) {
			delete(in[source].names, filepath.Base(from))
			in[target].names[filepath.Base(to)] = number
		}, source, target)
		return nil
	})
}

// RemoveAll takes one step for each name, so a crash can leave part of a tree.
func (d *crashDisk) RemoveAll(name string) error {
	return d.do("remove", name, func() error { d.remove(name); return nil })
}

func (d *crashDisk) remove(path string) {
	number, ok := d.find(path)
	if !ok {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(d.now[number].names)) {
		d.remove(filepath.Join(path, name))
	}
	parent, _ := d.find(filepath.Dir(path))
	d.change("remove "+path, func(in inodes) { delete(in[parent].names, filepath.Base(path)) }, parent)
}

func (d *crashDisk) SyncDir(dir string) error { return vfs.SyncFile(d, dir) }

func (d *crashDisk) Space(string) (total, usable int64, err error) { return 1 << 40, d.usable, nil }

func (*crashDisk) Lock(string) (io.Closer, error)  { return crashFile{}, nil }
func (*crashDisk) Hold(string, int64) error        { return nil }
func (*crashDisk) KafkaHolds(string) (bool, error) { return false, nil }

type crashFile struct {
	disk   *crashDisk
	path   string
	number int
}

func (f crashFile) set(bytes []byte) {
	f.disk.change("write "+f.path, func(in inodes) { in[f.number] = inode{bytes: bytes} }, f.number)
}

func (f crashFile) ReadAt(p []byte, at int64) (n int, err error) {
	err = f.disk.do("read", f.path, func() error {
		bytes := f.disk.now[f.number].bytes
		n = copy(p, bytes[min(int(at), len(bytes)):])
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// WriteAt takes two steps, so a crash can tear it.
func (f crashFile) WriteAt(p []byte, at int64) (int, error) {
	return len(p), f.disk.do("write", f.path, func() error {
		if at != 0 || len(f.disk.now[f.number].bytes) > 0 {
			panic(fmt.Sprintf("%s is written in place", f.path))
		}
		f.set(slices.Clone(p[:len(p)/2]))
		f.set(slices.Clone(p))
		return nil
	})
}

func (f crashFile) Truncate(int64) error { panic(f.path + " is cut in place") }

func (f crashFile) Sync() error {
	return f.disk.do("sync", f.path, func() error { f.disk.change("sync "+f.path, nil, f.number); return nil })
}

func (f crashFile) Stat() (os.FileInfo, error) {
	var info crashInfo
	err := f.disk.do("stat", f.path, func() error { info.size = int64(len(f.disk.now[f.number].bytes)); return nil })
	return info, err
}

func (crashFile) Close() error                  { return nil }
func (crashFile) Descriptor() (fd int, ok bool) { return 0, false }

type crashInfo struct {
	fs.FileInfo
	size int64
}

func (i crashInfo) Size() int64 { return i.size }
