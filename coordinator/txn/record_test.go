package txn

import (
	"testing"
	"time"

	"sazava/coordinator/shard"
)

func TestLoadingPassesOverUnknownKinds(t *testing.T) {
	w := newWorld(t)
	w.log = []shard.Record{{Key: []byte("\x00\x01\x00\x01b"), Value: []byte("later")}, {Key: []byte("\x00\x63")}}
	if _, err := w.init(Init{TransactionalID: "a", Timeout: time.Minute, Current: NoProducer()}); err != nil {
		t.Fatal(err)
	}
	if w.failOver(); len(w.machine.entries) != 1 || w.machine.entries["a"] == nil {
		t.Errorf("loaded %v", w.machine.entries)
	}
}
