package group

import (
	"errors"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/settings"
)

func TestOnlyNewcomersAreRefusedAtTheLimits(t *testing.T) {
	s := &settings.Coordinator{GroupMaxSize: 1 << 30, GroupConsumerMaxSize: 1 << 30}
	m := New(Options{Settings: func() *settings.Coordinator { return s }})
	for i := range groupsMax {
		m.groups[strconv.Itoa(i)] = &group{}
	}
	classic, consumer := newClassicGroup("0", m.now), newConsumerGroup("1")
	m.groups["0"].classic, m.groups["1"].consumer = classic, consumer
	for i := range membersMax {
		classic.invited[strconv.Itoa(i)], consumer.members[strconv.Itoa(i)] = true, &consumerMember{}
	}
	commit := func(id string) error {
		c := &Commit{Group: id}
		c.Epoch = -1
		return m.Commit(c, nil)
	}
	join := func(id string) error {
		return m.Join(Client{}, &kmsg.JoinGroupRequest{Group: id, ProtocolType: "p", Protocols: make([]kmsg.JoinGroupRequestProtocol, 1)}, nil)
	}
	_, newMember := m.findJoiner(consumer, "new", nil)
	_, oldMember := m.findJoiner(consumer, "7", nil)
	for i, c := range []struct{ got, want error }{
		{commit("7"), nil}, {commit("new"), kerr.PolicyViolation}, {join("new"), kerr.PolicyViolation},
		{join("0"), kerr.GroupMaxSizeReached}, {newMember, kerr.GroupMaxSizeReached}, {oldMember, nil},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}
