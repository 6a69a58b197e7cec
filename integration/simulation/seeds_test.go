package simulation

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"testing"
	"time"
)

var (
	seedCount   = flag.Uint64("seeds", coveringSeeds, "how many seeds to run")
	firstSeed   = flag.Uint64("first", 1, "the first of those seeds")
	failuresMax = flag.Int("failures", 10, "stop once this many seeds have failed")
	replay      = flag.Uint64("seed", 0, "run only this seed, and print its trace")
)

// coveringSeeds are enough to reach every path.
const coveringSeeds = 200

// attempt returns the violation or other panic that ends a script.
func (w *world) attempt(script func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case violation:
			err = cause
		default:
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	script()
	return nil
}

// settle fails unless the cluster comes to rest, whole.
func (w *world) settle() {
	w.await("transactions to end", w.transactionsEnded)
	w.await("the offsets of deleted topics to go", w.orphansRemoved)
	w.await("the replicas to converge", w.converged)
	w.readBothTiers()
}

func simulate(seed uint64, trace io.Writer, reached *coverage) error {
	w := newWorld(seed, trace, reached)
	return w.attempt(func() {
		flush := w.chance(0.5)
		s := shape{brokers: 3 + w.rand.Int32N(2), minISR: []int{1, 2, 2, 2, 2, 3}[w.rand.IntN(6)], flush: flush, journal: flush && w.chance(0.75)}
		s.tiered = s.journal && seed%2 == 0
		w.boot(s)
		w.startClients(150*ms + w.upTo(300*ms))
		if w.chance(0.4) {
			w.startMembers()
		}
		if w.chance(0.35) {
			w.startScratch()
		}
		w.run(200 * ms)
		w.startFaults()
		w.run(4 * time.Second)
		// With a min ISR of 3, no write does without any of its replicas.
		if w.chance(0.2) && w.minISR < 3 {
			w.finishBesideFullDisk(w.anyNode())
		} else {
			w.heal()
			w.finishClients()
		}
		w.settle()
	})
}

func TestSeeds(t *testing.T) {
	var reached coverage
	if *replay != 0 {
		if err := simulate(*replay, os.Stdout, &reached); err != nil {
			t.Fatal(err)
		}
		return
	}
	// A run's live heap is tiny, so at the default pace the collector would hardly rest.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	failures := 0
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		if err := simulate(seed, nil, &reached); err != nil {
			t.Errorf("seed %d: %v\nreplay it with: make simulate SEED=%[1]d", seed, err)
			if failures++; failures == *failuresMax {
				t.FailNow()
			}
		}
	}
	t.Logf("%d seeds from %d, of which %d failed, reached:%v", *seedCount, *firstSeed, failures, &reached)
	for p, count := range reached {
		if count == 0 && *seedCount >= coveringSeeds {
			t.Errorf("no seed reached %v", path(p))
		}
	}
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	var previous []byte
	for seed := uint64(1); seed <= 4; seed++ {
		var traces [2]bytes.Buffer
		var reached [3]coverage
		for i, trace := range []io.Writer{&traces[0], &traces[1], nil} {
			if err := simulate(seed, trace, &reached[i]); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		switch trace := traces[0].Bytes(); {
		case !bytes.Equal(trace, traces[1].Bytes()):
			t.Errorf("seed %d gave two traces", seed)
		case reached[0] != reached[2]:
			t.Errorf("seed %d runs differently when it is traced", seed)
		case bytes.Equal(trace, previous):
			t.Errorf("seed %d repeats the seed before it", seed)
		}
		previous = traces[0].Bytes()
	}
}
