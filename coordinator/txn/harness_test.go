package txn

import (
	"slices"
	"time"

	"sazava/coordinator/shard"
)

type failer interface {
	Fatalf(format string, args ...any)
}

// A world is a log, and the coordinator that leads it at present.
type world struct {
	t       failer
	now     time.Time
	log     []shard.Record
	machine *Machine
	epoch   int32
	// outbox holds what the present coordinator wants written.
	outbox []Ending
	nextID int64
	// committed is the length of the log that no failover can lose, and waiting
	// holds the callbacks of what lies beyond it.
	committed int
	waiting   []func(error)
}

func newWorld(t failer) *world {
	w := &world{t: t, now: time.UnixMilli(1_000_000), nextID: 100}
	w.failOver()
	return w
}

func (w *world) Send(ending Ending) { w.outbox = append(w.outbox, ending) }
func (w *world) Close()             { w.outbox = nil }

// failOver starts a successor on the log as the cleaner would leave it.
func (w *world) failOver() {
	if w.machine != nil {
		w.machine.Unloaded()
	}
	w.epoch++
	w.committed, w.waiting = len(w.log), nil
	w.machine = New(Config{CoordinatorEpoch: w.epoch, IDExpiration: time.Hour, BatchBytesMax: func() int { return 400 }, Outbox: w})
	latest := make(map[string]int)
	for offset, r := range w.log {
		latest[string(r.Key)] = offset
	}
	for offset, r := range w.log {
		if latest[string(r.Key)] == offset {
			w.replay(offset)
		}
	}
	w.machine.Loaded(w.now)
}

func (w *world) replay(offset int) {
	if err := w.machine.Replay(w.log[offset], shard.Position{Offset: int64(offset), ProducerID: shard.NoProducer}); err != nil {
		w.t.Fatalf("replay at %d: %v", offset, err)
	}
}

func (w *world) append(d shard.Decision) {
	for _, r := range d.Records {
		w.log = append(w.log, r)
		w.replay(len(w.log) - 1)
	}
	w.waiting = append(w.waiting, d.OnCommit...)
}

func (w *world) commit() {
	for _, callback := range w.waiting {
		callback(nil)
	}
	w.committed, w.waiting = len(w.log), nil
}

func (w *world) advance(d time.Duration) {
	w.now = w.now.Add(d)
	for next := w.machine.NextDeadline(); !next.IsZero() && !next.After(w.now); next = w.machine.NextDeadline() {
		w.append(w.machine.Tick(w.now))
	}
}

func (w *world) complete(ending Ending) {
	w.append(w.machine.Complete(ending, w.now))
	w.outbox = slices.DeleteFunc(w.outbox, func(e Ending) bool { return e.prepareOffset == ending.prepareOffset })
}

func (w *world) init(req Init) (Producer, error) {
	return w.withID(func(id int64) (Producer, shard.Decision, error) { return w.machine.Init(req, id, w.now) })
}

func (w *world) end(req End) (Producer, error) {
	return w.withID(func(id int64) (Producer, shard.Decision, error) { return w.machine.End(req, id, w.now) })
}

func (w *world) add(claim Claim) error {
	d, err := w.machine.Add(claim, w.now)
	w.append(d)
	return err
}

func (w *world) withID(decide func(int64) (Producer, shard.Decision, error)) (Producer, error) {
	p, d, err := decide(NoID)
	if err == ErrNeedsID { //nolint:errorlint // it is never wrapped
		p, d, err = decide(w.nextID)
		w.nextID++
	}
	w.append(d)
	return p, err
}

// setEpoch stands in for the thousands of transactions that lead up to an epoch.
func (w *world) setEpoch(id string, epoch int16) {
	t := w.machine.entries[id].transaction
	t.producer.Epoch = epoch
	w.append(write(t))
}
