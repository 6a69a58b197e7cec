package adopt

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"sazava/storage/vfs"
)

// A Disk is a file system with what else an adoption needs.
type Disk interface {
	vfs.FS
	// Link gives a file a second name.
	Link(file, name string) error
	// MkdirLike makes a folder with the mode of another, and with its owner if this user may.
	MkdirLike(dir, model string) error
	// KafkaHolds reports whether a process has a POSIX lock on a file, as a running Kafka has.
	KafkaHolds(file string) (bool, error)
}

// OS is the operating system's Disk.
type OS struct{ vfs.OS }

func (OS) Link(file, name string) error { return os.Link(file, name) }

func (OS) MkdirLike(dir, model string) error {
	info, err := os.Stat(model)
	if err == nil {
		err = os.Mkdir(dir, info.Mode().Perm())
	}
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok {
		_ = os.Chown(dir, int(owner.Uid), int(owner.Gid)) // Only root may, and only root needs to.
	}
	_ = os.Chmod(dir, info.Mode()) // Some shared folders have no modes.
	return nil
}

func (OS) KafkaHolds(file string) (bool, error) {
	open, err := os.Open(file)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer open.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK, Whence: io.SeekStart}
	if err := syscall.FcntlFlock(open.Fd(), syscall.F_GETLK, &lock); err != nil {
		return false, &os.PathError{Op: "lock", Path: file, Err: err}
	}
	return lock.Type != syscall.F_UNLCK, nil
}

// listIfThere takes a folder that does not exist for an empty one.
func listIfThere(disk Disk, dir string) ([]vfs.Entry, error) {
	entries, err := disk.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// renameIfThere is a rename that can be repeated.
func renameIfThere(disk Disk, from, to string) error {
	if err := disk.Rename(from, to); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
