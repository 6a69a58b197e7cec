package txn

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"sazava/internal/txntypes"
)

func TestOnlyANewIDIsRefusedAtTheLimit(t *testing.T) {
	m, idle := New(Config{}), &entry{}
	for i := range idsMax {
		m.entries[strconv.Itoa(i)] = idle
	}
	for id, want := range map[string]error{"7": nil, "new": errTooManyIDs} {
		if _, _, err := m.Init(txntypes.Init{TransactionalID: id, Current: txntypes.NoProducer()}, 1, time.Unix(1, 0)); !errors.Is(err, want) {
			t.Errorf("id %s: got %v, want %v", id, err, want)
		}
	}
}
