package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets the heap double between collections. Records make no garbage, so a
// large heap is better collected sooner: once it has grown by this much, or by a quarter.
const (
	garbageBytesMax   = 32 << 20
	garbagePercentMin = 25
)

func garbagePercent(liveBytes uint64) int {
	return int(min(100, max(garbagePercentMin, 100*garbageBytesMax/max(liveBytes, 1))))
}

// boundGarbage sets the collector's pace anew after each collection, unless GOGC is set.
func boundGarbage() {
	if os.Getenv("GOGC") != "" {
		return
	}
	var adjust func(percent int)
	adjust = func(percent int) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		next := garbagePercent(live[0].Value.Uint64())
		if next != percent {
			debug.SetGCPercent(next)
		}
		runtime.AddCleanup(new(*int), adjust, next)
	}
	adjust(100)
}
