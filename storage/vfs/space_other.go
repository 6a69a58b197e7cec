//go:build !linux && !darwin

package vfs

import (
	"errors"

	"golang.org/x/sys/unix"
)

func blockSize(stat *unix.Statfs_t) int64 { return int64(stat.Bsize) }

// HoldBlocks is not supported on this system.
func HoldBlocks(File, int64) error { return errors.ErrUnsupported }
