package main

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// cpuNanoseconds reads a process's CPU clock. The ticks of /proc, 10 ms each, are too coarse for a short step.
func cpuNanoseconds(pid int) (int64, error) {
	const schedulerClock = 2
	clock := ^int32(pid)<<3 | schedulerClock // as clock_getcpuclockid makes it
	var used unix.Timespec
	if err := unix.ClockGettime(clock, &used); err != nil {
		return 0, fmt.Errorf("read the CPU clock of process %d: %w", pid, err)
	}
	return used.Nano(), nil
}

// dropFromCache syncs a file first, since the kernel keeps pages that are dirty.
func dropFromCache(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Sync(); err != nil {
		return err
	}
	return os.NewSyscallError("fadvise", unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}
