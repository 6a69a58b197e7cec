package broker

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// awaitRecords passes over the error with which a leader gives its copy up.
func (w *worker) awaitRecords(want string) {
	w.t.Helper()
	var got string
	eventually(w.t, "records", func() bool {
		if resp := send(w.t, w.conn, w.fetching(100, 100)); len(errorsIn(resp)) == 0 {
			got = acquiredIn(w.t, resp)
		}
		return got != ""
	})
	if got != want {
		w.t.Fatalf("%s acquired %q, want %q", w.id, got, want)
	}
}

// A member that hangs, or is cut off, leaves its group long before its connection closes.
func TestAResetReachesADrainedCopyThatASessionHasKept(t *testing.T) {
	for name, c := range map[string]struct {
		lock   string
		change kmsg.Request
		member string
	}{
		"reset and a new member":   {"60000", resetQueue(0), "bob"},
		"deleted and a new member": {"60000", &kmsg.DeleteGroupsRequest{Groups: []string{"q"}}, "bob"},
		"reset and the same one":   {"1000", resetQueue(0), "ann"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, id := startQueue(t, "share.record.lock.duration.ms=60000")
			enqueue(t, b, id, 10)
			ann := joinQueue(t, b, "ann", id)
			ann.want(10, "0-9x1")
			ann.acknowledge(nil, ack(0, 9, accept))
			ann.leave()
			resp, err := connect(t, b).Request(testContext(t), c.change)
			must(t, err)
			wantErrors(t, resp)
			configureQueue(t, b, "share.record.lock.duration.ms="+c.lock)
			next := joinQueue(t, b, c.member, id)
			if c.member == ann.id {
				next = ann
			}
			next.awaitRecords("0-9x1")
		})
	}
}

func TestADeposedLeaderUsesUpNoDelivery(t *testing.T) {
	t.Parallel()
	voter := reservedAddress(t)
	common := shareSettings("controller.quorum.voters=1@"+voter, "controller.listener.names=CONTROLLER")
	first := startBroker(t, slices.Concat(common, []string{"node.id=1", "process.roles=broker,controller", "listeners=PLAINTEXT://127.0.0.1:0,CONTROLLER://" + voter})...)
	configureQueue(t, first, "share.auto.offset.reset=earliest")
	id := createTopic(t, first, "t", 1)
	enqueue(t, first, id, 2)
	ann := joinQueue(t, first, "ann", id)
	ann.want(2, "0-1x1")

	second := startBroker(t, slices.Concat(common, []string{"node.id=2", "process.roles=broker"})...)
	insist(t, connect(t, first), &kmsg.AlterPartitionAssignmentsRequest{TimeoutMillis: 60_000, Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{
		{Topic: "t", Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: []int32{2}}}},
	}})
	eventually(t, "the move", func() bool {
		_, err := first.replicas.Partition("t", 0)
		return err != nil && first.image().Partition("t", 0).Leader == 2
	})
	must(t, ann.conn.Close())
	eventually(t, "the old copy is gone", func() bool {
		return first.coordinator.Shares.Stats().Partitions == 0
	})
	(&worker{t: t, conn: connect(t, second), id: "bob", topic: id}).awaitRecords("0-1x1")
}
