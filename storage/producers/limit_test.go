package producers

import (
	"errors"
	"testing"
	"time"

	"sazava/protocol/batch"
)

// fill stands in for producers from 0 on that have each written once, up to the limit.
func fill(s *State, transactional bool) {
	for id := int64(0); len(s.producers) < producersMax; id++ {
		p := s.enter(id, 0)
		if transactional {
			p.transactionStart = id
		}
		s.touch(p)
	}
}

func TestTheLongestIdleProducerMakesRoom(t *testing.T) {
	w := &world{t: t, state: new(State), now: time.UnixMilli(1e12)}
	w.play("verify 900000/0 0", "send 900000/0 0 1 txn", "send 900001/0 0 1", "send 900002/0 0 1", "send 900003/0 0 1", "restart")
	fill(w.state, false)
	w.play("send 900001/0 1 1", "send 900004/0 0 1")
	for id, want := range map[int64]bool{900000: true, 900001: true, 900002: false, 900003: true, 900004: true, 0: true} {
		if _, kept := w.state.producers[id]; kept != want || len(w.state.producers) != producersMax {
			t.Errorf("producer %d is kept: %t, among %d", id, kept, len(w.state.producers))
		}
	}
	if got := w.play("send 900002/0 1 1"); got != "6" {
		t.Errorf("the forgotten producer cannot go on: %s", got)
	}
}

func TestANewProducerIsRefusedOnlyIfAllAreInTransactions(t *testing.T) {
	var s State
	fill(&s, true)
	b := data(batch.Producer{ID: producersMax}, 1, time.Unix(1, 0))
	if _, err := s.Check(b, AppendOptions{}, 1); !errors.Is(err, ErrTooManyProducers) {
		t.Error(err)
	}
}

func TestUnusedGuardsMakeRoom(t *testing.T) {
	var s State
	for id := range int64(producersMax + 1) {
		if _, _, err := s.BeginVerification(id, 0, 0, time.UnixMilli(id)); err != nil {
			t.Fatal(err)
		}
	}
	if _, kept := s.verifications[incarnation{id: producersMax - 1}]; !kept || len(s.verifications) > producersMax {
		t.Errorf("%d guards are left, and the newest: %t", len(s.verifications), kept)
	}
}
