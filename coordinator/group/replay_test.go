package group

import (
	"testing"

	"sazava/coordinator/shard"
)

func TestLoadingPassesOverUnknownKinds(t *testing.T) {
	w := newWorld(t)
	for _, key := range []string{"\x00\x10\x00\x01g\x00\x01x", "\x00\x63", "\x7f\xff\xff"} {
		w.append(logEntry{Record: shard.Record{Key: []byte(key), Value: []byte("later")}})
		w.append(logEntry{Record: shard.Record{Key: []byte(key)}})
	}
	w.must(w.commitTo("g", 1, nil))
	if m := w.replay(w.log); len(m.groups) != 1 || len(m.groups["g"].offsets) != 1 {
		t.Errorf("loaded %v", m.groups)
	}
	for _, damaged := range []string{"\x00", "\x00\x01\x00"} {
		if w.machine.Replay(shard.Record{Key: []byte(damaged)}, shard.Position{}) == nil {
			t.Errorf("key %q was passed over", damaged)
		}
	}
}
