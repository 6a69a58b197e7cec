package main

import (
	"fmt"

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
