package group

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group/record"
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

// A damaged batch that is set aside can take a consumer group's tombstones with it.
func TestAClassicGroupWorksBesideTheRemainsOfAConsumerGroup(t *testing.T) {
	w := newWorld(t)
	w.must(w.decide(func(m *Machine) error {
		m.write(record.KindGroupEpoch, "g", "", record.GroupEpoch{Epoch: 3}.Encode())
		m.write(record.KindClassic, "g", "", newClassicGroup("g", w.now).encode())
		return nil
	}))
	w.reload()
	var answers []int16
	join := func() {
		req := &kmsg.JoinGroupRequest{
			Version: 3, Group: "g", SessionTimeoutMillis: 10_000, RebalanceTimeoutMillis: 10_000,
			ProtocolType: consumerProtocol, Protocols: []protocol{{Name: "range"}},
		}
		w.must(w.decide(func(m *Machine) error {
			return m.Join(Client{}, req, func(resp *kmsg.JoinGroupResponse) { answers = append(answers, resp.ErrorCode) })
		}))
	}

	join()
	w.advance(time.Minute)
	if members := w.machine.classicGroup("g").members; len(members) > 0 {
		t.Errorf("a silent member is still there: %v", members)
	}

	join()
	join() // waits for the first to join again
	w.machine.Unloaded()
	if len(answers) != 3 || answers[2] != kerr.NotCoordinator.Code {
		t.Errorf("the joins were answered with %v", answers)
	}
}
