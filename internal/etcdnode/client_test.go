package etcdnode

import (
	"sync"
	"testing"
)

// The race detector sees the fault.
func TestMembersAreListedWhileTheClientIsRerouted(t *testing.T) {
	t.Parallel()
	voter := newVoters(t, 1, votersKey)[0]
	broker := newBrokerOf(t, voter)
	start(t, voter, broker)
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		for i := range 20 {
			broker.endpoints.Store(new([]string{voter.address(), voter.address()}[:1+i%2]))
			broker.route()
		}
	})
	broker.awaitVoters(t, 1)
}
