package state

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"sazava/coordinator/share/delivery"
)

// A cell is the model's state of one offset.
type cell struct {
	state  delivery.State
	count  int16
	holder string
	until  time.Time
}

// A trial runs a leader's delivery state over a real Machine, beside a model that has one cell for each offset.
type trial struct {
	*rig
	leader      *delivery.Partition
	leaderEpoch int32
	rules       delivery.Rules
	// batches are the partition's log from logStart on.
	batches  []delivery.Batch
	logStart int64
	// cells is the model, and stored what it would be after a reload.
	cells, stored []cell
	// written is every change that has been stored, any of which may arrive again.
	written []delivery.Stored
}

func newTrial(t *rapid.T) *trial {
	tr := &trial{rig: newRig(t, rapid.Int32Range(0, 4).Draw(t, "updates")), rules: delivery.Rules{
		LockDuration: 30 * time.Second, DeliveryLimit: rapid.Int16Range(2, 6).Draw(t, "limit"),
		Window: rapid.Int64Range(3, 40).Draw(t, "window"), DeadLetters: rapid.Bool().Draw(t, "letters"),
	}}
	tr.apply(tr.Initialize(tr.key, 0, 0, tr.now))
	tr.failOver(t)
	return tr
}

// hasRecord is false for what must never be delivered: it is deleted, compacted away, aborted or a marker.
func (tr *trial) hasRecord(offset int64) bool {
	return offset >= tr.logStart && slices.ContainsFunc(tr.batches, func(b delivery.Batch) bool { return !b.Void && b.First <= offset && offset <= b.Last })
}

func (tr *trial) produce(t *rapid.T) {
	first, n := int64(len(tr.cells)), rapid.IntRange(1, 8).Draw(t, "records")
	tr.batches = append(tr.batches, delivery.Batch{First: first, Last: first + int64(n) - 1, Void: rapid.IntRange(0, 5).Draw(t, "void") == 0})
	tr.cells, tr.stored = append(tr.cells, make([]cell, n)...), append(tr.stored, make([]cell, n)...)
}

// compact keeps the last batch, as the cleaner does.
func (tr *trial) compact(t *rapid.T) {
	if len(tr.batches) > 1 {
		i := rapid.IntRange(0, len(tr.batches)-2).Draw(t, "batch")
		tr.batches = slices.Delete(tr.batches, i, i+1)
	}
}

func (tr *trial) retain(t *rapid.T) {
	tr.logStart = min(tr.logStart+rapid.Int64Range(0, 6).Draw(t, "deleted"), int64(len(tr.cells)))
}

// acquire does as the leader does, with a read of at most that many batches.
func (tr *trial) acquire(t *rapid.T, ask delivery.Ask, batches int) []delivery.Range {
	tr.leader.Trim(tr.logStart)
	from, ok := tr.leader.Next(tr.rules)
	if !ok {
		return nil
	}
	read := slices.DeleteFunc(slices.Clone(tr.batches), func(b delivery.Batch) bool { return b.Last < from })
	acquired := tr.leader.Acquire(ask, from, read[:min(batches, len(read))], tr.rules, tr.now)
	next, taken := int64(0), int64(0)
	for _, r := range acquired {
		if r.First < next || r.Last < r.First {
			t.Fatalf("the ranges %v do not ascend", acquired)
		}
		for ; next <= r.Last; next++ {
			c := &tr.cells[next]
			free := c.state == delivery.Available && tr.hasRecord(next)
			switch {
			case next < r.First && free:
				t.Fatalf("offset %d was passed over for %v", next, acquired)
			case next < r.First:
			case !free || r.Count != c.count+1:
				t.Fatalf("offset %d was handed out as delivery %d, though it is %+v, with a record: %t", next, r.Count, *c, tr.hasRecord(next))
			default:
				*c = cell{delivery.Acquired, r.Count, ask.Member, tr.now.Add(tr.rules.LockDuration)}
			}
		}
		taken += r.Len()
	}
	for _, r := range acquired {
		if r.Count == tr.rules.DeliveryLimit && r.Count > 2 && taken > 1 {
			t.Fatalf("a last delivery is not alone in %v", acquired)
		}
	}
	if ask.Exact && taken > ask.MaxRecords {
		t.Fatalf("%v is more than %d records", acquired, ask.MaxRecords)
	}
	return acquired
}

var member = rapid.SampledFrom([]string{"a", "b", "c"})

func (tr *trial) fetch(t *rapid.T) {
	ask := delivery.Ask{
		Member: member.Draw(t, "member"), MaxRecords: rapid.Int64Range(1, 20).Draw(t, "max"), Exact: rapid.Bool().Draw(t, "exact"), BatchSize: rapid.Int64Range(0, 5).Draw(t, "size"),
	}
	acquired := tr.acquire(t, ask, rapid.IntRange(1, 6).Draw(t, "batches"))
	if rapid.IntRange(0, 9).Draw(t, "unsent") > 0 {
		return
	}
	tr.leader.TakeBack(ask.Member, acquired)
	for _, r := range acquired {
		for offset := r.First; offset <= r.Last; offset++ {
			tr.cells[offset] = cell{count: r.Count - 1}
		}
	}
}

// pending is what the model has yet to store, by offset.
type pending map[int64]cell

func (tr *trial) settle(changed pending, offset int64, kind int8) {
	c := tr.cells[offset]
	next := cell{state: delivery.Archived, count: c.count}
	switch {
	case kind == delivery.Renew:
		tr.cells[offset].until = tr.now.Add(tr.rules.LockDuration)
		return
	case kind == delivery.Accept:
		next.state = delivery.Acknowledged
	case kind == delivery.Release && c.count < tr.rules.DeliveryLimit:
		next.state = delivery.Available
	case kind != delivery.Gap && tr.rules.DeadLetters:
		next.state = delivery.Archiving
	}
	tr.cells[offset], changed[offset] = next, next
}

func (tr *trial) acknowledge(t *rapid.T, changed pending) {
	var held []int
	for offset, c := range tr.cells {
		if c.state == delivery.Acquired {
			held = append(held, offset)
		}
	}
	if len(held) == 0 {
		return
	}
	first := rapid.SampledFrom(held).Draw(t, "first")
	who := tr.cells[first].holder
	if rapid.IntRange(0, 9).Draw(t, "stranger") == 0 {
		who = member.Draw(t, "member")
	}
	kinds := rapid.SliceOfN(rapid.Int8Range(delivery.Gap, delivery.Renew), 1, 5).Draw(t, "types")
	ack := delivery.Acknowledgement{First: int64(first), Last: int64(first + len(kinds) - 1), Types: kinds}
	if rapid.Bool().Draw(t, "alike") {
		ack.Types = kinds[:1]
	}
	holdsAll := int(ack.Last) < len(tr.cells) &&
		!slices.ContainsFunc(tr.cells[first:ack.Last+1], func(c cell) bool { return c.state != delivery.Acquired || c.holder != who })
	err := tr.leader.Acknowledge(who, []delivery.Acknowledgement{ack}, tr.rules, tr.now)
	if holdsAll != (err == nil) || err != nil && !errors.Is(err, kerr.InvalidRecordState) && !errors.Is(err, kerr.InvalidRequest) {
		t.Fatalf("%s, who holds all of %+v: %t, got %v", who, ack, holdsAll, err)
	}
	for i := 0; holdsAll && i < len(kinds); i++ {
		tr.settle(changed, ack.First+int64(i), ack.Types[i%len(ack.Types)])
	}
}

func (tr *trial) releaseWhere(changed pending, matches func(cell) bool) {
	for offset, c := range tr.cells {
		if c.state == delivery.Acquired && matches(c) {
			tr.settle(changed, int64(offset), delivery.Release)
		}
	}
}

func (tr *trial) sendLetters(t *rapid.T, changed pending) {
	letters := tr.leader.Letters()
	for offset, c := range tr.cells {
		at := int64(offset)
		listed := slices.ContainsFunc(letters, func(l delivery.Letter) bool { return l.First <= at && at <= l.Last && l.Count == c.count })
		if listed != (c.state == delivery.Archiving) {
			t.Fatalf("offset %d is %+v, and the letters are %v", offset, c, letters)
		} else if listed {
			tr.settle(changed, at, delivery.Gap)
		}
	}
	tr.leader.Archive(letters)
}

func (tr *trial) write(change delivery.Stored) {
	tr.apply(tr.Write(tr.key, Partition{Stored: change, LeaderEpoch: tr.leaderEpoch}, tr.now))
}

func (tr *trial) store(changed pending) {
	tr.written = append(tr.written, tr.leader.TakeChanges())
	tr.write(tr.written[len(tr.written)-1])
	for offset, c := range changed {
		tr.stored[offset] = c
	}
	clear(changed)
}

func (tr *trial) failOver(*rapid.T) {
	tr.reload()
	tr.leaderEpoch++
	tr.leader, tr.cells = delivery.Load(tr.read(tr.leaderEpoch).Stored, tr.rules), slices.Clone(tr.stored)
}

// check holds the start and the first lock's end to the model.
func (tr *trial) check(t *rapid.T) {
	var expiry time.Time
	for offset, c := range tr.cells {
		if unfinished := !c.state.IsFinished() && (c.state != delivery.Available || tr.hasRecord(int64(offset))); unfinished && int64(offset) < tr.leader.Start() {
			t.Fatalf("the start is %d, and offset %d is %+v", tr.leader.Start(), offset, c)
		}
		if c.state == delivery.Acquired && (expiry.IsZero() || c.until.Before(expiry)) {
			expiry = c.until
		}
	}
	if got := tr.leader.NextExpiry(); !got.Equal(expiry) {
		t.Fatalf("the first lock ends at %v, want %v", got, expiry)
	}
}

// drain shows that nothing is stuck: a consumer that accepts all takes the stored start to the log's end.
func (tr *trial) drain(t *rapid.T, changed pending) {
	tr.now = tr.now.Add(tr.rules.LockDuration)
	tr.leader.Expire(tr.rules, tr.now)
	tr.releaseWhere(changed, func(cell) bool { return true })
	tr.sendLetters(t, changed)
	for range len(tr.cells) + 1 {
		for _, r := range tr.acquire(t, delivery.Ask{Member: "a", MaxRecords: 5}, 3) {
			tr.must(tr.leader.Acknowledge("a", []delivery.Acknowledgement{{First: r.First, Last: r.Last, Types: []int8{delivery.Accept}}}, tr.rules, tr.now))
			for offset := r.First; offset <= r.Last; offset++ {
				tr.settle(changed, offset, delivery.Accept)
			}
		}
	}
	tr.check(t)
	tr.store(changed)
	tr.reload()
	if stored := tr.Summary(tr.key); stored.Start != int64(len(tr.cells)) || len(stored.Ranges) > 0 {
		t.Fatalf("the log ends at %d, and what is stored is %+v", len(tr.cells), stored)
	}
}

func TestDeliveryAgreesWithAModelOfEachOffset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tr, changed := newTrial(t), pending{}
		acknowledge := func(t *rapid.T) { tr.acknowledge(t, changed) }
		actions := map[string]func(*rapid.T){
			"": tr.check, "produce": tr.produce, "produce more": tr.produce, "compact": tr.compact, "retain": tr.retain,
			"fetch": tr.fetch, "fetch more": tr.fetch, "acknowledge": acknowledge, "acknowledge more": acknowledge,
			"letters": func(t *rapid.T) { tr.sendLetters(t, changed) },
			"store":   func(*rapid.T) { tr.store(changed) },
			"sweep":   func(*rapid.T) { tr.apply(tr.Tick(tr.now), nil) },
			"late write": func(t *rapid.T) {
				if len(tr.written) > 0 {
					tr.write(rapid.SampledFrom(tr.written).Draw(t, "write"))
				}
			},
			"fail over": func(t *rapid.T) {
				clear(changed)
				tr.failOver(t)
			},
			"close": func(t *rapid.T) {
				who := member.Draw(t, "member")
				tr.leader.ReleaseAll(who, tr.rules)
				tr.releaseWhere(changed, func(c cell) bool { return c.holder == who })
			},
			"wait": func(t *rapid.T) {
				tr.now = tr.now.Add(time.Duration(rapid.IntRange(1, 30).Draw(t, "seconds")) * time.Second)
				tr.leader.Expire(tr.rules, tr.now)
				tr.releaseWhere(changed, func(c cell) bool { return !c.until.After(tr.now) })
			},
		}
		for range 5 { // one run is too short for records to reach the delivery limit
			t.Repeat(actions)
		}
		tr.drain(t, changed)
	})
}
