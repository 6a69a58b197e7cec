package replication

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/wake"
	"sazava/protocol/batch"
	"sazava/replication/partition"
	"sazava/storage/producers"
)

func loneNode(t testing.TB, partitions int, overrides map[string]string) *node {
	c := newCluster(t, 1, overrides)
	c.create("t", partitions, nil, 0)
	return c.nodes[0]
}

// summary shows a reply as "partition:values" in its order.
func summary(t testing.TB, resp *kmsg.FetchResponse) string {
	var parts []string
	for _, topic := range resp.Topics {
		answer := topic.Partitions[0]
		parts = append(parts, string('0'+answer.Partition)+":"+strings.Join(valuesOf(t, answer.RecordBatches), ""))
	}
	return strings.Join(parts, " ")
}

func TestFetchErrorsAreAnsweredAtOnce(t *testing.T) {
	c := newCluster(t, 2, nil)
	id := c.create("t", 1, nil, 0, 1)
	c.elect("t", 0, 1)
	produce(t, c.nodes[0].partition("t", 0), "a")
	type partition = kmsg.FetchRequestTopicPartition
	for _, test := range []struct {
		name   string
		node   int
		change func(*kmsg.FetchRequest, *partition)
		want   *kerr.Error
		leader int32
	}{
		{"past the end", 0, func(_ *kmsg.FetchRequest, p *partition) { p.FetchOffset = 2 }, kerr.OffsetOutOfRange, -1},
		{"negative offset", 0, func(_ *kmsg.FetchRequest, p *partition) { p.FetchOffset = -1 }, kerr.OffsetOutOfRange, -1},
		{"past a follower's end", 1, func(_ *kmsg.FetchRequest, p *partition) { p.FetchOffset = 2 }, kerr.NotLeaderForPartition, 0},
		{"old epoch", 0, func(_ *kmsg.FetchRequest, p *partition) { p.CurrentLeaderEpoch = 0 }, kerr.FencedLeaderEpoch, 0},
		{"new epoch", 0, func(_ *kmsg.FetchRequest, p *partition) { p.CurrentLeaderEpoch = 2 }, kerr.UnknownLeaderEpoch, -1},
		{"no such partition", 0, func(_ *kmsg.FetchRequest, p *partition) { p.Partition = -1 }, kerr.UnknownTopicOrPartition, -1},
		{"no such id", 0, func(r *kmsg.FetchRequest, _ *partition) { r.Topics[0].TopicID[5] = 1 }, kerr.UnknownTopicID, -1},
		{"too old for followers", 1, func(r *kmsg.FetchRequest, _ *partition) { r.Version, r.Topics[0].Topic = 10, "t" }, kerr.NotLeaderForPartition, -1},
	} {
		req := ask("", 0)
		req.Version, req.Topics[0].TopicID, req.MinBytes = 17, id, 1<<20
		test.change(req, &req.Topics[0].Partitions[0])
		got := c.nodes[test.node].connect().park(req)().Topics[0].Partitions[0]
		if got.ErrorCode != test.want.Code || got.CurrentLeader.LeaderID != test.leader || got.HighWatermark != -1 {
			t.Errorf("%s: got %+v", test.name, got)
		}
	}
}

func TestALeaderThatMayHaveBeenReplacedResetsNoConsumer(t *testing.T) {
	for name, test := range map[string]struct {
		offset            int64
		lastEpoch, leader int32
		replaced          bool
		want              *kerr.Error
	}{
		"cut off":                {offset: 2, lastEpoch: -1, leader: -1, want: kerr.NotLeaderForPartition},
		"cut off, a later epoch": {offset: 2, lastEpoch: 2, leader: -1, want: kerr.NotLeaderForPartition},
		"cut off, diverging":     {offset: 2, lastEpoch: 1, leader: -1, want: kerr.NotLeaderForPartition},
		"cut off, before start":  {offset: -1, lastEpoch: -1, leader: -1, want: kerr.OffsetOutOfRange},
		"replaced":               {offset: 2, lastEpoch: -1, leader: 1, replaced: true, want: kerr.NotLeaderForPartition},
	} {
		c := newCluster(t, 2, nil)
		id := c.create("t", 1, nil, 0, 1)
		c.elect("t", 0, 1)
		produce(t, c.nodes[0].partition("t", 0), "a")
		c.nodes[0].onCatchUp = func() error {
			if !test.replaced {
				return context.DeadlineExceeded
			}
			c.elect("t", 1, 0)
			return nil
		}
		req := ask("", 0)
		req.Version, req.Topics[0].TopicID = 17, id
		req.Topics[0].Partitions[0].FetchOffset, req.Topics[0].Partitions[0].LastFetchedEpoch = test.offset, test.lastEpoch
		got := c.nodes[0].connect().park(req)().Topics[0].Partitions[0]
		if got.ErrorCode != test.want.Code || got.CurrentLeader.LeaderID != test.leader || got.DivergingEpoch.Epoch != -1 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAParkedFetchWaitsForItsMinimum(t *testing.T) {
	n := loneNode(t, 2, nil)
	req := ask("t", 0, 0)
	req.MinBytes = int32(2*len(write("a", nil).Records) + 1)
	reply := n.connect().park(req)
	produce(t, n.partition("t", 1), "a", "b")
	produce(t, n.partition("t", 0), "c")
	wantEqual(t, "reply", summary(t, reply()), "0:c 1:ab")

	req, began := ask("t", 1), time.Now()
	req.MaxWaitMillis = 30
	empty := n.connect().one(req)
	if waited := time.Since(began); waited < 30*time.Millisecond || empty.HighWatermark != 1 || empty.LastStableOffset != 1 || empty.LogStartOffset != 0 {
		t.Fatalf("after %v: %+v", waited, empty)
	}

	reply = n.connect().park(ask("t", 1))
	n.cluster.delete("t")
	if reply().Topics[0].Partitions[0].ErrorCode == 0 {
		t.Fatal("no error for a deleted topic")
	}
}

func TestOnlyTheFirstBatchMayPassTheLimits(t *testing.T) {
	n := loneNode(t, 3, nil)
	produce(t, n.partition("t", 1), "a", "b")
	produce(t, n.partition("t", 2), "c")
	req := ask("t", 0, 0, 0)
	req.MaxBytes = 1
	wantEqual(t, "reply", summary(t, n.connect().fetch(req)), "0: 1:a 2:")
	req.MaxBytes, req.Topics[0].Partitions[1].PartitionMaxBytes = 1<<20, 1
	wantEqual(t, "reply", summary(t, n.connect().fetch(req)), "0: 1:a 2:c")
}

// next returns a session's next request, which moves the given partitions to their offsets.
func next(id, epoch int32, offsets map[int32]int64) *kmsg.FetchRequest {
	req := ask("t")
	req.SessionID, req.SessionEpoch = id, epoch
	for index, offset := range offsets {
		asked := ask("t", offset).Topics[0].Partitions[0]
		asked.Partition = index
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, asked)
	}
	return req
}

func opening(offsets ...int64) *kmsg.FetchRequest {
	req := ask("t", offsets...)
	req.SessionEpoch = 0
	return req
}

func TestASessionTellsOnlyOfWhatMoved(t *testing.T) {
	n := loneNode(t, 3, nil)
	client := n.connect()
	first := client.fetch(opening(0, 0, 0))
	id := first.SessionID
	wantEqual(t, "full reply", summary(t, first), "0: 1: 2:")
	wantEqual(t, "idle reply", summary(t, client.fetch(next(id, 1, nil))), "")

	reply := client.park(next(id, 2, nil))
	produce(t, n.partition("t", 1), "a")
	wantEqual(t, "woken reply", summary(t, reply()), "1:a")
	wantEqual(t, "reply with the offset not moved", summary(t, client.fetch(next(id, 3, nil))), "1:a")

	produce(t, n.partition("t", 0), "b")
	produce(t, n.partition("t", 2), "c")
	req := next(id, 4, map[int32]int64{1: 1})
	req.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{Topic: "t", Partitions: []int32{0}}}
	wantEqual(t, "reply on another connection", summary(t, n.connect().fetch(req)), "2:c")

	wantEqual(t, "a repeated epoch", client.fetch(next(id, 4, nil)).ErrorCode, kerr.InvalidFetchSessionEpoch.Code)
	byID := next(id, 5, nil)
	byID.Version = 13
	wantEqual(t, "a change to topic ids", client.fetch(byID).ErrorCode, kerr.FetchSessionTopicIDError.Code)
	wantEqual(t, "closing", client.fetch(next(id, -1, nil)).SessionID, 0)
	wantEqual(t, "a closed session", client.fetch(next(id, 5, nil)).ErrorCode, kerr.FetchSessionIDNotFound.Code)
}

func TestASessionServesItsPartitionsInTurn(t *testing.T) {
	n := loneNode(t, 3, nil)
	for index := range int32(3) {
		produce(t, n.partition("t", index), "a", "b", "c")
	}
	client, req := n.connect(), opening(0, 0, 0)
	var served []int32
	for epoch := range int32(6) {
		req.MaxBytes = 1
		resp := client.fetch(req)
		for _, topic := range resp.Topics {
			if answer := topic.Partitions[0]; len(answer.RecordBatches) > 0 {
				served = append(served, answer.Partition)
				req = next(resp.SessionID, epoch+1, map[int32]int64{answer.Partition: batch.Batch(answer.RecordBatches).LastOffset() + 1})
			}
		}
	}
	if !slices.Equal(served, []int32{0, 1, 2, 0, 1, 2}) {
		t.Fatalf("served %v", served)
	}
}

func TestAFullSessionCacheStillServes(t *testing.T) {
	c := newCluster(t, 2, map[string]string{"max.incremental.fetch.session.cache.slots": "1"})
	c.create("t", 1, nil, 0, 1)
	produce(t, c.nodes[0].partition("t", 0), "a")
	first, second := c.nodes[0].connect(), c.nodes[0].connect()
	wantEqual(t, "a session beside the follower's", first.fetch(opening(0)).SessionID != 0, true)
	refused := second.fetch(opening(0))
	wantEqual(t, "session id", refused.SessionID, 0)
	wantEqual(t, "reply", summary(t, refused), "0:a")
	first.reader.Close()
	wantEqual(t, "a session in the freed slot", second.fetch(opening(0)).SessionID != 0, true)
}

func TestReadCommittedStopsAtAnOpenTransactionAndListsItOnceAborted(t *testing.T) {
	n := loneNode(t, 1, nil)
	p := n.partition("t", 0)
	produce(t, p, "a")
	guard, needed, err := p.BeginVerification(7, 0, 0, time.Now())
	must(t, err)
	wantEqual(t, "verification needed", needed, true)
	w := write("b", &batch.Producer{ID: 7, Transactional: true})
	w.Guard = guard
	_, err = p.Append(w)
	must(t, err)

	req := ask("t", 0)
	req.IsolationLevel = 1
	wantEqual(t, "reply", summary(t, n.connect().fetch(req)), "0:a")
	latest, err := p.ListOffset(partition.OffsetQuery{Timestamp: partition.Latest, LeaderEpoch: -1, ReadCommitted: true})
	must(t, err)
	wantEqual(t, "latest stable offset", latest.Offset, 1)

	req.Topics[0].Partitions[0].FetchOffset = 1
	reply := n.connect().park(req)
	w.Records, w.Origin = batch.Marker{ProducerID: 7}.Batch(time.Now().UnixMilli()), producers.Coordinator
	_, err = p.Append(w)
	must(t, err)
	aborted := reply().Topics[0].Partitions[0].AbortedTransactions
	if len(aborted) != 1 || aborted[0].ProducerID != 7 || aborted[0].FirstOffset != 1 {
		t.Fatalf("aborted: %+v", aborted)
	}
	wantEqual(t, "aborted for read_uncommitted", len(n.connect().one(ask("t", 0)).AbortedTransactions), 0)
}

// A follower takes only the fork from such an answer, and would otherwise never hear of a start that moved just before.
func TestASessionTellsTheLogStartAgainAfterAFork(t *testing.T) {
	n := loneNode(t, 1, nil)
	produce(t, n.partition("t", 0), "a", "b")
	_, err := n.partition("t", 0).DeleteRecords(1)
	must(t, err)
	client, req := n.connect(), opening(3)
	req.Topics[0].Partitions[0].LastFetchedEpoch = 0
	first := client.fetch(req)
	wantEqual(t, "the fork", first.Topics[0].Partitions[0].DivergingEpoch.EndOffset, 2)
	after := client.fetch(next(first.SessionID, 1, map[int32]int64{0: 2}))
	wantEqual(t, "the reply after the cut", summary(t, after), "0:")
	wantEqual(t, "its log start", after.Topics[0].Partitions[0].LogStartOffset, 1)
}

func TestAConsumerLearnsWhereItsLogDiverged(t *testing.T) {
	n := loneNode(t, 1, nil)
	produce(t, n.partition("t", 0), "a")
	n.cluster.elect("t", 0)
	produce(t, n.partition("t", 0), "b", "c")
	req := ask("t", 2)
	req.Topics[0].Partitions[0].LastFetchedEpoch = 0
	got := n.connect().park(req)().Topics[0].Partitions[0]
	if got.DivergingEpoch.Epoch != 0 || got.DivergingEpoch.EndOffset != 1 || len(got.RecordBatches) > 0 {
		t.Fatalf("got %+v", got)
	}
}

func TestAConsumerReadsFromTheFollowerInItsRack(t *testing.T) {
	c := newCluster(t, 3, nearFollowers)
	c.create("t", 1, nil, 0, 1, 2)
	produce(t, c.nodes[0].partition("t", 0), "a")
	req := ask("t", 1)
	req.Rack = "c"
	wantEqual(t, "preferred replica", c.nodes[0].connect().park(req)().Topics[0].Partitions[0].PreferredReadReplica, 2)
	reply := c.nodes[2].connect().park(req)
	produce(t, c.nodes[0].partition("t", 0), "b")
	wantEqual(t, "the follower's reply", summary(t, reply()), "0:b")
}

func TestTheSteadyPathDoesNotAllocate(t *testing.T) {
	n := loneNode(t, 2, nil)
	p, w, changed := n.partition("t", 0), write("a", nil), wake.NewSignal()
	inSession, sessionless := n.connect(), n.connect()
	incremental, full := next(inSession.fetch(opening(0, 0)).SessionID, 0, map[int32]int64{0: 0}), ask("t", 0, 0)
	fetch := func(c consumer, req *kmsg.FetchRequest, offset int64) {
		req.Topics[0].Partitions[0].FetchOffset = offset
		fetched := c.reader.Fetch(t.Context(), req)
		wantEqual(t, "bytes fetched", fetched.Partitions[0].Records.Size, len(w.Records))
		fetched.Release()
	}
	allocations := testing.AllocsPerRun(200, func() {
		batch.Batch(w.Records).SetBaseOffset(0)
		receipt, err := p.Append(w)
		must(t, err)
		done, _ := p.Settled(receipt, changed)
		wantEqual(t, "settled", done, true)
		incremental.SessionEpoch++
		fetch(inSession, incremental, receipt.BaseOffset)
		fetch(sessionless, full, receipt.BaseOffset)
	})
	wantEqual(t, "allocations", allocations, 0)
}
