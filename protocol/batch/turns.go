package batch

import (
	"math/rand/v2"
	"runtime"
	"sync"

	"golang.org/x/sys/cpu"
)

// A turn is the right to decompress a client's batch. The memory is the process's, and so are the turns.
type turn struct {
	sync.Mutex
	_ cpu.CacheLinePad
}

var (
	// pooledTurns keep every core busy.
	pooledTurns = make([]turn, runtime.GOMAXPROCS(0)+1)
	// oversizedTurn lets one batch at a time decompress beyond the pooled buffers.
	oversizedTurn turn
)

// takeTurn waits only if every turn is taken.
func takeTurn() *turn {
	first := rand.IntN(len(pooledTurns))
	for i := range pooledTurns {
		if t := &pooledTurns[(first+i)%len(pooledTurns)]; t.TryLock() {
			return t
		}
	}
	pooledTurns[first].Lock()
	return &pooledTurns[first]
}
