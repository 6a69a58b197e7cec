package simulation

import (
	"slices"
	"strconv"
	"time"

	"sazava/controller/registration"
	"sazava/storage/vfs"
)

// A node is a broker's machine: what outlives its processes.
type node struct {
	w  *world
	id int32
	// process is nil while the broker is down.
	process *process
	starts  int

	logs             [partitionCount]*log
	journal          journal
	directory        int
	cleanStop        bool
	highestEpoch     int64
	diskStalledUntil time.Duration
	// fillers counts the faults that keep the disk full.
	fillers int

	// unnoticed is set from a loss of records until the next process is ready, and
	// recovering until that is back in every ISR.
	unnoticed, recovering bool
	// lossy and dropped stay set once the broker has lost records, or has had a replica moved away.
	lossy   bool
	dropped [partitionCount]bool
}

func (n *node) start() {
	if n.process != nil {
		return
	}
	n.starts++
	n.w.logf("broker %d starts", n.id)
	n.process = newProcess(n, registration.History{
		ID: n.id, Process: strconv.Itoa(n.starts),
		Broker: registration.Broker{DirectoryID: strconv.Itoa(n.directory), CleanStop: n.cleanStop, HighestBrokerEpoch: n.highestEpoch},
	})
	n.cleanStop = false
}

// awaitDisk may let the world run on, so its caller must hold no lock.
func (n *node) awaitDisk() {
	if w := n.w; !w.syncing && (w.clock < n.diskStalledUntil || w.chance(0.2)) {
		w.syncing = true
		w.run(max(n.diskStalledUntil-w.clock, w.upTo(4*ms)))
		w.syncing = false
	}
}

// writeBack is the kernel and the checkpoints catching up.
func (n *node) writeBack() {
	for _, l := range n.logs {
		if l != nil && l.err == nil {
			l.synced, l.checkpoint = l.entries.end(), l.highWatermark
		}
	}
}

// halt ends the process, and leaves of each log as many batches as survive says.
func (n *node) halt(how string, survive func(*log) int) {
	n.w.logf("broker %d: %s", n.id, how)
	if n.process != nil {
		n.process.ended, n.process = true, nil
	}
	for part, l := range n.logs {
		if l != nil {
			n.logs[part] = l.recovered(survive(l))
		}
	}
}

func whole(l *log) int { return len(l.entries) }

func (n *node) kill() { n.halt("kill -9", whole) }

// cutPower keeps what was synced, and the given share of the rest.
func (n *node) cutPower(share float64) {
	if !n.w.flush {
		n.w.noteLoss(n)
	}
	n.unnoticed = true
	n.halt("power cut", func(l *log) int {
		synced := l.entries.below(l.synced)
		return synced + int(share*float64(len(l.entries)-synced))
	})
}

// damage cuts one log anywhere, as recovery does at a flipped bit.
func (n *node) damage(part int) {
	n.w.noteLoss(n)
	n.unnoticed, n.cleanStop = true, false
	n.halt("damaged log", func(l *log) int {
		if l.part == part {
			return n.w.rand.IntN(len(l.entries) + 1)
		}
		return whole(l)
	})
}

func (n *node) wipe() {
	n.w.noteLoss(n)
	n.halt("new disk", whole)
	n.logs, n.unnoticed, n.cleanStop, n.highestEpoch = [partitionCount]*log{}, true, false, 0
	n.directory++
}

// failDisk makes all writes fail until the next start.
func (n *node) failDisk() {
	n.w.logf("broker %d: I/O errors", n.id)
	for _, l := range n.logs {
		if l != nil {
			l.err = vfs.ErrFailed
		}
	}
}

func (n *node) diskFailed() bool {
	return slices.ContainsFunc(n.logs[:], func(l *log) bool { return l != nil && l.err != nil })
}

// stop is SIGTERM.
func (p *process) stop(then func()) {
	p.w.logf("broker %d is stopping", p.id)
	p.stopping = true
	p.stay()
	deadline := p.w.clock + 300*ms
	p.w.after(300*ms, p, func() {})
	p.when(func() bool { return p.w.clock >= deadline || registration.Relieved(p.applied, p.id) }, func() {
		p.w.after(0, p, func() {
			p.writeBack()
			p.cleanStop = !p.diskFailed()
			p.halt("stopped", whole)
			p.w.reached[cleanStops]++
			then()
		})
	})
}
