package logdir

import (
	"fmt"

	"sazava/internal/logtypes"
)

const (
	// freeBytesMin is kept from appends, because etcd ends the process when it
	// cannot write, and retention and deletion need room too.
	freeBytesMin = 256 << 20
	// allowanceMax bounds what is appended between two measurements.
	allowanceMax = 16 << 20
)

// Reserve allows an append of size bytes, or fails with ErrDiskFull.
// It nearly always costs one atomic addition.
func (d *Dir) Reserve(size int) error {
	if d.allowance.Add(-int64(size)) >= 0 {
		return nil
	}
	_, usable, err := d.Space()
	if err != nil {
		return err
	}
	spare := usable - freeBytesMin - int64(size)
	d.allowance.Store(min(spare, allowanceMax))
	if spare < 0 {
		return fmt.Errorf("%w: %q has %d MB left, and appends leave %d MB free",
			logtypes.ErrDiskFull, d.path, usable>>20, freeBytesMin>>20)
	}
	return nil
}

// Remeasure makes the next Reserve look at the disk, which other programs fill too.
func (d *Dir) Remeasure() { d.allowance.Store(0) }

// Space returns the size of the directory's file system, and how much of it is left.
func (d *Dir) Space() (total, usable int64, err error) { return d.fs.Space(d.path) }
