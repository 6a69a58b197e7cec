package simulation

import (
	"slices"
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

// The election waits for a report from every replica that runs.
func TestAReplicaWithNoRoomForItsLogDoesNotHoldUpAnElection(t *testing.T) {
	play(t, usual(), func(w *world) {
		for _, n := range w.nodes[1:] {
			n.kill()
		}
		w.nodes[1].wipe()
		w.nodes[1].fill()
		w.run(2 * leaseTime)
		for _, n := range w.nodes[1:] {
			n.start()
		}
		w.await("the others to serve", func() bool { return w.steppedOut(w.nodes[1]) })
		w.nodes[1].makeRoom()
	})
}

// The others could join its ISR only by fetching from a log that it does not have.
func TestALoneLeaderWithNoRoomForItsLogMakesWay(t *testing.T) {
	for _, minISR := range []int{1, 2} {
		play(t, shape{brokers: 3, minISR: minISR}, func(w *world) {
			w.nodes[1].fill()
			for _, n := range w.nodes[2:] {
				n.kill()
			}
			w.run(2 * leaseTime)
			w.createScratch(1, 2, 3)
			w.await("a lone leader", func() bool { return len(w.state(w.scratch).ISR) == 1 })
			for _, n := range w.nodes[2:] {
				n.start()
			}
			w.await("the others to serve", func() bool { return w.steppedOut(w.nodes[1]) })
			w.nodes[1].makeRoom()
		})
	}
}

// A marker names its partition, and a broker that is cut off from etcd may still lead a deleted namesake.
func TestAMarkerIsNotLostInADeletedTopicOfTheSameName(t *testing.T) {
	play(t, shape{brokers: 3, minISR: 1}, func(w *world) {
		client := w.newTransactor()
		client.producer = persist(w, client.askInit)
		w.createScratch(1)
		w.awaitState("the old topic", w.scratch, func() bool { return true })

		// Broker 1 never hears of the new topic, and the coordinator, broker 3, does not hear who takes it over.
		deaf := []int32{1}
		w.net.holds = func(r route) bool { return r.kind == "watch" && slices.Contains(deaf, r.to) }
		w.deleteScratch()
		w.createScratch(1, 2)
		w.await("the new topic", func() bool { return stateIn(w.nodes[3].process.applied, w.scratch) != nil })
		deaf = append(deaf, 3)
		evict(w, w.nodes[1])
		w.awaitState("another leader", w.scratch, func() bool { return w.state(w.scratch).Leader == 2 })

		tx := client.open()
		b := client.batchFor(tx)
		persist(w, func(done func(int64, error)) { client.askWrite(tx, w.scratch, b, done) })
		client.conclude(tx, false)
		w.run(100 * ms)
	})
}

// The coordinator would send the marker to the old topic, which it still leads.
func TestACoordinatorThatKnowsOnlyADeletedTopicLetsNoTransactionJoinItsSuccessor(t *testing.T) {
	play(t, shape{brokers: 3, minISR: 1}, func(w *world) {
		client := w.newTransactor()
		client.producer = persist(w, client.askInit)
		w.createScratch(3)
		w.awaitState("the old topic", w.scratch, func() bool { return true })
		w.net.holds = func(r route) bool { return r.kind == "watch" && r.to == 3 }
		w.deleteScratch()
		w.createScratch(2)
		w.awaitState("the new topic", w.scratch, func() bool { return true })

		tx := client.open()
		_, _ = wait(w, func(done func(int64, error)) { client.askWrite(tx, w.scratch, client.batchFor(tx), done) })
		client.conclude(tx, false)
		w.run(100 * ms)
	})
}
