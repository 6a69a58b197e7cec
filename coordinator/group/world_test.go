package group

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/shard"
	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
	"sazava/internal/settings"
)

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A world drives a Machine as the runtime does, with a log in memory and a clock of its own.
type world struct {
	t         failer
	machine   *Machine
	now       time.Time
	image     *metadata.Image
	overrides map[string]string
	settings  *settings.Server
	log       []logEntry
	ids       int
	// refusals is how many of the next writes the log refuses.
	refusals  int
	heapBytes int64
}

// A logEntry is a marker if it has no key.
type logEntry struct {
	shard.Record
	at     shard.Position
	commit bool
}

func newWorld(t failer) *world {
	w := &world{t: t, now: time.UnixMilli(1_700_000_000_000), image: metadatatest.Cluster(1), overrides: map[string]string{}, heapBytes: 1 << 40}
	w.set(map[string]string{"group.initial.rebalance.delay.ms": "0", "group.consumer.assignment.interval.ms": "0"})
	w.machine = w.replay(nil)
	w.machine.Loaded(w.now)
	return w
}

func (w *world) must(err error) {
	if err != nil {
		w.t.Helper()
		w.t.Fatalf("%v", err)
	}
}

func (w *world) set(overrides map[string]string) {
	maps.Copy(w.overrides, overrides)
	var err error
	w.settings, _, err = settings.FromMap(w.overrides)
	w.must(err)
}

func (w *world) replay(log []logEntry) *Machine {
	m := New(Options{
		Settings: func() *settings.Coordinator { return &w.settings.Coordinator },
		Image:    func() *metadata.Image { return w.image },
		Budget:   shard.NewBudget(w.heapBytes),
		UniqueID: func() string { w.ids++; return strconv.Itoa(w.ids) },
	})
	for _, entry := range log {
		w.replayEntry(m, entry)
	}
	return m
}

// replayEntry wipes the bytes afterwards, as a reused read buffer would be.
func (w *world) replayEntry(m *Machine, entry logEntry) {
	if entry.Key == nil {
		m.ReplayMarker(entry.at.ProducerID, entry.commit)
		return
	}
	borrowed := shard.Record{Key: slices.Clone(entry.Key), Value: slices.Clone(entry.Value)}
	w.must(m.Replay(borrowed, entry.at))
	clear(borrowed.Key)
	clear(borrowed.Value)
}

func (w *world) append(entry logEntry) {
	entry.at.Offset = int64(len(w.log))
	w.log = append(w.log, entry)
	w.replayEntry(w.machine, entry)
}

func (w *world) decide(operation func(*Machine) error) error {
	decision, refusal := w.machine.Decide(w.now, operation)
	if err := w.apply(decision); err != nil {
		return err
	}
	return refusal
}

func (w *world) apply(d shard.Decision) (err error) {
	at := shard.Position{ProducerID: shard.NoProducer}
	if d.Transaction != nil {
		at.ProducerID = d.Transaction.ProducerID
	}
	if len(d.Records) > 0 && w.refusals > 0 {
		w.refusals--
		d.Records, err = nil, kerr.CoordinatorNotAvailable
	}
	for _, r := range d.Records {
		w.append(logEntry{Record: r, at: at})
	}
	for _, call := range d.OnCommit {
		call(err)
	}
	return err
}

func (w *world) advance(d time.Duration) {
	end := w.now.Add(d)
	for next := w.machine.NextDeadline(); !next.IsZero() && !next.After(end); next = w.machine.NextDeadline() {
		if next.After(w.now) {
			w.now = next
		}
		_ = w.apply(w.machine.Tick(w.now))
	}
	w.now = end
}

// reload moves the shard to a new coordinator, which reads the compacted log.
func (w *world) reload() {
	w.machine.Unloaded()
	w.machine = w.replay(w.compacted(len(w.log)))
	w.machine.Loaded(w.now)
	w.advance(0)
}

// compacted drops the records that one before end replaces. It leaves transactions alone.
func (w *world) compacted(end int) []logEntry {
	last := map[string]int64{}
	for _, entry := range w.log[:end] {
		if entry.at.ProducerID == shard.NoProducer {
			last[string(entry.Key)] = entry.at.Offset
		}
	}
	return slices.DeleteFunc(slices.Clone(w.log), func(entry logEntry) bool {
		return entry.at.ProducerID == shard.NoProducer && entry.at.Offset < last[string(entry.Key)]
	})
}

// setTopic creates or grows a topic, or with no partitions deletes it.
func (w *world) setTopic(name string, partitions int) {
	old := w.image.Topic(name)
	if partitions == 0 {
		w.image = metadatatest.WithoutTopic(w.image, name)
		return
	}
	w.image = metadatatest.WithTopic(w.image, name, nil, slices.Repeat([][]int32{{1}}, partitions)...)
	if old != nil {
		grown := *w.image.Topic(name)
		grown.ID = old.ID
		w.image = metadatatest.With(w.image, func(d *metadata.Draft) { d.SetTopic(name, &grown) })
	}
}

func (w *world) announceTopics(deleted bool) {
	_ = w.decide(func(m *Machine) error { m.TopicsChanged(deleted); return nil })
}

// checkReplay holds the live machine to what its log gives: whole, compacted,
// and compacted while it is being read.
func (w *world) checkReplay() {
	w.t.Helper()
	half := len(w.log) / 2
	overtaken := append(slices.Clone(w.log[:half]), slices.DeleteFunc(w.compacted(len(w.log)), func(e logEntry) bool { return e.at.Offset < int64(half) })...)
	want := w.dump(w.machine)
	for name, log := range map[string][]logEntry{"whole": w.log, "compacted": w.compacted(len(w.log)), "overtaken": overtaken} {
		if got := w.dump(w.replay(log)); got != want {
			w.t.Fatalf("the %s log gives\n%s\nand the live machine has\n%s", name, got, want)
		}
	}
}

// dump prints what must be durable. That leaves out a classic group that is
// rebalancing or has never completed a generation.
func (w *world) dump(m *Machine) string {
	var out strings.Builder
	for _, id := range sortedKeys(m.groups) {
		g := m.groups[id]
		for _, tp := range g.partitions() {
			fmt.Fprintln(&out, id, tp, g.offsets[tp], g.isPending(tp))
		}
		if live := w.machine.classicGroup(id); g.classic != nil && (live == nil || live.generation > 0 && (live.state == classicStable || live.state == classicEmpty)) {
			fmt.Fprintf(&out, "%s %q\n", id, g.classic.encode())
		}
		if c := g.consumer; c != nil {
			fmt.Fprintln(&out, id, c.epoch, c.targetEpoch, c.targets, c.instances, c.classicMembers, c.support, len(c.subscriptions), len(c.owners))
			for _, member := range c.sortedMembers() {
				fmt.Fprintf(&out, "%s %q %v\n", member.id, member.Member.Encode(), member.Progress)
				for p := range member.Since {
					if c.owners[p] != member {
						w.t.Fatalf("member %s holds partition %d, whose owner is %v", member.id, p.Index, c.owners[p])
					}
				}
			}
		}
	}
	return out.String()
}
