package simulation

import (
	"time"

	"sazava/controller/registration"
	"sazava/controller/round"
	"sazava/controller/transition"
	"sazava/internal/metadata"
)

// faults draws each seed's faults from a few kinds only, so that those meet often.
type faults struct {
	w      *world
	active bool
	kinds  []func(*world, *node)
	// reckless lets more brokers lose records than min ISR covers.
	reckless bool
	// eagerness is the chance that a change of the metadata draws a fault after it.
	eagerness float64
	left      int
}

func (w *world) startFaults() {
	f := faults{w: w, active: true, reckless: w.chance(0.2), eagerness: w.rand.Float64() / 4, left: 24}
	all := []func(*world, *node){
		kill, kill, powerCut, blackout, wipe, damage, rot, failDisk, stallDisk, fillDisk, fillDisk, restart, pause, evict,
		isolate, cutLink, cutLink, cutFollowers, stallWatch, etcdOutage, reassign, electPreferred, changeMinISR,
	}
	for range 2 + w.rand.IntN(6) {
		f.kinds = append(f.kinds, all[w.rand.IntN(len(all))])
	}
	if w.flush {
		// Only these clusters wait for fsyncs.
		f.kinds = append(f.kinds, stallDisk)
	}
	if w.scratch != 0 {
		f.kinds = append(f.kinds, recreate, recreate)
	}
	w.faults = f
	w.net.loss, w.net.lateness = []float64{0, 0.005, 0.03}[w.rand.IntN(3)], []float64{0, 0.01, 0.05}[w.rand.IntN(3)]
	w.faults.recur()
}

func (f *faults) recur() {
	if !f.active {
		return
	}
	if n := f.w.anyNode(); n.process != nil {
		n.writeBack()
	}
	if f.w.chance(0.4) {
		f.w.prune()
	}
	f.inject()
	f.w.after(f.w.upTo(900*ms), nil, f.recur)
}

func (f *faults) provoke() {
	if f.active && f.w.chance(f.eagerness) {
		f.w.after(f.w.upTo(10*ms), nil, f.inject)
	}
}

// ambush aims at the time in which an ISR change is decided on but not yet stored.
func (f *faults) ambush(p *process, proposal metadata.Proposal) {
	if w := f.w; f.active && len(proposal.ISR) > 0 && w.chance(f.eagerness/2) {
		p.writesDelayedUntil = w.clock + w.span()
		w.logf("broker %d: writes to etcd take until %v", p.id, p.writesDelayedUntil)
		target := w.nodes[proposal.ISR[w.rand.IntN(len(proposal.ISR))].Broker]
		w.after(w.upTo(10*ms), nil, func() { f.injectAt(target) })
	}
}

func (f *faults) inject() { f.injectAt(f.w.anyNode()) }

func (f *faults) injectAt(n *node) {
	if f.active && f.left > 0 {
		f.left--
		f.kinds[f.w.rand.IntN(len(f.kinds))](f.w, n)
	}
}

// applyDelay is how long after its arrival an image is applied to the replicas.
func (f *faults) applyDelay(w *world) time.Duration {
	if f.active && w.chance(0.05) {
		return w.upTo(200 * ms)
	}
	return w.upTo(ms)
}

// heal starts no more faults, and returns once those under way have ended.
func (w *world) heal() {
	w.logf("healing")
	w.faults.active, w.net.loss, w.net.lateness = false, 0, 0
	w.run(faultMax)
}

const faultMax = 1600 * ms

func (w *world) anyNode() *node { return w.nodes[1+w.rand.IntN(int(w.brokers))] }

// span is as often shorter than a failover as longer than a lease.
func (w *world) span() time.Duration { return w.upTo(faultMax >> (2 * w.rand.IntN(3))) }

// restartLater may also have the other brokers notice the closed connections.
func (w *world) restartLater(n *node) {
	if b := w.etcd.view.Image.Broker(n.id); b != nil && w.chance(0.5) {
		w.after(w.upTo(100*ms), nil, func() { w.etcd.commit(registration.Remove(b)) })
	}
	w.after(w.span(), nil, n.start)
}

func kill(w *world, n *node) {
	n.kill()
	w.restartLater(n)
}

func powerCut(w *world, n *node) {
	if w.flush || w.faults.reckless || w.mayLose(n) {
		n.cutPower(max(0, 2*w.rand.Float64()-1))
	} else {
		n.kill()
	}
	w.restartLater(n)
}

func blackout(w *world, _ *node) {
	for _, n := range w.nodes[1:] {
		powerCut(w, n)
	}
}

func wipe(w *world, n *node) {
	if w.faults.reckless || w.mayLose(n) {
		n.wipe()
		w.restartLater(n)
	}
}

func damage(w *world, n *node) {
	if w.faults.reckless || w.mayLose(n) {
		n.damage(w.anyPart())
		w.restartLater(n)
	}
}

func failDisk(w *world, n *node) {
	p := n.process
	if p == nil {
		return
	}
	n.failDisk()
	n.noticeDisk()
	w.after(w.span(), nil, func() {
		if n.process == p {
			n.kill()
			n.start()
		}
	})
}

// noticeDisk is storage's own look at the disk, which also reaches the logs that nobody writes to.
func (n *node) noticeDisk() {
	if p := n.process; p != nil {
		n.w.after(n.w.upTo(50*ms), p, func() {
			for r := range p.replicas.All {
				r.LogChanged()
			}
		})
	}
}

func stallDisk(w *world, n *node) {
	n.diskStalledUntil = w.clock + w.span()
	w.logf("broker %d: fsyncs stall until %v", n.id, n.diskStalledUntil)
}

func restart(w *world, n *node) {
	if p := n.process; p != nil && p.applied != nil && !p.stopping {
		w.after(0, p, func() { p.stop(func() { w.restartLater(n) }) })
	}
}

func pause(w *world, n *node) {
	if p := n.process; p != nil && !p.paused {
		p.pause()
		w.after(w.span(), nil, p.resume)
	}
}

// evict is a suspicion that goes unanswered, though the broker may run.
func evict(w *world, n *node) {
	if b := w.etcd.view.Image.Broker(n.id); b != nil {
		w.etcd.commit(registration.Remove(b))
	}
}

func (w *world) cut(from, to int32, d time.Duration) {
	w.logf("nothing passes from %d to %d for %v", from, to, d)
	w.net.cuts[from][to]++
	w.after(d, nil, func() { w.net.cuts[from][to]-- })
}

// isolate leaves the broker only its clients.
func isolate(w *world, n *node) {
	d := w.span()
	for other := range w.brokers + 1 {
		if other != n.id {
			w.cut(n.id, other, d)
			w.cut(other, n.id, d)
		}
	}
}

func cutLink(w *world, n *node) {
	if other := w.rand.Int32N(w.brokers + 1); w.chance(0.5) {
		w.cut(n.id, other, w.span())
	} else {
		w.cut(other, n.id, w.span())
	}
}

func cutFollowers(w *world, n *node) {
	for _, other := range w.nodes[1:] {
		if other != n {
			w.cut(other.id, n.id, w.upTo(faultMax))
		}
	}
}

func stallWatch(w *world, n *node) {
	if p := n.process; p != nil {
		p.watchStalledUntil = w.clock + w.span()
		w.logf("broker %d: the watch stalls until %v", n.id, p.watchStalledUntil)
	}
}

// etcdOutage ends as an election in etcd does: every lease starts afresh.
func etcdOutage(w *world, _ *node) {
	d := w.span()
	for _, n := range w.nodes[1:] {
		w.cut(n.id, etcdAddress, d)
	}
	for lease, expiry := range w.etcd.leases {
		if expiry != 0 {
			w.etcd.leases[lease] = max(expiry, w.clock+d+leaseTime)
		}
	}
}

// operate has a broker serve an operator's request.
func (w *world) operate(n *node, part int, change transition.Change) {
	if p, name := n.process, nameOf(part); p != nil {
		w.logf("broker %d is asked for %T%+v on %v", n.id, change, change, name)
		p.submit(round.Request{TopicPartition: name, TopicID: idOf(part), Change: change, Done: func(*metadata.Partition, error) {}})
	}
}

func reassign(w *world, n *node) {
	part := w.anyPart()
	if state := w.state(part); state != nil && state.IsReassigning() && w.chance(0.5) {
		w.operate(n, part, transition.CancelReassignment{})
		return
	}
	w.operate(n, part, transition.Reassign{Target: w.anyReplicas(3)})
}

func (w *world) anyReplicas(count int) (ids []int32) {
	for _, i := range w.rand.Perm(int(w.brokers))[:count] {
		ids = append(ids, int32(i+1))
	}
	return ids
}

func electPreferred(w *world, n *node) {
	for part := range firstScratch {
		w.operate(n, part, transition.ElectPreferred{})
	}
}

// changeMinISR never goes below the first value, on which mayLose counts.
func changeMinISR(w *world, _ *node) { w.etcd.setMinISR(w.minISR + w.rand.IntN(4-w.minISR)) }
