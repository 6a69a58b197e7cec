package simulation

import (
	"strings"
	"testing"
	"time"
)

// tieredShape has broker 1 lead the pruned partition.
func tieredShape(minISR int) shape {
	return shape{brokers: 3, minISR: minISR, flush: true, journal: true, tiered: true}
}

// writeAndOffload returns once the leader has its new records only in the store.
func (w *world) writeAndOffload(count int) {
	for range count {
		w.expect(w.write(prunedPart, true) == nil, "a write to succeed")
	}
	w.await("the records to leave the leader's disk", func() bool {
		return w.nodes[w.state(prunedPart).Leader].logs[prunedPart].base == w.committedEnd(prunedPart)
	})
}

// meanwhile plays a script while broker 1's next such change of a segment is on its way, and returns once that has landed.
func (w *world) meanwhile(verb string, provoke, script func()) {
	played := false
	w.bucket.before = func(p *process, asked, key string) {
		if p.id == 1 && asked == verb && strings.HasSuffix(key, ".log") {
			w.bucket.before = nil
			script()
			played = true
		}
	}
	provoke()
	w.await("the change", func() bool { return played })
	w.expect(w.reached[deposedStoreWrites] > 0, "a deposed leader to change the store")
}

func (w *world) deleteAllAt(id int32) {
	n := w.nodes[id]
	n.logs[prunedPart].leaders = nil
	_, err := n.process.replica(prunedPart).DeleteRecords(-1)
	w.expect(err == nil, "DeleteRecords to succeed")
	w.bucket.allowLoss(n.logs[prunedPart])
}

func TestADeposedLeaderFinishesACopy(t *testing.T) {
	play(t, tieredShape(2), func(w *world) {
		w.writeAndOffload(2)
		w.meanwhile("put", func() { _ = w.write(prunedPart, true) }, func() {
			w.prefer(prunedPart, 2, 3, 1)
			w.writeAndOffload(3)
		})
		w.nodes[3].wipe()
		w.nodes[3].start()
		w.settle()
		w.prefer(prunedPart, 3, 1, 2)
		w.expect(w.reached[restartsAboveCopies] > 0 && w.nodes[3].logs[prunedPart].start == 0, "the emptied replica to begin above the copies")
	})
}

func TestADeposedLeaderFinishesADeletion(t *testing.T) {
	play(t, tieredShape(2), func(w *world) {
		w.writeAndOffload(3)
		w.meanwhile("delete", func() { w.deleteAllAt(1) }, func() {
			w.prefer(prunedPart, 2, 3, 1)
			w.writeAndOffload(3)
		})
		w.run(time.Second)
	})
}

func TestTheCopiesOfALostHistoryAreNeverServed(t *testing.T) {
	play(t, tieredShape(1), func(w *world) {
		w.writeAndOffload(2)
		w.settle()
		w.nodes[2].kill()
		w.nodes[3].kill()
		w.awaitState("the ISR to shrink", prunedPart, func() bool { return len(w.state(prunedPart).ISR) == 1 })
		w.writeAndOffload(3)
		lost := w.committedEnd(prunedPart)
		w.nodes[1].wipe()
		for _, n := range w.nodes[1:] {
			n.start()
		}
		w.settle()
		w.expect(w.committedEnd(prunedPart) < lost, "the election to lose records that the store has")
		w.writeAndOffload(5)
	})
}

func TestAPartitionThatLostEveryDiskKeepsWhatWasCopied(t *testing.T) {
	play(t, tieredShape(2), func(w *world) {
		w.writeAndOffload(3)
		copied := w.committedEnd(prunedPart)
		for _, n := range w.nodes[1:] {
			n.wipe()
		}
		for _, n := range w.nodes[1:] {
			n.start()
		}
		w.settle()
		l := w.nodes[w.state(prunedPart).Leader].logs[prunedPart]
		w.expect(l.start == 0 && l.entries.end() == copied, "the leader to go on from the copies")
		w.writeAndOffload(2)
	})
}

func TestAReplicaBeginsAboveTheCopyOfALeaderWhoseStartNobodyHeard(t *testing.T) {
	play(t, tieredShape(2), func(w *world) {
		w.writeAndOffload(2)
		w.nodes[3].wipe()
		w.awaitState("the ISR to shrink", prunedPart, func() bool { return !w.inSync(prunedPart, 3) })
		w.bucket.down = true
		start := w.committedEnd(prunedPart)
		w.expect(w.write(prunedPart, true) == nil, "a write to succeed")
		end, old := w.committedEnd(prunedPart), w.nodes[1].logs[prunedPart]
		w.net.cuts[1][2], w.net.cuts[2][1], old.leaders = 1, 1, nil
		_, err := w.nodes[1].process.replica(prunedPart).DeleteRecords(start)
		w.expect(err == nil, "DeleteRecords to succeed")
		w.bucket.allowLoss(old)
		old.deleteSegments()
		w.bucket.down = false
		w.await("the copy", func() bool { return old.base == end })
		w.nodes[1].kill()
		w.mendLinks()
		w.awaitState("the next leader", prunedPart, func() bool { return w.state(prunedPart).Leader == 2 })
		w.nodes[1].start()
		w.await("the next leader to offload", func() bool { return w.nodes[2].logs[prunedPart].base == end })
		w.nodes[3].start()
		w.settle()
		w.expect(w.nodes[2].logs[prunedPart].start == 0, "the leader to have missed the start")
		w.expect(w.nodes[3].logs[prunedPart].start == start, "the emptied replica to take the copy's start")
	})
}
