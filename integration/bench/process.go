package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// cpu returns the user and system time of all broker processes so far.
func (s *subject) cpu() time.Duration { return time.Duration(s.sumNodes(cpuNanoseconds)) }

// cpuPercentOver waits for the window to pass, and returns how much of a core the brokers used in it.
func (s *subject) cpuPercentOver(window time.Duration) float64 {
	before, start := s.cpu(), time.Now()
	time.Sleep(window)
	return 100 * (s.cpu() - before).Seconds() / time.Since(start).Seconds()
}

func (s *subject) residentMiB() float64 { return s.sumProc("status", "VmRSS:") / 1024 }
func (s *subject) peakMiB() float64     { return s.sumProc("status", "VmHWM:") / 1024 }

// readMB counts what the processes have read with system calls, from files and sockets alike.
func (s *subject) readMB() float64 { return s.sumProc("io", "rchar:") / megabyte }

// diskReadMB counts only what the page cache did not hold.
func (s *subject) diskReadMB() float64 { return s.sumProc("io", "read_bytes:") / megabyte }

func (s *subject) sumProc(file, label string) float64 {
	return float64(s.sumNodes(func(pid int) (int64, error) { return readField(fmt.Sprintf("/proc/%d/%s", pid, file), label) }))
}

// sumNodes keeps its first error for close to fail the suite with, since a figure of 0 would pass every upper bound.
func (s *subject) sumNodes(read func(pid int) (int64, error)) (sum int64) {
	for _, node := range s.cluster.Nodes {
		value, err := read(node.PID())
		s.readErr = cmp.Or(s.readErr, err)
		sum += value
	}
	return sum
}

// readField returns the number that follows a label.
func readField(file, label string) (int64, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(string(text))
	at := slices.Index(fields, label)
	if at < 0 || at == len(fields)-1 {
		return 0, fmt.Errorf("%s has no %q", file, label)
	}
	return strconv.ParseInt(fields[at+1], 10, 64)
}
