package simulation

import (
	"slices"
	"strings"
	"testing"

	"sazava/controller/transition"
)

// scripted is the rule that a script's own expectations fall under.
const scripted rule = "the script"

// usual has broker 1 as the controller. It leads data0, 2 leads data1, and 3 the internal partitions.
func usual() shape { return shape{brokers: 3, minISR: 2} }

// play runs a script under every check and several timings, and then expects the cluster to come to rest.
func play(t *testing.T, s shape, script func(*world)) {
	t.Helper()
	for seed := range uint64(5) {
		var trace strings.Builder
		w := newWorld(seed, &trace, new(coverage))
		err := w.attempt(func() {
			w.boot(s)
			w.expect(w.write(data0, true) == nil && w.write(data1, true) == nil, "the first writes to succeed")
			script(w)
			w.release()
			w.settle()
			w.expect(w.write(data0, true) == nil && w.write(data1, true) == nil, "the last writes to succeed")
		})
		if err != nil {
			t.Fatalf("%s\n%v", &trace, err)
		}
	}
}

func (w *world) expect(holds bool, what string) {
	if !holds {
		w.fail(scripted, "expected %s", what)
	}
}

// wait returns what a call ends with.
func wait[T any](w *world, start func(done func(T, error))) (result T, err error) {
	ended := false
	start(func(answer T, failure error) { result, err, ended = answer, failure, true })
	w.await("a reply", func() bool { return ended })
	return result, err
}

// write sends one record to the stored leader.
func (w *world) write(part int, acksAll bool) error {
	_, err := wait(w, func(done func(struct{}, error)) {
		to := request{kind: "produce", to: w.state(part).Leader}
		w.produce(to, part, w.newBatch(nil, 1), acksAll, func(err error) { done(struct{}{}, err) })
	})
	return err
}

func (w *world) committedEnd(part int) int64 { return w.oracle.parts[part].committed.end() }

func (w *world) inSync(part int, id int32) bool { return slices.Contains(w.state(part).ISR, id) }

// awaitState returns once the stored state is as wanted, and its leader acts on it.
func (w *world) awaitState(what string, part int, wanted func() bool) {
	w.await(what, func() bool {
		state := w.state(part)
		return wanted() && state.Leader > 0 && w.nodes[state.Leader].actsOnStored(part)
	})
}

// prefer hands the lead to the first of replicas.
func (w *world) prefer(part int, replicas ...int32) {
	w.operate(w.nodes[1], part, transition.Reassign{Target: replicas})
	w.operate(w.nodes[1], part, transition.ElectPreferred{})
	w.awaitState("the preferred leader", part, func() bool { return w.state(part).Leader == replicas[0] })
}

// outrun blocks a follower's fetches from its leader until it is out of the ISR.
func (w *world) outrun(part int, follower int32) {
	w.net.cuts[follower][w.state(part).Leader] = 1
	w.net.cuts[w.state(part).Leader][follower] = 1 // or a fetch that is parked brings one more record
	w.run(10 * ms)
	w.expect(w.write(part, false) == nil, "acks=1 to succeed")
	w.awaitState("the ISR to shrink", part, func() bool { return !w.inSync(part, follower) })
}

func (w *world) mendLinks() { w.net.cuts = [addressCount][addressCount]int{} }

func (w *world) awaitHeld() { w.await("a message to hold", func() bool { return len(w.net.held) > 0 }) }
