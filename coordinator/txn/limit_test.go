package txn

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/shard"
)

func TestOnlyANewIDIsRefusedAtTheLimit(t *testing.T) {
	budget := shard.NewBudget(0)
	m, idle := New(Config{Budget: budget}), &entry{}
	for i := range idsMax {
		m.entries[strconv.Itoa(i)] = idle
	}
	for id, want := range map[string]error{"7": nil, "new": errTooManyIDs} {
		if _, _, err := m.Init(Init{TransactionalID: id, Current: NoProducer()}, 1, time.Unix(1, 0)); !errors.Is(err, want) {
			t.Errorf("id %s: got %v, want %v", id, err, want)
		}
	}
	if budget.CountRefusals.Observe(time.Unix(1, 0)) == "" {
		t.Error("the refusal is not reported")
	}
}

func TestIDsAndPartitionsStopAtTheirShares(t *testing.T) {
	w, budget := newWorld(t), shard.NewBudget(2000)
	w.machine.account.Budget = budget
	producer, err := w.init(Init{TransactionalID: "a", Timeout: time.Minute, Current: NoProducer()})
	if err != nil {
		t.Fatal(err)
	}
	claim := Claim{TransactionalID: "a", Producer: producer, Partitions: AppendPartitions(nil, "t", []int32{0, 1, 2, 3, 4, 5, 6})}
	_, newID := w.init(Init{TransactionalID: "b", Timeout: time.Minute, Current: NoProducer()})
	if wide := w.add(claim); !errors.Is(newID, kerr.PolicyViolation) || !errors.Is(wide, kerr.PolicyViolation) {
		t.Errorf("a new id: %v; many partitions: %v", newID, wide)
	}
	claim.Partitions = claim.Partitions[:2]
	if err := w.add(claim); err != nil || budget.Used().Live == 0 {
		t.Errorf("few partitions: %v, with %+v used", err, budget.Used())
	}
	if w.append(shard.Decision{Records: []shard.Record{tombstone("a")}}); budget.Used() != (shard.Usage{}) {
		t.Errorf("%+v is used by no id", budget.Used())
	}
}
