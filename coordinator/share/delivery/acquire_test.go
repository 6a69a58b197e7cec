package delivery

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func batchesOf(size, count int64) (batches []Batch) {
	for i := range count {
		batches = append(batches, Batch{First: i * size, Last: (i+1)*size - 1})
	}
	return batches
}

func acquire(p *Partition, ask Ask, batches []Batch, rules Rules) string {
	var text []string
	if from, ok := p.Next(rules); ok {
		for _, r := range p.Acquire(ask, from, batches, rules, time.Unix(1, 0)) {
			text = append(text, fmt.Sprintf("%d-%dx%d", r.First, r.Last, r.Count))
		}
	}
	return strings.Join(text, " ")
}

func TestHowMuchIsAcquired(t *testing.T) {
	for name, c := range map[string]struct {
		ask          Ask
		size, window int64
		want         [2]string
	}{
		"rounded up to a batch":     {Ask{MaxRecords: 15}, 10, 100, [2]string{"0-19x1", "20-39x1"}},
		"cut between batches":       {Ask{MaxRecords: 40, BatchSize: 15}, 10, 50, [2]string{"0-19x1 20-39x1", "40-49x1"}},
		"exact":                     {Ask{MaxRecords: 3, Exact: true}, 10, 100, [2]string{"0-2x1", "3-5x1"}},
		"to the window's batch":     {Ask{MaxRecords: 500}, 10, 25, [2]string{"0-29x1", ""}},
		"to the window exactly":     {Ask{MaxRecords: 500, Exact: true}, 10, 25, [2]string{"0-24x1", ""}},
		"part of an enormous batch": {Ask{MaxRecords: 1}, 100_000, 2000, [2]string{"0-19999x1", ""}},
	} {
		rules := Rules{DeliveryLimit: 5, Window: c.window}
		p, batches := Load(Stored{}, rules), batchesOf(c.size, 10)
		if got := [2]string{acquire(p, c.ask, batches, rules), acquire(p, c.ask, batches, rules)}; got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOffsetsThatWereCompactedAwayTakeNoneOfTheWindow(t *testing.T) {
	rules := Rules{DeliveryLimit: 5, Window: 100}
	if got := acquire(Load(Stored{}, rules), Ask{MaxRecords: 9}, []Batch{{First: 5, Last: 5}, {First: 9000, Last: 9000}}, rules); got != "5-5x1 9000-9000x1" {
		t.Errorf("got %q", got)
	}
}

func TestOneBadRecordDoesNotTakeItsBatchDown(t *testing.T) {
	rules, now := Rules{DeliveryLimit: 5, Window: 100}, time.Unix(1, 0)
	p := Load(Stored{}, rules)
	for from, _ := p.Next(rules); from < 16; from, _ = p.Next(rules) {
		for _, r := range p.Acquire(Ask{Member: "a", MaxRecords: 500}, from, batchesOf(16, 1), rules, now) {
			if r.First <= 11 && 11 <= r.Last {
				p.ReleaseAll("a", rules) // the consumer crashes
			} else if err := p.Acknowledge("a", []Acknowledgement{{r.First, r.Last, []int8{Accept}}}, rules, now); err != nil {
				t.Fatal(err)
			}
		}
	}
	if tally := p.TakeTally(); tally.Accepted != 15 || tally.Exhausted != 1 || p.Start() != 16 {
		t.Errorf("got %+v, and a start of %d", tally, p.Start())
	}
}

// News wakes the parked fetches. If their looks made news too, they would spin until the write had begun.
func TestAChangeIsNewsOnlyOnce(t *testing.T) {
	rules, batches := Rules{DeliveryLimit: 5, Window: 10}, batchesOf(10, 2)
	p := Load(Stored{}, rules)
	acquire(p, Ask{MaxRecords: 10}, batches, rules)
	if err := p.Acknowledge("", []Acknowledgement{{5, 9, []int8{Accept}}}, rules, time.Unix(1, 0)); err != nil || !p.TakeNews() {
		t.Fatalf("an accept is no news: %v", err)
	}
	if got := acquire(p, Ask{MaxRecords: 10}, batches, rules); got != "" || p.TakeNews() || len(p.TakeChanges().Ranges) != 1 {
		t.Errorf("a look at a full window got %q, or made news, or lost the change", got)
	}
}
