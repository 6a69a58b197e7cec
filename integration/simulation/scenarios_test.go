package simulation

import (
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/txn"
)

func TestScenario03AlternatingLeadersWithUnreplicatedTailsConverge(t *testing.T) {
	play(t, usual(), func(w *world) {
		w.net.holds = func(r route) bool { return r.kind == "fetch" }
		for turn := range 6 {
			for range 1 + w.rand.IntN(3) {
				w.expect(w.write(data0, false) == nil, "acks=1 to succeed")
			}
			w.prefer(data0, int32(2-turn%2), int32(1+turn%2), 3)
		}
		w.expect(w.committedEnd(data0) == 1, "no tail to be committed")
		w.expect(w.nodes[1].held(data0).shared(w.nodes[2].held(data0)) == 1, "the logs to fork")
		w.release()
		w.settle()
		w.expect(w.reached[truncations] > 0, "a tail to be cut")
	})
}

func TestScenario04ALoneLeadersLossElectsAnEligibleReplica(t *testing.T) {
	play(t, usual(), func(w *world) {
		w.outrun(data0, 2)
		frozen := w.committedEnd(data0)
		w.outrun(data0, 3)
		w.expect(slices.Equal(w.state(data0).ELR, []int32{3}), "the last to leave to stay eligible")
		w.expect(errors.Is(w.write(data0, true), kerr.NotEnoughReplicas), "acks=all to be refused")
		w.expect(w.write(data0, false) == nil && w.committedEnd(data0) == frozen, "the watermark to stand still")

		w.nodes[1].cutPower(0)
		w.nodes[1].start()
		w.mendLinks()
		w.awaitState("the eligible replica to lead", data0, func() bool { return w.state(data0).Leader == 3 })
		w.expect(w.nodes[3].held(data0).end() == frozen && frozen == 2, "it to have just what was committed")
	})
}

func TestScenario06AHeldExpansionDoesNotAdmitAnEmptiedFollower(t *testing.T) {
	play(t, usual(), func(w *world) {
		w.outrun(data1, 3)
		w.net.holds = func(r route) bool { return r.kind == "round" && r.from == 2 }
		w.mendLinks()
		w.awaitHeld()

		w.net.cuts[3][2] = 1
		follower := w.nodes[3]
		follower.wipe()
		follower.start()
		w.await("the follower to be ready", func() bool { return follower.process.applied != nil })
		refused := w.reached[proposalsRefused]
		w.release()
		w.await("the proposal to end", func() bool { return w.reached[proposalsRefused] > refused })
		w.expect(!w.inSync(data1, 3), "the empty follower to stay out")
		w.mendLinks()
	})
}

func TestScenario07AnUnansweredExpansionAppliesOnceAndHoldsTheWatermark(t *testing.T) {
	for name, holds := range map[string]func(route) bool{
		"lost reply": func(r route) bool { return r.from == etcdAddress && r.to == 2 },
		"late write": func(r route) bool { return r.kind == "round" && r.from == 2 },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, usual(), func(w *world) {
				w.outrun(data1, 3)
				before, committed := w.state(data1).PartitionEpoch, w.committedEnd(data1)
				w.net.holds = holds
				w.mendLinks()
				w.awaitHeld()

				w.net.cuts[2][3] = 1
				w.expect(errors.Is(w.write(data1, true), kerr.RequestTimedOut), "acks=all to wait")
				w.expect(w.nodes[1].held(data1).end() > committed, "the old ISR to have the record")
				w.expect(w.committedEnd(data1) == committed, "the watermark to wait for the proposed replica")
				w.expect(len(w.net.held) > 1, "the write to be repeated")
				w.mendLinks()
				w.release()
				w.settle()
				w.expect(w.state(data1).PartitionEpoch == before+1, "one change to be stored")
			})
		})
	}
}

func TestScenario08APausedControllersLateWritesFail(t *testing.T) {
	for name, successorFirst := range map[string]bool{"after its successor's": true, "before its successor's": false} {
		t.Run(name, func(t *testing.T) {
			play(t, usual(), func(w *world) {
				from := func(id int32) func(route) bool {
					return func(r route) bool { return r.kind == "round" && r.from == id }
				}
				w.net.holds = func(r route) bool { return from(1)(r) || !successorFirst && from(3)(r) }
				w.nodes[2].kill()
				evict(w, w.nodes[2])
				w.awaitHeld()
				paused := w.nodes[1].process
				paused.pause()
				w.await("a successor", func() bool { return w.etcd.view.Image.ControllerID() == 3 })
				w.run(20 * ms)
				w.expect(w.state(data1).Leader == 3 == successorFirst, "only the successor to have moved the lead")

				revision := w.etcd.view.Image.Revision
				w.deliverHeld(from(1))
				w.run(20 * ms)
				w.expect(w.reached[deposedControllerWrites] > 0 && w.etcd.view.Image.Revision == revision, "the late writes to fail")
				w.release()
				for _, part := range []int{data0, data1} {
					w.awaitState("the successor to finish", part, func() bool { return w.state(part).Leader == 3 })
				}
				paused.resume()
				w.nodes[2].start()
			})
		})
	}
}

func TestScenario15LateMessagesDoNotTouchTheNextTransaction(t *testing.T) {
	for _, late := range []route{{"write", clientAddress, 1, false}, {"end", clientAddress, 3, false}, {"marker", 3, 1, false}} {
		t.Run(late.kind, func(t *testing.T) {
			play(t, usual(), func(w *world) {
				w.net.holds = func(r route) bool { return r == late && len(w.net.held) == 0 }
				client := w.newTransactor()
				client.producer = persist(w, client.askInit)
				client.conclude(client.fill(), true)
				second := client.fill()
				w.expect(len(w.net.held) == 1, "a message of the first transaction to be late")

				end := w.committedEnd(data0)
				w.release()
				w.run(100 * ms)
				w.expect(w.nodes[1].held(data0).end() == end, "the late message to write nothing")
				w.expect(second.outcome == undecided, "the second transaction to stay open")
				w.expect(w.nodes[1].logs[data0].Offsets().LastStable == end-1, "it to hold back the last stable offset")
				client.conclude(second, false)
				w.settle()
				w.expect(w.nodes[1].logs[data0].Offsets().LastStable == end+1, "the last stable offset to pass its marker")
			})
		})
	}
}

// persist repeats a call until it succeeds.
func persist[T any](w *world, start func(done func(T, error))) T {
	for attempts := 0; ; attempts++ {
		answer, err := wait(w, start)
		if err == nil {
			return answer
		}
		w.expect(attempts < 100, "a call to succeed, not to end in "+err.Error())
	}
}

// fill opens a transaction on all of its partitions.
func (t *transactor) fill() *transaction {
	tx := t.open()
	for part := range txnPart {
		b := t.batchFor(tx)
		persist(t.w, func(done func(int64, error)) { t.askWrite(tx, part, b, done) })
	}
	return tx
}

func (t *transactor) conclude(tx *transaction, commit bool) {
	t.producer = persist(t.w, func(done func(txn.Producer, error)) { t.askEnd(tx, commit, done) })
}
