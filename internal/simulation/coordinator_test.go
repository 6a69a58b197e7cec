package simulation

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/core/group"
	"sazava/internal/core/shard"
	"sazava/internal/core/txn"
	"sazava/internal/logtypes"
	"sazava/internal/metadata"
	"sazava/internal/replicatypes"
	"sazava/internal/settings"
	"sazava/internal/txntypes"
)

// A coordinator keeps a machine loaded while its process leads an internal partition.
type coordinator[M shard.Machine] struct {
	p          *process
	part       int
	newMachine func(leaderEpoch int32) M

	leads bool
	epoch int32
	// loads counts the attempts to load, of which the last one goes on.
	loads int
	// live is nil unless the coordinator serves.
	live *shard.Incarnation[M]
	// timerAt is when the earliest timer fires, or zero.
	timerAt time.Time
}

func (c *coordinator[M]) assign() {
	state := stateIn(c.p.applied, c.part)
	leads := state != nil && state.Leader == c.p.id
	if leads == c.leads && (!leads || state.LeaderEpoch == c.epoch) {
		return
	}
	if c.live != nil {
		c.live.Unload()
	}
	c.live, c.leads, c.epoch = nil, leads, state.LeaderEpoch
	if c.loads++; leads {
		c.loadAfter(0)
	}
}

func (c *coordinator[M]) loadAfter(delay time.Duration) {
	c.loads++
	p, attempt := c.p, c.loads
	p.w.after(delay+p.w.upTo(2*ms), p, func() {
		if attempt != c.loads {
			return
		}
		log := shard.PartitionLog(p.replicas[c.part].Partition, c.epoch, 4096)
		loaded, err := shard.Load(context.Background(), c.newMachine(c.epoch), log, commitTimeout, func(cause error) {
			p.w.logf("broker %d reloads %v: %v", p.id, nameOf(c.part), cause)
			p.w.reached[coordinatorReloads]++
			c.live = nil
			c.loadAfter(0)
		})
		c.serveWhenReady(loaded, err, attempt)
	})
}

func (c *coordinator[M]) serveWhenReady(loaded *shard.Incarnation[M], err error, attempt int) {
	p, ready := c.p, false
	if attempt != c.loads {
		return
	}
	if err == nil {
		ready, err = loaded.Ready()
	}
	switch {
	case err != nil:
		c.loadAfter(200 * ms)
	case !ready:
		p.when(notified(loaded.Changed()), func() { c.serveWhenReady(loaded, nil, attempt) })
	default:
		p.w.logf("broker %d has loaded %v", p.id, nameOf(c.part))
		p.w.reached[coordinatorLoads]++
		c.live = loaded
		loaded.Machine.Loaded(p.Now())
		c.watch(loaded)
	}
}

func (c *coordinator[M]) watch(live *shard.Incarnation[M]) {
	if c.live == live {
		c.arm()
		c.p.when(notified(live.Changed()), func() { c.watch(live) })
	}
}

// arm releases what is committed, and sets a timer for the rest and for the machine.
func (c *coordinator[M]) arm() {
	if c.live == nil {
		return
	}
	now := c.p.Now()
	next, waiting := c.live.Release(now)
	if c.live == nil {
		return
	}
	if due := c.live.Machine.NextDeadline(); !due.IsZero() && (!waiting || due.Before(next)) {
		next = due
	}
	if next.IsZero() || !c.timerAt.IsZero() && !next.Before(c.timerAt) {
		return
	}
	c.timerAt = next
	c.p.w.after(max(next.Sub(now), 20*ms), c.p, func() {
		if c.timerAt.Equal(next) {
			c.timerAt = time.Time{}
			c.tick()
		}
	})
}

func (c *coordinator[M]) tick() {
	if now := c.p.Now(); c.live != nil {
		if due := c.live.Machine.NextDeadline(); !due.IsZero() && !now.Before(due) {
			d := c.live.Machine.Tick(now)
			if c.part == txnPart && len(d.Records) > 0 {
				c.p.w.reached[transactionTimeouts]++
			}
			c.live.Apply(d, now)
		}
	}
	c.arm()
}

// decide runs an operation on the machine, and then done once its result may be shown.
func (c *coordinator[M]) decide(operation func(M, time.Time) (shard.Decision, error), done func(error)) {
	if c.live == nil {
		done(kerr.NotCoordinator)
		return
	}
	decision, verdict := operation(c.live.Machine, c.p.Now())
	c.await(c.live.Apply(decision, c.p.Now()), func(err error) { done(cmp.Or(err, verdict)) })
}

func (c *coordinator[M]) await(ticket shard.Ticket, done func(error)) {
	c.arm()
	seen := c.p.logs[c.part].entries
	var last entry
	if len(seen) > 0 {
		last = seen[len(seen)-1]
	}
	var err error
	c.p.when(func() (known bool) {
		known, err = ticket.Outcome()
		return known
	}, func() {
		if err == nil {
			c.p.w.answered(c.part, len(seen), last.chain)
		}
		done(err)
	})
}

func (p *process) newGroupMachine(int32) *group.Machine {
	return group.New(group.Options{
		Settings: func() *settings.Server { return p.w.settingsIn(p.applied) },
		Image:    func() *metadata.Image { return p.applied },
		Logger:   zerolog.Nop(),
	})
}

func (p *process) decideGroup(operation func(*group.Machine) error, done func(error)) {
	p.groups.decide(func(m *group.Machine, now time.Time) (shard.Decision, error) { return m.Decide(now, operation) }, done)
}

func (p *process) newTransactionMachine(leaderEpoch int32) *txn.Machine {
	return txn.New(txn.Config{
		CoordinatorEpoch: leaderEpoch, IDExpiration: time.Hour, BatchBytesMax: func() int { return 1 << 20 }, Outbox: &outbox{p: p},
	})
}

// verify adds a partition to a producer's transaction unless that is open there, and returns the write's guard.
func (p *process) verify(part int, id string, producer txntypes.Producer, done func(logtypes.Guard, error)) {
	if p.replicas[part] == nil {
		done(0, kerr.NotLeaderForPartition)
		return
	}
	guard, needed, err := p.replicas[part].BeginVerification(producer.ID, producer.Epoch, 0, p.Now())
	if !needed {
		done(guard, err)
		return
	}
	claim := txntypes.Claim{TransactionalID: id, Producer: producer, Partitions: []metadata.TopicPartition{nameOf(part)}}
	call(p.w, request{kind: "claim", from: p, to: stateIn(p.applied, txnPart).Leader, timeout: time.Second}, func(server *process, reply func(struct{}, error)) {
		server.transactions.decide(func(m *txn.Machine, now time.Time) (shard.Decision, error) { return m.Add(claim, now) },
			func(err error) { reply(struct{}{}, err) })
	}, func(_ struct{}, err error) { done(guard, err) })
}

// An outbox sends each marker until its partition has it.
type outbox struct {
	p      *process
	closed bool
}

func (o *outbox) Close() { o.closed = true }

func (o *outbox) Send(ending txn.Ending) {
	left := len(ending.Partitions)
	for _, name := range ending.Partitions {
		o.mark(partOf(name), ending.Marker, func() {
			if left--; left == 0 {
				o.complete(ending)
			}
		})
	}
}

func (o *outbox) mark(part int, marker shard.Marker, done func()) {
	p := o.p
	if o.closed {
		return
	}
	call(p.w, request{kind: "marker", from: p, to: stateIn(p.applied, part).Leader}, func(server *process, reply func(int64, error)) {
		server.writeMarker(part, marker, reply)
	}, func(_ int64, err error) {
		if txn.Marked(err) {
			done()
		} else {
			p.w.after(50*ms, p, func() { o.mark(part, marker, done) })
		}
	})
}

func (o *outbox) complete(ending txn.Ending) {
	if o.closed {
		return
	}
	o.p.transactions.decide(func(m *txn.Machine, now time.Time) (shard.Decision, error) { return m.Complete(ending, now), nil }, func(err error) {
		if err != nil {
			o.p.w.after(50*ms, o.p, func() { o.complete(ending) })
		}
	})
}

func (p *process) writeMarker(part int, marker shard.Marker, reply func(int64, error)) {
	switch {
	case part != offsetsPart:
		p.append(part, shard.MarkerWrite(marker, replicatypes.AnyEpoch, p.Now()), reply)
	case p.groups.live == nil:
		reply(-1, kerr.NotLeaderForPartition)
	default:
		p.groups.await(p.groups.live.WriteMarker(marker, p.Now()), func(err error) { reply(-1, err) })
	}
}

func isFenced(err error) bool {
	return errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) || errors.Is(err, kerr.InvalidProducerIDMapping)
}
