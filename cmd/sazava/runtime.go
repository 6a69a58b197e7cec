package main

import (
	"math"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/rs/zerolog"
)

// heapShare is how much of a container's memory the collector aims to stay
// within. The rest is for socket buffers and the page cache, which count too.
const heapShare = 0.7

// fitContainer makes the collector respect a cgroup's memory limit, unless
// GOMEMLIMIT is set. Go follows the CPU limit by itself.
func fitContainer(log zerolog.Logger) {
	if limit, err := memlimit.Set(memlimit.WithRatio(heapShare)); err == nil && limit < math.MaxInt64 {
		log.Info().Int64("heap_mib", limit>>20).Int("cores", runtime.GOMAXPROCS(0)).Msg("keeping within a memory limit")
	}
}
