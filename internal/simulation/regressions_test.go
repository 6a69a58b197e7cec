package simulation

import (
	"testing"

	"sazava/internal/metadata"
)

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

// The winner would be the only member of the ISR, and lose flushed records to a power cut.
func TestALogIsSyncedBeforeItStandsForElectionUnderFlush(t *testing.T) {
	play(t, shape{brokers: 3, minISR: 1, flush: true}, func(w *world) {
		n := w.nodes[1]
		n.kill()
		w.awaitState("a failover", data0, func() bool { return w.state(data0).Leader == 2 })
		w.expect(w.write(data0, true) == nil, "the write to be acknowledged")
		n.start()
		w.await("the record to be fetched", func() bool { return n.held(data0).end() == 2 })
		w.expect(n.logs[data0].synced < 2, "it not to be synced yet")
		for _, each := range w.nodes[1:] {
			each.kill()
		}
		w.run(2 * leaseTime)
		for _, each := range w.nodes[1:] {
			each.start()
		}
		w.await("that log to win", func() bool { return w.state(data0).Leader == 1 })
	})
}

// Recovery finds no epoch in an empty log. Were it to lose, its offsets would be given out again.
func TestALogEmptiedByRetentionBeatsAShorterOne(t *testing.T) {
	play(t, shape{brokers: 3, minISR: 1}, func(w *world) {
		w.expect(w.write(prunedPart, true) == nil, "the write to be acknowledged")
		w.outrun(prunedPart, 2)
		w.outrun(prunedPart, 3)
		n := w.nodes[1]
		end, err := n.process.replica(prunedPart).DeleteRecords(-1)
		w.expect(err == nil && end == 3, "all records to be deleted")
		n.logs[prunedPart].deleteSegments()
		n.kill()
		n.start()
		w.mendLinks()
		w.await("an election", func() bool { return w.state(prunedPart).Election == metadata.BestLogElection })
		w.expect(w.state(prunedPart).Leader == 1, "the emptied log to win")
	})
}

// No epoch can show a fork below the leader's start. Elected, the follower would serve what nobody committed.
func TestAForkBelowTheLeadersStartIsNotKept(t *testing.T) {
	for name, tail := range map[string]int{"ending at the start": 2, "ending beyond it": 3} {
		t.Run(name, func(t *testing.T) {
			play(t, usual(), func(w *world) {
				w.net.holds = func(r route) bool { return r.kind == "fetch" }
				for range tail {
					w.expect(w.write(prunedPart, false) == nil, "acks=1 to succeed")
				}
				w.nodes[1].kill()
				w.net.held = nil
				w.release()
				w.awaitState("a failover", prunedPart, func() bool { return w.state(prunedPart).Leader == 3 })
				for range 2 {
					w.expect(w.write(prunedPart, true) == nil, "acks=all to succeed")
				}
				start, err := w.nodes[3].process.replica(prunedPart).DeleteRecords(-1)
				w.expect(err == nil && start == 2, "all records to be deleted")
				w.nodes[3].logs[prunedPart].deleteSegments()
				w.nodes[1].start()
				w.await("the old leader to be back", func() bool { return w.inSync(prunedPart, 1) })
				w.expect(w.nodes[1].logs[prunedPart].base == start, "it to have dropped its fork")
			})
		})
	}
}
