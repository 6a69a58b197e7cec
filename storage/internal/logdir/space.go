package logdir

import (
	"errors"
	"fmt"
	"math"
	"time"

	"sazava/storage/reserve"
	"sazava/storage/vfs"
)

const (
	reserveSteps = 4
	// startAndStopBytes is the room for checkpoints, indexes and markers that a start or a stop is given.
	startAndStopBytes = 2 << 20
	// proofBytes must fit before a directory counts as having room again. Free space
	// does not show a quota, nor a lack of inodes.
	proofBytes = 2 << 20
	// unmeasuredMax bounds what is appended between two measurements.
	unmeasuredMax = 16 << 20
)

// A shortage is why a directory is full.
type shortage struct {
	err error
	// bytes is the size of the append that did not fit.
	bytes int64
}

// Reserve allows an append of size bytes, or fails with ErrDiskFull and leaves the directory full.
// It nearly always costs one atomic addition.
func (d *Dir) Reserve(size int) error {
	if d.allowance.Add(-int64(size)) >= 0 {
		return nil
	}
	return d.measure(int64(size))
}

// Spare reports whether size bytes can be taken well before the directory runs short.
func (d *Dir) Spare(size int) bool {
	total, usable, err := d.Space()
	return err == nil && usable-int64(size) >= 2*reserve.Floor(total)
}

// measure renews the allowance. It empties the trash before it lets the directory be full.
func (d *Dir) measure(size int64) error {
	total, usable, err := d.Space()
	if err == nil && total > 0 && usable-size < reserve.Floor(total) && d.hasTrash() {
		_ = d.emptyTrash() // What could not be removed shows as a lack of room.
		total, usable, err = d.Space()
	}
	if err != nil {
		return err
	}
	return d.allow(size, total, usable)
}

func (d *Dir) allow(size, total, usable int64) error {
	floor := reserve.Floor(total)
	switch spare := usable - floor - size; {
	case total == 0:
		d.allowance.Store(unmeasuredMax)
	case spare >= 0:
		d.allowance.Store(min(spare, floor/4, unmeasuredMax))
	default:
		return d.becomeFull(fmt.Errorf("%d MB are left, and appends leave %d MB free", usable>>20, floor>>20), size)
	}
	return nil
}

// Refused hears of a write that failed. One that lacked room leaves the directory full, whatever its volume says.
func (d *Dir) Refused(cause error) {
	if reserve.IsNoSpace(cause) {
		_ = d.becomeFull(cause, 0) // The writer has an error of its own.
	}
}

func (d *Dir) becomeFull(cause error, bytes int64) error {
	err := fmt.Errorf("%w: %q: %w", vfs.ErrDiskFull, d.path, cause)
	d.allowance.Store(0)
	d.shortage.CompareAndSwap(nil, &shortage{err, bytes})
	return err
}

// Full returns why the directory is full, or nil. It stays full until it has a margin
// above its floor, and meanwhile takes the appends that fit. It never waits.
func (d *Dir) Full() error {
	if short := d.shortage.Load(); short != nil {
		return short.err
	}
	return nil
}

// TendSpace looks at the volume, which other programs fill too. It empties the trash if room
// is short, keeps the reserve, and decides whether the directory is full. Calls must not overlap.
func (d *Dir) TendSpace() error {
	total, usable, err := d.Space()
	if err != nil {
		return err
	}
	var emptying error
	short, floor := d.shortage.Load(), reserve.Floor(total)
	if (short != nil || usable < 2*floor) && d.hasTrash() {
		emptying = d.emptyTrash()
		if total, usable, err = d.Space(); err != nil {
			return err
		}
	}
	d.allowance.Store(0)
	reserving := d.reserve.Tend(total, usable)
	switch {
	case short == nil:
		_ = d.allow(0, total, usable) // Full tells the result.
	// The margin keeps a volume at its floor from moving leaders to and fro.
	case total == 0 || usable >= floor+floor/4+min(short.bytes, floor):
		if err = d.proveRoom(); err == nil {
			d.shortage.Store(nil)
		} else if reserve.IsNoSpace(err) {
			err = nil
		}
	}
	return errors.Join(emptying, reserving, err)
}

func (d *Dir) proveRoom() error {
	return errors.Join(d.fs.Hold(d.join(probeFile), proofBytes), d.fs.RemoveAll(d.join(probeFile)))
}

// MakeRoom readies a volume that may be full for the writes of a start or a stop.
func (d *Dir) MakeRoom() { d.reserve.MakeRoom(startAndStopBytes) }

func (d *Dir) emptyTrash() error { return d.RemoveDue(time.Unix(math.MaxInt64/2, 0)) }

func (d *Dir) hasTrash() bool {
	d.trashMu.Lock()
	defer d.trashMu.Unlock()
	return len(d.trash) > 0
}

// Space returns the size of the directory's file system, and how much of it is left.
func (d *Dir) Space() (total, usable int64, err error) { return d.fs.Space(d.path) }

// Spend repeats a write that finds no room, and gives back some of the reserve each time.
func (d *Dir) Spend(write func() error) error { return d.reserve.Spend(write) }
