package simulation

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"sazava/internal/metadata"
)

const ms = time.Millisecond

// These are shorter than a broker's defaults, so that a few seconds hold many failovers.
const (
	leaseTime     = 600 * ms
	lagMax        = 500 * ms
	fetchWait     = lagMax / 2
	commitTimeout = 400 * ms
	txnTimeout    = time.Second

	sessionTimeout    = 600 * ms
	heartbeatInterval = sessionTimeout / 4
)

// The partitions of every world, by index.
const (
	data0 = iota
	data1
	offsetsPart
	txnPart
	// prunedPart has its records deleted, and no producer that the log must remember.
	prunedPart
	// firstScratch is the first of some topics that have the same name, one after the other.
	firstScratch
	partitionCount = firstScratch + 4
)

const scratchTopic = "scratch"

func nameOf(part int) metadata.TopicPartition {
	switch part {
	case data0, data1:
		return metadata.TopicPartition{Topic: "data", Partition: int32(part)}
	case offsetsPart:
		return metadata.TopicPartition{Topic: metadata.OffsetsTopic}
	case prunedPart:
		return metadata.TopicPartition{Topic: "pruned"}
	case txnPart:
		return metadata.TopicPartition{Topic: metadata.TransactionsTopic}
	}
	return metadata.TopicPartition{Topic: scratchTopic}
}

// idOf gives the two data partitions the same topic id.
func idOf(part int) metadata.TopicID { return metadata.TopicID{byte(max(part, data1))} }

func partOf(id metadata.TopicID, index int32) int {
	if id == idOf(data0) {
		return int(index)
	}
	return int(id[0])
}

// stateIn returns nil if the image lacks the topic, or has another of its name.
func stateIn(image *metadata.Image, part int) *metadata.Partition {
	name := nameOf(part)
	if topic := image.Topic(name.Topic); topic != nil && topic.ID == idOf(part) {
		return topic.Partitions[name.Partition]
	}
	return nil
}

// A shape is what sets one cluster apart from another.
type shape struct {
	brokers int32
	minISR  int
	// flush has replicas count only synced records. With journal that is by default, and otherwise by flush.messages=1 at level 1.
	flush, journal bool
	// tiered gives the pruned partition an object store. It needs the journal's level.
	tiered bool
}

type world struct {
	shape
	rand  *rand.Rand
	clock time.Duration
	queue eventQueue
	// trace is nil unless the run is being told.
	trace   io.Writer
	reached *coverage

	net  network
	etcd etcd
	// nodes[0] is unused.
	nodes  []*node
	oracle oracle
	work   workload
	faults faults
	bucket bucket
	// scratch is the scratch topic that was created last, or 0 if there has been none.
	scratch int
	// syncing is set while the world runs on inside a call to a disk.
	syncing bool
}

func newWorld(seed uint64, trace io.Writer, reached *coverage) *world {
	return &world{rand: rand.New(rand.NewPCG(seed, 0)), trace: trace, reached: reached}
}

// boot returns once every partition is led.
func (w *world) boot(s shape) {
	w.shape = s
	w.logf("cluster %+v", s)
	w.etcd.init(w)
	w.nodes = make([]*node, s.brokers+1)
	for id := int32(1); id <= s.brokers; id++ {
		w.nodes[id] = &node{w: w, id: id}
	}
	for _, n := range w.nodes[1:] {
		n.start()
		w.await("a broker to register", func() bool { return n.process.applied != nil })
	}
	w.etcd.createTopics()
	w.await("the first leaders", w.converged)
}

func (w *world) now() time.Time { return time.Unix(1_700_000_000, int64(w.clock)) }

func (w *world) state(part int) *metadata.Partition { return stateIn(w.etcd.view.Image, part) }

// anyPart may return a partition that has just been deleted.
func (w *world) anyPart() int {
	if w.scratch != 0 && w.chance(0.3) {
		return w.scratch
	}
	return w.rand.IntN(firstScratch)
}

func (w *world) chance(p float64) bool { return p > 0 && w.rand.Float64() < p }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rand.Int64N(int64(d))) }

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%10.6f %s\n", w.clock.Seconds(), fmt.Sprintf(format, args...))
	}
}

// after runs do as one step. If owner is not nil, the step waits while that is
// paused, and is dropped once it has ended.
func (w *world) after(d time.Duration, owner *process, do func()) {
	w.queue.push(event{at: w.clock + max(d, 0), owner: owner, do: do})
}

func (w *world) step() {
	e := w.queue.pop()
	w.clock = e.at
	switch p := e.owner; {
	case p == nil:
		e.do()
	case p.ended:
		return
	case p.paused:
		p.frozen = append(p.frozen, e.do)
		return
	default:
		e.do()
		p.poll()
	}
	w.reached[steps]++
	w.check()
}

func (w *world) run(d time.Duration) {
	end := w.clock + d
	for len(w.queue.events) > 0 && w.queue.events[0].at <= end {
		w.step()
	}
	w.clock = max(w.clock, end)
}

// await fails the run unless done comes true in far more time than any timer takes.
func (w *world) await(what string, done func() bool) {
	for deadline := w.clock + 30*time.Second; !done(); w.step() {
		if w.clock > deadline || len(w.queue.events) == 0 {
			w.fail(progress, "still waiting for %s", what)
		}
	}
}

type event struct {
	at    time.Duration
	order uint64
	owner *process
	do    func()
}

func (e *event) before(other *event) bool {
	return e.at < other.at || e.at == other.at && e.order < other.order
}

// An eventQueue is a binary heap. container/heap would allocate for each event.
type eventQueue struct {
	events []event
	pushed uint64
}

func (q *eventQueue) push(e event) {
	q.pushed++
	e.order = q.pushed
	q.events = append(q.events, e)
	i := len(q.events) - 1
	for ; i > 0 && e.before(&q.events[(i-1)/2]); i = (i - 1) / 2 {
		q.events[i] = q.events[(i-1)/2]
	}
	q.events[i] = e
}

func (q *eventQueue) pop() event {
	n := len(q.events) - 1
	first, last, i := q.events[0], q.events[n], 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && q.events[child+1].before(&q.events[child]) {
			child++
		}
		if !q.events[child].before(&last) {
			break
		}
		q.events[i], i = q.events[child], child
	}
	q.events[i] = last
	q.events = q.events[:n]
	return first
}
