package simulation

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group"
	"sazava/coordinator/shard"
	"sazava/coordinator/txn"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/wake"
	"sazava/replication/partition"
	"sazava/storage/producers"
)

// A coordinator is the broker's shard driver for one internal partition.
type coordinator[M shard.Machine] struct {
	*shard.Runtime[observed[M]]
	p    *process
	part int
	// epoch is the leader epoch of the machine that was loaded last, or -1.
	epoch int32
}

func newCoordinator[M shard.Machine](p *process, part int, newMachine func(leaderEpoch int32) M, hear func(M, shard.News, time.Time) shard.Decision) *coordinator[M] {
	c := &coordinator[M]{p: p, part: part, epoch: -1}
	c.Runtime = shard.New(shard.Options[observed[M]]{
		NodeID: p.id, CommitTimeout: commitTimeout, Scheduler: shardScheduler{p}, Logger: zerolog.Nop(),
		OpenLog: func(_, leaderEpoch int32) (shard.Log, error) {
			r := p.replica(part)
			if r == nil {
				return nil, kerr.NotLeaderForPartition
			}
			return shard.PartitionLog(r, leaderEpoch, 4096), nil
		},
		NewMachine: func(_, leaderEpoch int32) observed[M] {
			m := newMachine(leaderEpoch)
			return observed[M]{m, m, c, leaderEpoch}
		},
		Hear: func(m observed[M], news shard.News, now time.Time) shard.Decision { return hear(m.inner, news, now) },
	})
	return c
}

func (c *coordinator[M]) assign() { c.Assign(c.p.applied.Topic(nameOf(c.part).Topic)) }

// A shardScheduler runs a shard's goroutines and timers as steps of its process.
type shardScheduler struct{ *process }

func (shardScheduler) Wait() {}

func (s shardScheduler) AfterFunc(d time.Duration, fire func()) shard.Timer {
	return s.process.AfterFunc(d, fire)
}

func (s shardScheduler) Watch(changed wake.Signal, step func() bool) {
	var loop func()
	loop = func() {
		if step() {
			s.when(notified(changed), loop)
		}
	}
	s.Go(loop)
}

// An observed machine counts what the driver does to it.
type observed[M shard.Machine] struct {
	shard.Machine
	inner M
	c     *coordinator[M]
	epoch int32
}

func (m observed[M]) Loaded(now time.Time) {
	w := m.c.p.w
	w.logf("broker %d has loaded %v", m.c.p.id, nameOf(m.c.part))
	w.reached[coordinatorLoads]++
	w.reached.count(coordinatorReloads, m.c.epoch == m.epoch)
	m.c.epoch = m.epoch
	m.Machine.Loaded(now)
}

func (m observed[M]) Tick(now time.Time) shard.Decision {
	d := m.Machine.Tick(now)
	m.c.p.w.reached.count(transactionTimeouts, m.c.part == txnPart && len(d.Records) > 0)
	return d
}

// impatient has ended, so that no call blocks for a shard that is loading.
var impatient = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

// decide runs an operation on the machine, and then done once its result may be shown.
func (c *coordinator[M]) decide(operation func(M, time.Time) (shard.Decision, error), done func(error)) {
	var verdict error
	ticket := c.Start(impatient, "", func(m observed[M], now time.Time) (decision shard.Decision) {
		decision, verdict = operation(m.inner, now)
		return decision
	})
	c.await(ticket, func(err error) { done(cmp.Or(err, verdict)) })
}

func (c *coordinator[M]) await(ticket shard.Ticket, done func(error)) {
	seen := c.p.held(c.part)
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
		Settings: func() *settings.Coordinator { return &p.settings().Coordinator },
		Image:    func() *metadata.Image { return p.applied },
		UniqueID: p.w.uniqueID,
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
func (p *process) verify(r *partition.Partition, id string, producer txn.Producer, done func(producers.Guard, error)) {
	if r == nil {
		done(0, kerr.NotLeaderForPartition)
		return
	}
	guard, needed, err := r.BeginVerification(producer.ID, producer.Epoch, 0, p.Now())
	if !needed {
		done(guard, err)
		return
	}
	claim := txn.Claim{TransactionalID: id, Producer: producer, Partitions: []metadata.TopicPartition{r.Name}, TopicIDs: []metadata.TopicID{r.TopicID}}
	call(p.w, request{kind: "claim", from: p, to: stateIn(p.applied, txnPart).Leader, timeout: time.Second}, func(server *process, reply func(struct{}, error)) {
		server.transactions.decide(func(m *txn.Machine, now time.Time) (shard.Decision, error) {
			if errs := txn.UnknownPartitions(server.applied, claim); errs != nil {
				return shard.Decision{}, errs[0]
			}
			return m.Add(claim, now)
		}, func(err error) { reply(struct{}{}, err) })
	}, func(_ struct{}, err error) { done(guard, err) })
}

// An outbox sends each marker until its partition has it, or etcd says that it is deleted.
type outbox struct {
	p      *process
	closed bool
}

func (o *outbox) Close() { o.closed = true }

func (o *outbox) Send(ending txn.Ending) {
	left := len(ending.Partitions)
	for _, name := range ending.Partitions {
		o.mark(name, ending.Marker, func() {
			if left--; left == 0 {
				o.complete(ending)
			}
		})
	}
}

func (o *outbox) mark(name metadata.TopicPartition, marker shard.Marker, done func()) {
	p := o.p
	if o.closed {
		return
	}
	state := p.applied.Partition(name.Topic, name.Partition)
	if state == nil {
		p.catchUp(func() {
			if p.applied.Topic(name.Topic) != nil {
				o.mark(name, marker, done)
				return
			}
			p.w.reached[markersDropped]++
			done()
		})
		return
	}
	id := p.applied.Topic(name.Topic).ID
	call(p.w, request{kind: "marker", from: p, to: state.Leader}, func(server *process, reply func(int64, error)) {
		server.writeMarker(name, id, marker, reply)
	}, func(_ int64, err error) {
		if txn.Marked(err) {
			done()
		} else {
			p.w.after(50*ms, p, func() { o.mark(name, marker, done) })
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

func (p *process) writeMarker(name metadata.TopicPartition, id metadata.TopicID, marker shard.Marker, reply func(int64, error)) {
	switch r, err := p.replicas.ByName(name.Topic, name.Partition); {
	case err != nil:
		reply(-1, err)
	case name.Topic == metadata.OffsetsTopic:
		p.groups.await(p.groups.WriteMarker(impatient, name.Partition, marker), func(err error) { reply(-1, err) })
	default:
		write := shard.MarkerWrite(marker, partition.AnyEpoch, p.Now())
		write.TopicID = id
		p.append(r, write, reply)
	}
}

func isFenced(err error) bool {
	return errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) || errors.Is(err, kerr.InvalidProducerIDMapping)
}
