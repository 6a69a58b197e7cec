package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// The fields of /proc/PID/stat, counted from 1, and the unit of its times.
const (
	userTimeField, systemTimeField = 14, 15
	clockTick                      = 10 * time.Millisecond
)

// cpu returns the user and system time of all broker processes so far.
func (s *subject) cpu() time.Duration {
	return clockTick * time.Duration(s.sumProc("stat", func(fields []string) []string {
		return fields[userTimeField-1 : systemTimeField]
	}))
}

func (s *subject) residentMiB() float64 { return float64(s.sumProc("status", after("VmRSS:"))) / 1024 }
func (s *subject) peakMiB() float64     { return float64(s.sumProc("status", after("VmHWM:"))) / 1024 }

// readMB counts what the processes have read with system calls, from files and sockets alike.
func (s *subject) readMB() float64 { return float64(s.sumProc("io", after("rchar:"))) / megabyte }

func after(label string) func([]string) []string {
	return func(fields []string) []string {
		for i, field := range fields {
			if field == label {
				return fields[i+1 : i+2]
			}
		}
		return nil
	}
}

// sumProc counts nothing for a process that has gone, which close reports as a crash.
func (s *subject) sumProc(file string, pick func(fields []string) []string) (sum int64) {
	for _, node := range s.cluster.Nodes {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", node.PID(), file))
		if err != nil {
			continue
		}
		for _, field := range pick(strings.Fields(string(text))) {
			value, _ := strconv.ParseInt(field, 10, 64)
			sum += value
		}
	}
	return sum
}
