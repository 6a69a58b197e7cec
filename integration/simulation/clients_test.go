package simulation

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
	"time"

	"sazava/coordinator/group"
	"sazava/coordinator/shard"
	"sazava/internal/metadata"
	"sazava/protocol/batch"
	"sazava/replication/partition"
)

type workload struct {
	// pause bounds a client's rest between two operations.
	pause   time.Duration
	clients []*client
	members []*member
	// closing has each client leave after two more successes.
	closing bool
	values  uint64
}

type client struct {
	w *world
	// tough clients must go on even after records were given up.
	tough     bool
	successes int
}

func (w *world) newClient() *client {
	c := &client{w: w}
	w.work.clients = append(w.work.clients, c)
	return c
}

func (w *world) startClients(pause time.Duration) {
	w.work.pause = pause
	for part := data0; part <= data1; part++ {
		w.newClient().produceCarelessly(part)
		(&producer{client: w.newClient(), part: part}).next()
	}
	w.newClient().produceCarelessly(prunedPart)
	(&committer{client: w.newClient()}).commit()
	for range 1 + w.rand.IntN(2) {
		w.newTransactor().init()
	}
}

func (w *world) uniqueID() string {
	w.work.values++
	return strconv.FormatUint(w.work.values, 10)
}

func (c *client) left() bool { return c.successes >= 2 || c.w.oracle.forfeit && !c.tough }

func (c *client) succeed() {
	if c.w.work.closing {
		c.successes++
	}
}

func (c *client) rest(then func()) { c.wait(c.w.upTo(c.w.work.pause), then) }

func (c *client) retry(then func()) { c.wait(20*ms+c.w.upTo(100*ms), then) }

func (c *client) wait(d time.Duration, then func()) {
	c.w.after(d, nil, func() {
		if !c.left() {
			then()
		}
	})
}

// ask addresses whoever some broker takes for the leader.
func (w *world) ask(kind string, part int) request {
	image := w.etcd.view.Image
	if p := w.nodes[1+w.rand.IntN(int(w.brokers))].process; p != nil && w.chance(0.5) {
		image = p.image
	}
	if state := stateIn(image, part); state != nil {
		return request{kind: kind, to: state.Leader}
	}
	return request{kind: kind, to: metadata.NoLeader}
}

// newBatch returns records that no other batch has.
func (w *world) newBatch(producer *batch.Producer, records int) batch.Batch {
	var b batch.Builder
	for range records {
		w.work.values++
		b.Add(w.now().UnixMilli(), nil, binary.AppendUvarint(nil, w.work.values))
	}
	return b.Finish(producer)
}

func (w *world) produce(r request, part int, b batch.Batch, acksAll bool, done func(error)) {
	call(w, r, func(p *process, reply func(int64, error)) {
		p.append(p.replica(part), partition.Write{Records: b, AcksAll: acksAll}, reply)
	}, func(offset int64, err error) {
		if err == nil && acksAll {
			w.acknowledged(part, b, offset)
		}
		done(err)
	})
}

// produceCarelessly leaves unreplicated tails: it never retries, and mostly waits for no follower.
func (c *client) produceCarelessly(part int) {
	w, part := c.w, c.w.latest(part)
	c.tough = true
	acksAll := w.work.closing || w.chance(0.3)
	w.produce(w.ask("produce", part), part, w.newBatch(nil, 1+w.rand.IntN(3)), acksAll, func(err error) {
		if err == nil && acksAll {
			c.succeed()
		}
		c.rest(func() { c.produceCarelessly(part) })
	})
}

// A producer is idempotent, and sends up to three batches at once until all are acknowledged.
type producer struct {
	*client
	part     int
	sequence int32
}

func (p *producer) next() {
	out := 1 + p.w.rand.IntN(3)
	if p.sequence == 0 {
		// Only the connection keeps the first batches of an unknown producer in order.
		out = 1
	}
	for range out {
		b := p.w.newBatch(&batch.Producer{ID: int64(p.part), BaseSequence: p.sequence}, 1+p.w.rand.IntN(2))
		p.sequence += b.RecordCount()
		p.send(b, func() {
			if out--; out == 0 {
				p.succeed()
				p.rest(func() { p.rest(p.next) })
			}
		})
	}
}

func (p *producer) send(b batch.Batch, done func()) {
	p.w.produce(p.w.ask("produce", p.part), p.part, b, true, func(err error) {
		if err != nil {
			p.retry(func() { p.send(b, done) })
		} else {
			done()
		}
	})
}

// A committer commits rising offsets, and reads them back.
type committer struct {
	*client
	// seen is the highest offset that was acknowledged or read.
	seen int64
}

func (c *committer) commit() {
	offset := c.seen + 1
	call(c.w, c.w.ask("commit", offsetsPart), func(p *process, reply func(int64, error)) {
		// Commits have no sequence: one that outlives its successor undoes it, as in Kafka.
		if offset > c.seen {
			p.commitOffset(plainGroup, offset, nil, reply)
		}
	}, func(_ int64, err error) {
		if err == nil {
			c.see(offset)
		}
		c.rest(c.fetch)
	})
}

func (c *committer) see(offset int64) {
	if offset > c.w.oracle.plainOffset && !c.w.oracle.forfeit {
		c.w.fail(offsetsHold, "offset %d is shown, and the committed log has %d", offset, c.w.oracle.plainOffset)
	}
	c.seen = max(c.seen, offset)
}

func (c *committer) fetch() {
	c.w.fetchOffset(plainGroup, c.seen, func(offset int64, err error) {
		if err == nil {
			c.see(offset)
			c.succeed()
		}
		c.rest(c.commit)
	})
}

func position(part int) group.Offset { return group.NoOffset(nameOf(part), idOf(part)) }

func (p *process) commitOffset(id string, offset int64, in *shard.Transaction, reply func(int64, error)) {
	commit := group.Commit{
		Group: id, Identity: group.Identity{Epoch: -1}, Offsets: []group.Offset{position(data0).At(offset, -1, nil)},
	}
	p.decideGroup(func(m *group.Machine) error { return m.Commit(&commit, in) }, func(err error) { reply(offset, err) })
}

// fetchOffset reads a stable offset. It must reach floor, unless a deposed coordinator answers.
func (w *world) fetchOffset(id string, floor int64, done func(int64, error)) {
	call(w, w.ask("offsets", offsetsPart), func(p *process, reply func(int64, error)) {
		fetch := group.Fetch{Group: id, RequireStable: true, Offsets: []group.Offset{position(data0)}}
		current := p.groups.epoch == w.state(offsetsPart).LeaderEpoch
		p.decideGroup(func(m *group.Machine) error { return m.Fetch(&fetch) }, func(err error) {
			offset := max(fetch.Offsets[0].Offset, 0)
			if err = cmp.Or(err, fetch.Offsets[0].Err); err == nil && current && offset < floor && !w.oracle.forfeit {
				w.fail(offsetsHold, "group %s is at %d after %d", id, offset, floor)
			}
			reply(offset, err)
		})
	}, done)
}

// finishClients returns once each client has succeeded twice more, and the group has come to rest.
func (w *world) finishClients() {
	w.work.closing = true
	w.await("the clients", func() bool { return !slices.ContainsFunc(w.work.clients, func(c *client) bool { return !c.left() }) })
	w.await("the group to be balanced", w.balanced)
}
