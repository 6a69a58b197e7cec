package simulation

import (
	"slices"

	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

// A full disk takes no append and no new log. It can still be read, synced and cut.

func (l *log) Full() bool { return l.node.fillers > 0 }

func (n *node) reserve() error {
	if n.fillers == 0 {
		return nil
	}
	n.w.reached[writesWithoutRoom]++
	return vfs.ErrDiskFull
}

func (n *node) fill() {
	n.w.logf("broker %d: the disk is full", n.id)
	n.fillers++
	n.noticeDisk()
}

func (n *node) makeRoom() {
	n.fillers--
	n.w.logf("broker %d: the disk has room: %t", n.id, n.fillers == 0)
	n.noticeDisk()
}

func fillDisk(w *world, n *node) {
	n.fill()
	w.after(w.span(), nil, n.makeRoom)
}

// finishBesideFullDisk has one disk stay full until all clients have succeeded without it.
func (w *world) finishBesideFullDisk(n *node) {
	n.fill()
	w.heal()
	w.etcd.setMinISR(w.minISR)
	w.await("the full replicas to step out", func() bool { return w.steppedOut(n) })
	w.finishClients()
	w.reached[fullDisksOutlived]++
	n.makeRoom()
}

// steppedOut reports whether every partition is led, with the broker out of its ISR.
func (w *world) steppedOut(n *node) bool {
	for part := range partitionCount {
		if state := w.state(part); state != nil && (state.Leader == metadata.NoLeader || slices.Contains(state.ISR, n.id)) {
			return false
		}
	}
	return true
}

// checkFullMarks follows each change of a partition's state. It goes by the registrations
// that are older than the state before, since the change's author has seen those.
func (w *world) checkFullMarks(part int, was, is *metadata.Partition, image *metadata.Image) {
	if is.Leader == metadata.NoLeader || len(is.Full) == 0 {
		return
	}
	member := func(full bool) int {
		return slices.IndexFunc(is.ISR, func(id int32) bool {
			b := image.Broker(id)
			return b.IsReady() && b.Revision <= was.Revision && slices.Contains(is.Full, id) == full
		})
	}
	if full, roomy := member(true), member(false); full >= 0 && roomy >= 0 {
		w.fail(fullStepsOut, "broker %d is full and stays in the ISR of %v, though broker %d has room", is.ISR[full], nameOf(part), is.ISR[roomy])
	}
}
