package rig

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"sazava/storage/vfs"
)

// A Disk is an ext4 file system in a sparse file.
type Disk struct {
	// Dir is where it is mounted.
	Dir   string
	image string
}

// NewDisk makes a disk at dir, with its image beside it.
func NewDisk(dir string, size int64) (*Disk, error) {
	if err := requireIsolation(); err != nil {
		return nil, err
	}
	d := &Disk{Dir: dir, image: dir + ".img"}
	err := runAll(
		[]string{"mkdir", dir},
		append(words("truncate --size=%d", size), d.image),
		append(words("mkfs.ext4 -q -m 0"), d.image),
		d.mounting())
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Disk) mounting() []string { return []string{"mount", "-o", "loop", d.image, d.Dir} }

// slack is how much the broker may write while its disk is being filled.
const slack = 8 << 20

// Fill takes all the free space but that many bytes, until undo is called.
func (d *Disk) Fill(leaving int64) (undo func() error, err error) {
	free, err := d.free()
	if err != nil {
		return nil, err
	}
	ballast := filepath.Join(d.Dir, "ballast")
	// This fails if others have written meanwhile, and then keeps what it got.
	filling := run(append(words("fallocate --length=%d", free-leaving), ballast)...)
	// What is free now proves nothing: the broker gives up its reserve when room is short.
	var taken unix.Stat_t
	if err = unix.Stat(ballast, &taken); err == nil && taken.Blocks*512 < free-leaving-slack {
		err = errors.Join(fmt.Errorf("only %d of the %d free bytes of %s could be taken", taken.Blocks*512, free, d.Dir), filling)
	}
	// Unsynced, the removal would be undone by a power cut that follows.
	return func() error { return errors.Join(os.Remove(ballast), vfs.OS{}.SyncDir(d.Dir)) }, err
}

func (d *Disk) free() (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(d.Dir, &stat)
	return int64(stat.Bavail * uint64(stat.Bsize)), err
}

// Stall blocks every write until undo is called or this process dies. A writer
// cannot even be killed meanwhile, so the thaw is left to a process that outlives us.
func (d *Disk) Stall() (undo func() error, err error) {
	cmd := exec.Command("sh", "-c", `trap '' PIPE; fsfreeze --freeze "$0" || exit; echo; read -r _; fsfreeze --unfreeze "$0"`, d.Dir)
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	hold, holdErr := cmd.StdinPipe()
	frozen, frozenErr := cmd.StdoutPipe()
	if err := errors.Join(holdErr, frozenErr, cmd.Start()); err != nil {
		return nil, err
	}
	undo = func() error { return errors.Join(hold.Close(), cmd.Wait()) }
	if _, err := io.ReadFull(frozen, make([]byte, 1)); err != nil {
		return nil, fmt.Errorf("freezing %s: %w", d.Dir, undo())
	}
	return undo, nil
}

// CutPower loses whatever was not synced. Nothing may have the disk open.
func (d *Disk) CutPower() error {
	const ext4Shutdown, withoutFlushing = 0x8004587d, 2
	root, err := os.Open(d.Dir)
	if err != nil {
		return err
	}
	if err := errors.Join(unix.IoctlSetPointerInt(int(root.Fd()), ext4Shutdown, withoutFlushing), root.Close()); err != nil {
		return fmt.Errorf("shutting %s down: %w", d.Dir, err)
	}
	return runAll([]string{"umount", d.Dir}, d.mounting())
}

// Close unmounts the disk, which frees its loop device.
func (d *Disk) Close() error { return run("umount", d.Dir) }
