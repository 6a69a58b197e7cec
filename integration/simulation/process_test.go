package simulation

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"sazava/controller/keys"
	"sazava/controller/registration"
	"sazava/controller/round"
	"sazava/coordinator/group"
	"sazava/coordinator/txn"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/replication/partition"
	"sazava/replication/replicaset"
)

// A process is one run of a broker.
type process struct {
	*node
	ended, paused, stopping bool
	// frozen holds the steps that came due during a pause.
	frozen  []func()
	waiters []waiter

	// image is what the watch has delivered, and applied what the replicas act on.
	image, applied                        *metadata.Image
	watchStalledUntil, writesDelayedUntil time.Duration
	applying                              bool

	history      registration.History
	lease, epoch int64
	enrolling    bool

	planner  round.Planner
	requests []round.Request
	writing  bool

	replicas *replicaset.Set
	tiering
	// fetchers counts each partition's fetch loops, of which the last one goes on.
	fetchers     [partitionCount]int
	groups       *coordinator[*group.Machine]
	transactions *coordinator[*txn.Machine]
}

func newProcess(n *node, history registration.History) *process {
	p := &process{node: n, history: history, image: n.w.etcd.view.Image}
	p.replicas = replicaset.New(partition.Host{
		Repair: p.repair, Tier: p.openTier(),
		NodeID: n.id, Scheduler: p, Propose: p.propose, Review: p.review,
		SyncSlots: make(chan struct{}, 2*partitionCount), Logger: zerolog.Nop(), ISRLogger: zerolog.Nop(),
	}, store{p}, func() *settings.Replication { return &p.settings().Replication })
	p.groups = newCoordinator(p, offsetsPart, p.newGroupMachine, (*group.Machine).Hear)
	p.transactions = newCoordinator(p, txnPart, p.newTransactionMachine, nil)
	n.w.after(0, p, p.stay)
	n.w.after(0, p, p.renew)
	return p
}

// A waiter stands for a blocked goroutine.
type waiter struct {
	ready func() bool
	then  func()
}

func (p *process) when(ready func() bool, then func()) {
	p.waiters = append(p.waiters, waiter{ready, then})
}

// poll follows each of the process's steps.
func (p *process) poll() {
	for i := 0; i < len(p.waiters) && !p.ended; i++ {
		if w := p.waiters[i]; w.ready() {
			p.waiters = slices.Delete(p.waiters, i, i+1)
			w.then()
			i = -1
		}
	}
}

func (p *process) pause() {
	p.w.logf("broker %d is paused", p.id)
	p.paused = true
}

// resume runs what came due in any order, as goroutines would.
func (p *process) resume() {
	p.w.logf("broker %d resumes", p.id)
	for _, do := range p.frozen {
		p.w.after(p.w.upTo(ms), p, do)
	}
	p.paused, p.frozen = false, nil
}

func (p *process) Now() time.Time { return p.w.now() }
func (p *process) Go(work func()) { p.w.after(p.w.upTo(ms), p, work) }

func (p *process) AfterFunc(d time.Duration, fire func()) partition.Timer {
	t := &timer{p: p, fire: fire}
	t.Reset(d)
	return t
}

type timer struct {
	p    *process
	fire func()
	// setting tells the last Reset from those that it replaced.
	setting int
}

func (t *timer) Stop() bool {
	t.setting++
	return true
}

func (t *timer) Reset(d time.Duration) bool {
	t.setting++
	setting := t.setting
	t.p.w.after(d, t.p, func() {
		if t.setting == setting {
			t.fire()
		}
	})
	return true
}

func (p *process) see(image *metadata.Image) {
	if image.Revision <= p.image.Revision {
		return
	}
	p.image = image
	p.stay()
	p.write()
	if !p.applying && (p.applied != nil || p.own().IsReady()) {
		p.applying = true
		first := p.applied == nil
		p.w.after(p.w.faults.applyDelay(p.w), p, func() {
			if !first {
				image = p.image
			}
			p.apply(image)
			for p.applying = false; p.applied != p.image; {
				p.apply(p.image)
			}
		})
	}
}

func (p *process) own() *metadata.Broker { return p.ownIn(p.image) }

func (p *process) ownIn(image *metadata.Image) *metadata.Broker {
	if b := image.Broker(p.id); b != nil && b.Process == p.history.Process {
		return b
	}
	return nil
}

// stay keeps the process registered. A registration with another directory must run out.
func (p *process) stay() {
	if p.enrolling {
		return
	}
	image := p.image
	p.history.Observe(image)
	switch holder, own := image.Broker(p.id), p.own(); {
	case p.history.Displaced(image):
		p.w.after(0, p, p.giveUp)
	case holder == nil:
		p.enrolling = true
		insist(p, "grant", p.w.etcd.grant, func(lease int64) {
			p.lease = lease
			p.enrol(p.history.Register(image, lease, p.stopping))
		})
	case own != nil:
		if p.lease = own.Lease; p.stopping && own.IsReady() {
			p.enrol(registration.Stop(own))
		}
	case holder.Directory == p.history.DirectoryID:
		p.enrol(registration.Remove(holder))
	}
}

func (p *process) enrol(txn keys.Txn) {
	p.enrolling = true
	insist(p, "enrol", func() []bool { return p.w.etcd.commit(txn) }, func([]bool) {
		p.enrolling = false
		p.stay()
	})
}

// giveUp is a process that takes its id for another's, and is started again.
func (p *process) giveUp() {
	p.halt("displaced", whole)
	p.w.after(100*ms, nil, p.start)
}

func (p *process) propose(proposal metadata.Proposal, done func(metadata.Outcome)) {
	if p.w.trace != nil {
		p.w.logf("broker %d proposes %+v", p.id, proposal)
	}
	p.w.faults.ambush(p, proposal)
	p.submit(round.Proposal(proposal, func(outcome metadata.Outcome) {
		p.w.reached.proposal(proposal.Kind, outcome.Accepted)
		done(outcome)
	}))
}

func (p *process) submit(request round.Request) {
	p.requests = append(p.requests, request)
	p.Go(p.write)
}

// write runs one round, and the next if that wrote anything.
func (p *process) write() {
	if p.writing {
		return
	}
	queue, own := p.requests, p.own()
	p.requests = nil
	twin, current := p.planner, p.w.settingsIn(p.image)
	r := p.planner.Plan(p.image, current, own, queue)
	p.requests = append(p.requests, r.Deferred...)
	if p.writing = len(r.Txns) > 0; !p.writing {
		return
	}
	if r.TookOffice {
		p.w.reached[controllers]++
	}
	// The controller's own writes come first.
	governing := len(r.Txns)
	if len(queue) > 0 {
		governing = len(twin.Plan(p.image, current, own, nil).Txns)
	}
	insist(p, "round", func() []bool {
		office := p.w.etcd.view.Image
		held := p.w.etcd.commit(r.Txns...)
		p.w.governed(office, own, held[:governing])
		return held
	}, func(held []bool) {
		_, again := r.Finish(held, p.image)
		p.requests, p.writing = append(p.requests, again...), false
		p.write()
	})
}

func (p *process) settings() *settings.Server { return p.w.settingsIn(p.applied) }

func (w *world) settingsIn(image *metadata.Image) *settings.Server {
	return parsedSettings()[variant{image.ClusterConfigs()[minISRSetting], w.flush && !w.journal}]
}

type variant struct {
	minISR string
	flush  bool
}

// parsedSettings is shared by all seeds, since parsing takes longer than a run.
var parsedSettings = sync.OnceValue(func() map[variant]*settings.Server {
	all := map[variant]*settings.Server{}
	for n := 1; n <= 3; n++ {
		for _, flush := range []bool{false, true} {
			given := map[string]string{minISRSetting: strconv.Itoa(n)}
			for name, d := range map[string]time.Duration{
				"replica.lag.time.max.ms":                  lagMax,
				"group.initial.rebalance.delay.ms":         50 * ms,
				"group.min.session.timeout.ms":             sessionTimeout,
				"group.consumer.min.session.timeout.ms":    sessionTimeout,
				"group.consumer.session.timeout.ms":        sessionTimeout,
				"group.consumer.min.heartbeat.interval.ms": heartbeatInterval,
				"group.consumer.heartbeat.interval.ms":     heartbeatInterval,
				"group.consumer.assignment.interval.ms":    100 * ms,
			} {
				given[name] = strconv.FormatInt(d.Milliseconds(), 10)
			}
			if flush {
				given["log.flush.interval.messages"] = "1"
			}
			s, _, err := settings.FromMap(given)
			must(err)
			all[variant{given[minISRSetting], flush}] = s
		}
	}
	return all
})
