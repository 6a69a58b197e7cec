package simulation

import "testing"

// A roll or a checkpoint may sync a log just before its partition would.
func TestABackgroundSyncCountsUnderFlush(t *testing.T) {
	for name, id := range map[string]int32{"leader": 1, "follower": 2} {
		t.Run(name, func(t *testing.T) {
			play(t, shape{brokers: 3, minISR: 2, flush: true}, func(w *world) {
				n := w.nodes[id]
				n.process.when(func() bool { return n.held(data0).end() == 2 }, n.writeBack)
				w.expect(w.write(data0, true) == nil, "the write to be acknowledged")
			})
		})
	}
}
