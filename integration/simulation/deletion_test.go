package simulation

import (
	"maps"
	"slices"
	"strings"

	"sazava/controller/keys"
	"sazava/coordinator/group"
	"sazava/coordinator/group/record"
)

// scratchGroup commits offsets for the scratch topics. Each offset is its topic's index.
const scratchGroup = "scratch"

// startScratch creates the first scratch topic, and the clients that use it.
func (w *world) startScratch() {
	w.createScratch(w.anyReplicas(3)...)
	w.newClient().produceCarelessly(firstScratch)
	w.newClient().fetchScratchOffset()
}

// latest is the partition that has part's name now, or had it last.
func (w *world) latest(part int) int {
	if part >= firstScratch {
		return max(part, w.scratch)
	}
	return part
}

func (w *world) createScratch(replicas ...int32) {
	w.scratch = max(w.scratch+1, firstScratch)
	w.etcd.write([]keys.Op{creation(w.scratch, replicas)})
}

func (w *world) deleteScratch() {
	ops := []keys.Op{{Key: keys.TopicKey(scratchTopic)}}
	for _, key := range slices.Sorted(maps.Keys(w.etcd.keys)) {
		if strings.HasPrefix(key, keys.StatesPrefix(scratchTopic)) {
			ops = append(ops, keys.Op{Key: key})
		}
	}
	w.reached[topicsDeleted]++
	w.reached.count(transactionsOrphaned, len(w.oracle.open[w.scratch]) > 0)
	w.etcd.write(ops)
}

// recreate deletes the scratch topic and makes it again, often before a broker has heard of either.
func recreate(w *world, n *node) {
	if w.state(w.scratch) == nil || w.scratch == partitionCount-1 {
		return
	}
	if w.chance(0.5) {
		stallWatch(w, n)
	}
	w.deleteScratch()
	w.after(w.span()>>w.rand.IntN(6), nil, func() { w.createScratch(w.anyReplicas(3)...) })
}

// fetchScratchOffset asks by name, and must never get the offset of an earlier topic.
func (c *client) fetchScratchOffset() {
	w := c.w
	call(w, w.ask("offsets", offsetsPart), func(p *process, reply func(int64, error)) {
		image, fetch := p.applied, group.Fetch{Group: scratchGroup, Offsets: []group.Offset{position(firstScratch)}}
		p.decideGroup(func(m *group.Machine) error { return m.Fetch(&fetch) }, func(err error) {
			offset := fetch.Offsets[0].Offset
			if err == nil && offset >= 0 && stateIn(image, int(offset)) == nil {
				w.fail(deletedIsGone, "broker %d shows an offset of a topic that it knows to be deleted", p.id)
			}
			reply(offset, err)
		})
	}, func(offset int64, err error) {
		if err == nil {
			c.succeed()
		}
		// Some topics get no offset, so that the one before has to be removed.
		if err == nil && offset < 0 && (w.scratch-firstScratch)%2 == 0 {
			w.commitScratchOffset(w.scratch)
		}
		c.rest(c.fetchScratchOffset)
	})
}

func (w *world) commitScratchOffset(part int) {
	commit := group.Commit{
		Group: scratchGroup, Identity: group.Identity{Epoch: -1}, Offsets: []group.Offset{position(part).At(int64(part), -1, nil)},
	}
	call(w, w.ask("commit", offsetsPart), func(p *process, reply func(struct{}, error)) {
		if p.applied != nil && stateIn(p.applied, part) != nil {
			p.decideGroup(func(m *group.Machine) error { return m.Commit(&commit, nil) }, func(err error) { reply(struct{}{}, err) })
		}
	}, func(struct{}, error) {})
}

// accountScratchOffset takes each committed record of scratchGroup.
func (w *world) accountScratchOffset(encoded []byte) {
	l := &w.oracle.ledger
	if encoded != nil {
		value, err := record.ReadOffset(encoded)
		must(err)
		l.scratchOffset = int(value.Offset)
		return
	}
	if l.scratchOffset != 0 && w.state(l.scratchOffset) != nil {
		w.fail(offsetsHold, "the offset of a topic that exists is removed")
	}
	w.reached[offsetsRemoved]++
	l.scratchOffset = 0
}

func (w *world) orphansRemoved() bool {
	return w.oracle.forfeit || w.oracle.scratchOffset == 0 || w.state(w.oracle.scratchOffset) != nil
}
