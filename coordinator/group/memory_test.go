package group

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/shard"
	"sazava/internal/metadata"
)

// checkAccount holds the running sums to a count from scratch.
func (w *world) checkAccount() {
	var want shard.Usage
	for _, g := range w.machine.groups {
		fresh := group{id: g.id}
		for tp, offset := range g.offsets {
			fresh.offsetBytes += offset.size(tp.Topic)
		}
		for _, table := range g.pending {
			for tp, offset := range table {
				fresh.offsetBytes += offset.size(tp.Topic)
			}
		}
		if c := g.classic; c != nil {
			fresh.classic = &classicGroup{protocolType: c.protocolType}
			for _, member := range c.members {
				want.Live += member.size()
			}
			for id := range c.invited {
				want.Live += invitationSize(id)
			}
		}
		if c := g.consumer; c != nil {
			fresh.consumer = &consumerGroup{}
			for id := range c.members {
				want.Live += c.memberSize(id)
			}
		}
		want.Stored += fresh.usage().Stored
	}
	if got := w.machine.options.Budget.Used(); got != want {
		w.t.Fatalf("the budget counts %+v, and the groups hold %+v", got, want)
	}
}

// limit moves the groups to a broker with that much heap.
func (w *world) limit(heapBytes int64) {
	w.heapBytes = heapBytes
	w.machine = w.replay(w.log)
	w.machine.Loaded(w.now)
}

func (w *world) commitTo(group string, partitions int32, transaction *shard.Transaction) error {
	commit := &Commit{Group: group, Identity: Identity{Epoch: -1}}
	for p := range partitions {
		commit.Offsets = append(commit.Offsets, Offset{TopicPartition: metadata.TopicPartition{Topic: "orders", Partition: p}})
	}
	return w.decide(func(m *Machine) error { return m.Commit(commit, transaction) })
}

// untilRefused returns how many calls were taken.
func untilRefused(t *testing.T, call func(id string) error) int {
	t.Helper()
	for i := range 1000 {
		if err := call(strconv.Itoa(i)); errors.Is(err, kerr.PolicyViolation) && i > 0 {
			return i
		} else if err != nil {
			t.Fatal(err)
		}
	}
	t.Fatal("nothing was refused")
	return 0
}

func TestOffsetsStopAtTheirShareAndStillLoad(t *testing.T) {
	w := newWorld(t)
	w.limit(1 << 20)
	groups := untilRefused(t, func(id string) error { return w.commitTo(id, 100, nil) })
	w.limit(1 << 10)
	if len(w.machine.groups) != groups {
		t.Fatalf("%d of %d groups were loaded", len(w.machine.groups), groups)
	}
	w.must(w.commitTo("0", 100, nil))
	w.must(w.commitTo("0", 100, &shard.Transaction{ProducerID: 7}))
	w.append(logEntry{at: shard.Position{ProducerID: 7}, commit: true})
	if err := w.commitTo("0", 101, nil); !errors.Is(err, kerr.PolicyViolation) || w.machine.options.Budget.Refusals.Observe(w.now) == "" {
		t.Errorf("one more offset: %v", err)
	}
	w.limit(1 << 20)
	w.must(w.decide(func(m *Machine) error { return m.Delete("1") }))
	w.must(w.commitTo("new", 100, nil))
	w.checkAccount()
	if w.machine.Unloaded(); w.machine.options.Budget.Used() != (shard.Usage{}) {
		t.Error("an unloaded machine keeps its share")
	}
}

func TestMembersStopAtTheirShare(t *testing.T) {
	for name, join := range map[string]func(m *Machine, id string) error{
		"classic": func(m *Machine, _ string) error {
			return m.Join(Client{}, &kmsg.JoinGroupRequest{
				Group: "g", SessionTimeoutMillis: 10_000, ProtocolType: "p", Protocols: []protocol{{Name: "p", Metadata: make([]byte, 10_000)}},
			}, func(*kmsg.JoinGroupResponse) {})
		},
		"consumer": func(m *Machine, id string) error {
			_, err := m.ConsumerHeartbeat(Client{}, &heartbeatRequest{
				Version: 1, Group: "g", MemberID: id, SubscribedTopicNames: []string{"t"}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
			})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.limit(1 << 20)
			untilRefused(t, func(id string) error { return w.decide(func(m *Machine) error { return join(m, id) }) })
			w.checkAccount()
			w.must(w.commitTo("other", 1, nil))
		})
	}
}

func TestTheCountIsNearWhatOffsetsTake(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, partitions := range []int32{1, 100} {
		w := newWorld(t)
		before := heap()
		for i := range 10_000 / partitions {
			w.must(w.commitTo(fmt.Sprint("console-consumer-", i), partitions, nil))
		}
		w.log = nil
		taken := heap() - before
		if counted := w.machine.options.Budget.Used().Stored; math.Abs(float64(counted)/float64(taken)-1) > 0.3 {
			t.Errorf("groups of %d offsets take %d bytes, and count as %d", partitions, taken, counted)
		}
	}
}
