package main

import (
	"errors"
	"math"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/rs/zerolog"
)

const (
	// processPercent of a container's memory is the broker's. The rest is for socket buffers and the page cache, which count too.
	processPercent = 70
	// requestBufferBytes is what busy producers take outside the heap, where the collector does not see it.
	requestBufferBytes = 80 << 20
)

// heapLimit leaves a small container half of the broker's share, or the collector would never rest.
func heapLimit(containerBytes uint64) uint64 {
	share := containerBytes / 100 * processPercent
	return share - min(share/2, requestBufferBytes)
}

// fitContainer makes the collector respect a cgroup's memory limit, unless
// GOMEMLIMIT is set. Go follows the CPU limit by itself.
func fitContainer(log zerolog.Logger) {
	limit, err := memlimit.Set(memlimit.WithRatio(1), memlimit.WithProvider(func() (uint64, error) {
		containerBytes, err := memlimit.FromCgroup()
		return heapLimit(containerBytes), err
	}))
	switch {
	case errors.Is(err, memlimit.ErrNoCgroup), errors.Is(err, memlimit.ErrCgroupsNotSupported):
	case err != nil:
		log.Warn().Err(err).Msg("cannot read the container's memory limit; set GOMEMLIMIT if there is one")
	case limit < math.MaxInt64:
		log.Info().Int64("heap_mib", limit>>20).Int("cores", runtime.GOMAXPROCS(0)).Msg("keeping within a memory limit")
	}
}
