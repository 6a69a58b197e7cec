package broker

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/share/delivery"
	"sazava/internal/extension"
)

const accept, release, reject, renew = delivery.Accept, delivery.Release, delivery.Reject, delivery.Renew

func TestAShareGroupsProgressOutlivesARestart(t *testing.T) {
	b, id := startQueue(t)
	enqueue(t, b, id, 10)
	ann, bob := joinQueue(t, b, "ann", id), joinQueue(t, b, "bob", id)
	ann.want(4, "0-3x1")
	bob.want(4, "4-7x1")
	ann.acknowledge(nil, ack(0, 3, accept, release, reject, renew))
	bob.want(2, "1-1x2 8-8x1", ack(4, 7, accept))
	wantQueueOffsets(t, b, "1+4")

	// The records that are held come again, and those deliveries do not count.
	b = restartBroker(t, b, shareSettings()...)
	wantQueueOffsets(t, b, "1+4")
	described := insist(t, connect(t, b), &kmsg.ShareGroupDescribeRequest{Version: 1, GroupIDs: []string{"q"}}).Groups[0]
	if len(described.Members) != 2 || described.GroupState != "Stable" || described.Members[1].Assignment.TopicPartitions[0].Topic != "t" {
		t.Fatalf("after the restart the group is %+v", described)
	}
	joinQueue(t, b, "cat", id).want(10, "1-1x2 3-3x1 8-9x1")
}

func TestRecordsComeBackWhenTheirHolderGoes(t *testing.T) {
	b, id := startQueue(t, "share.record.lock.duration.ms=1000", "share.delivery.count.limit=10")
	ann, bob := joinQueue(t, b, "ann", id), joinQueue(t, b, "bob", id)
	enqueue(t, b, id, 2)
	ann.want(2, "0-1x1")
	bob.want(2, "0-1x2")
	ann.acknowledge(kerr.InvalidRecordState, ack(0, 1, accept))

	configureQueue(t, b, "share.record.lock.duration.ms=60000")
	ann.want(2, "0-1x3")
	must(t, ann.conn.Close())
	bob.want(2, "0-1x4")
	bob.epoch = -1
	bob.acknowledge(nil, ack(0, 0, accept))
	joinQueue(t, b, "cat", id).want(2, "1-1x5")
}

func TestAParkedShareFetchWakesWhenTheWindowMoves(t *testing.T) {
	b, id := startQueue(t, "share.partition.max.record.locks=100")
	ann, bob := joinQueue(t, b, "ann", id), joinQueue(t, b, "bob", id)
	enqueue(t, b, id, 150)
	ann.want(500, "0-99x1")
	bob.want(500, "")
	parked := make(chan *kmsg.ShareFetchResponse)
	go func() {
		resp, _ := bob.fetching(500, 30_000).RequestWith(testContext(t), bob.conn)
		parked <- resp
	}()
	ann.acknowledge(nil, ack(0, 9, accept))
	if got := acquiredIn(t, <-parked); got != "100-109x1" {
		t.Fatalf("got %q", got)
	}
}

func TestBadShareRequestsChangeNothing(t *testing.T) {
	b, id := startQueue(t, "share.renew.acknowledge.enable=false")
	enqueue(t, b, id, 10)
	ann, bob := joinQueue(t, b, "ann", id), joinQueue(t, b, "bob", id)
	ann.want(5, "0-4x1")
	bob.want(1, "5-5x1")
	for _, acks := range [][]delivery.Acknowledgement{
		{ack(0, 2, accept), ack(2, 3, accept)}, {ack(3, 4, accept), ack(0, 1, accept)}, {ack(2, 1, accept)}, {ack(-1, 1, accept)},
		{ack(0, 2, accept, accept)}, {ack(0, 0)}, {ack(0, 0, 5)}, {ack(0, 1, accept), ack(6, 1<<63-1, accept)},
	} {
		ann.acknowledge(kerr.InvalidRequest, acks...)
	}
	ann.acknowledge(kerr.InvalidRecordState, ack(0, 5, accept))
	ann.acknowledge(kerr.InvalidRecordState, ack(0, 0, renew))
	for _, c := range []struct {
		want  *kerr.Error
		spoil func(*kmsg.ShareFetchRequest)
	}{
		{kerr.InvalidShareSessionEpoch, func(r *kmsg.ShareFetchRequest) { r.ShareSessionEpoch-- }},
		{kerr.InvalidShareSessionEpoch, func(r *kmsg.ShareFetchRequest) { r.ShareSessionEpoch = -2 }},
		{kerr.InvalidRequest, func(r *kmsg.ShareFetchRequest) { r.ShareSessionEpoch = 0 }},
		{kerr.ShareSessionNotFound, func(r *kmsg.ShareFetchRequest) { r.MemberID = new("stranger") }},
		{kerr.InvalidRequest, func(r *kmsg.ShareFetchRequest) { r.MemberID = new(strings.Repeat("m", 40)) }},
		{kerr.InvalidRequest, func(r *kmsg.ShareFetchRequest) { r.GroupID = nil }},
		{kerr.InvalidRequest, func(r *kmsg.ShareFetchRequest) { r.ShareAcquireMode = 2 }},
		{kerr.InvalidRequest, func(r *kmsg.ShareFetchRequest) { r.IsRenewAck = true }},
	} {
		req := ann.fetching(1, 0, ack(0, 4, accept))
		c.spoil(req)
		wantErrors(t, send(t, ann.conn, req), c.want)
		ann.epoch--
	}
	wantQueueOffsets(t, b, "0+10")
	ann.want(1, "6-6x1", ack(0, 4, accept))

	for want, w := range map[*kerr.Error]*worker{
		kerr.UnknownTopicID:          {topic: [16]byte{1}},
		kerr.UnknownTopicOrPartition: {topic: id, partition: -1},
		kerr.UnknownServerError:      {topic: createTopic(t, b, "unsubscribed", 1)},
	} {
		w.id = "cat"
		resp := send(t, ann.conn, w.fetching(1, 0))
		if wantErrors(t, resp, want); resp.Topics[0].Partitions[0].CurrentLeader.LeaderID != -1 {
			t.Errorf("%s names a leader", want.Message)
		}
	}
}

func TestShareSessionsAndMembersHaveLimits(t *testing.T) {
	b := startBroker(t, shareSettings("group.share.max.share.sessions=1", "group.share.max.size=1")...)
	id := createTopic(t, b, "t", 1)
	ann := joinQueue(t, b, "ann", id)
	ann.want(1, "")
	bob := &worker{t: t, conn: connect(t, b), id: "bob", topic: id}
	wantErrors(t, send(t, bob.conn, bob.heartbeat(0, "t")), kerr.GroupMaxSizeReached)
	wantErrors(t, send(t, bob.conn, bob.fetching(1, 0)), kerr.ShareSessionLimitReached)
	if !slices.Contains(holding(b, time.Now()), "share_sessions_refused") {
		t.Error("the refusal is no trouble")
	}
	ann.epoch = 0
	ann.want(1, "") // a session may be replaced
}

func TestShareGroupsAndOthersKeepToTheirOwnCalls(t *testing.T) {
	b, id := startQueue(t)
	ann := joinQueue(t, b, "ann", id)
	wantErrors(t, send(t, ann.conn, ann.heartbeat(99)), kerr.FencedMemberEpoch)
	wantErrors(t, send(t, ann.conn, ann.heartbeat(0)), kerr.InvalidRequest)
	ann.leave()
	wantErrors(t, send(t, ann.conn, ann.heartbeat(1)), kerr.UnknownMemberID)
	wantErrors(t, send(t, ann.conn, subscribing("q", "member", "", "t")), kerr.GroupIDNotFound)
	wantCode(t, commitOffset(t, b, 9, "q", "t", id, 1), kerr.GroupIDNotFound)

	wantCode(t, commitOffset(t, b, 9, "other", "t", id, 1), nil)
	join, reset := ann.heartbeat(0, "t"), resetQueue(0)
	join.GroupID, reset.GroupID = "other", "other"
	wantErrors(t, send(t, ann.conn, join), kerr.GroupIDNotFound)
	wantErrors(t, send(t, ann.conn, reset), kerr.GroupIDNotFound)
	listed := send(t, ann.conn, &kmsg.ListGroupsRequest{Version: 5, TypesFilter: []string{"share"}}).Groups
	if len(listed) != 1 || listed[0].ProtocolType != "share" || listed[0].GroupState != "Empty" {
		t.Errorf("listed %+v", listed)
	}
}

func TestAShareGroupThatStartsAtTheEndSkipsNothingLater(t *testing.T) {
	b := startBroker(t, shareSettings()...)
	id := createTopic(t, b, "t", 1)
	enqueue(t, b, id, 3)
	joinQueue(t, b, "ann", id).want(10, "")
	b = restartBroker(t, b, shareSettings()...)
	enqueue(t, b, id, 2)
	joinQueue(t, b, "ann", id).want(10, "3-4x1")

	wantErrors(t, request(t, b, &kmsg.CreatePartitionsRequest{TimeoutMillis: 60_000, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "t", Count: 2}}}))
	early := produceTo(13, "", id, batchOf(nil, "before any member knows of the partition"))
	early.Topics[0].Partitions[0].Partition = 1
	insist(t, connect(t, b), early)
	bob := joinQueue(t, b, "bob", id)
	bob.partition = 1
	bob.want(10, "0-0x1")
}

func TestDeletedRecordsAreNotShared(t *testing.T) {
	b, id := startQueue(t)
	enqueue(t, b, id, 10)
	ann := joinQueue(t, b, "ann", id)
	ann.want(2, "0-1x1")
	wantErrors(t, request(t, b, &kmsg.DeleteRecordsRequest{TimeoutMillis: 60_000, Topics: []kmsg.DeleteRecordsRequestTopic{
		{Topic: "t", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 6}}},
	}}))
	ann.want(10, "6-9x1", ack(0, 1, accept, release))
	wantQueueOffsets(t, b, "6+4")
	if deleted := b.coordinator.Shares.Stats().Deleted; deleted != 5 {
		t.Errorf("%d records count as deleted unfinished, and not the 5 from offset 1 on", deleted)
	}
}

func TestAShareGroupCanReadOnlyWhatIsCommitted(t *testing.T) {
	b := startBroker(t, shareSettings("transaction.state.log.num.partitions=1")...)
	configureQueue(t, b, "share.auto.offset.reset=by_duration:PT1H", "share.isolation.level=read_committed")
	id := createTopic(t, b, "t", 1)
	producer := newClient(t, b, kgo.TransactionalID("x"), kgo.DefaultProduceTopic("t"))
	for _, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		must(t, producer.BeginTransaction())
		must(t, producer.ProduceSync(testContext(t), kgo.StringRecord("job")).FirstErr())
		must(t, producer.EndTransaction(testContext(t), outcome))
	}
	must(t, producer.BeginTransaction())
	must(t, producer.ProduceSync(testContext(t), kgo.StringRecord("open")).FirstErr())
	ann := joinQueue(t, b, "ann", id)
	ann.want(10, "2-2x1")
	ann.want(10, "", ack(2, 2, accept))
	wantQueueOffsets(t, b, "6+1")
	must(t, producer.EndTransaction(testContext(t), kgo.TryCommit))
	ann.want(10, "6-6x1")
}

func TestDeadLettersWaitForTheirTopic(t *testing.T) {
	b, id := startQueue(t, "errors.deadletterqueue.topic.name=dlq.t", "errors.deadletterqueue.copy.record.enable=true", "share.delivery.count.limit=2")
	createTopic(t, b, "dlq.t", 1, "max.message.bytes=1000")
	insist(t, connect(t, b), produceTo(13, "", id, batchOf(nil, "rejected", "tiring", strings.Repeat("large", 1000))))
	ann := joinQueue(t, b, "ann", id)
	ann.want(3, "0-2x1")
	ann.want(3, "1-1x2", ack(0, 2, reject, release, reject))
	ann.acknowledge(nil, ack(1, 1, release))
	eventually(t, "the trouble", func() bool { return slices.Contains(holding(b, time.Now()), "dead_letters_stuck") })
	wantQueueOffsets(t, b, "0+3")

	b = restartBroker(t, b, shareSettings()...)
	wantErrors(t, request(t, b, changeRequest(kmsg.IncrementalAlterConfigsRequestResource{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "dlq.t",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "errors.deadletterqueue.group.enable", Value: new("true")}},
	})))
	joinQueue(t, b, "ann", id).want(3, "")
	eventually(t, "the dead letters", func() bool { return queueOffsets(t, b) == "3+0" })
	var got []string
	for _, r := range readAll(t, b, "dlq.t", 0, false) {
		words := []string{string(r.Value)}
		for _, h := range r.Headers {
			words = append(words, fmt.Sprintf("%s=%s", strings.TrimPrefix(h.Key, "__dlq.errors."), h.Value))
		}
		got = append(got, strings.Join(words, " "))
	}
	if want := []string{
		"rejected topic=t partition=0 offset=0 group=q delivery.count=1 message=Offset rejected by client.",
		"tiring topic=t partition=0 offset=1 group=q delivery.count=2 message=Offset delivery count exceeded the threshold.",
		" topic=t partition=0 offset=2 group=q delivery.count=1 message=Offset rejected by client. The record is too large for this topic, and was not copied.",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestShareOffsetsAreResetAndDeleted(t *testing.T) {
	b, id := startQueue(t)
	enqueue(t, b, id, 10)
	ann := joinQueue(t, b, "ann", id)
	ann.want(8, "0-7x1")
	ann.acknowledge(nil, ack(0, 5, accept), ack(6, 7, release))
	deletion := &kmsg.DeleteShareGroupOffsetsRequest{GroupID: "q", Topics: []kmsg.DeleteShareGroupOffsetsRequestTopic{{Topic: "t"}}}
	removal := &kmsg.DeleteGroupsRequest{Groups: []string{"q"}}
	wantErrors(t, request(t, b, resetQueue(2)), kerr.NonEmptyGroup)
	wantErrors(t, request(t, b, deletion), kerr.NonEmptyGroup)
	wantErrors(t, request(t, b, removal), kerr.NonEmptyGroup)

	// Her session stays, and with it the leader's copy from before the reset.
	ann.leave()
	wantErrors(t, request(t, b, resetQueue(2)))
	wantQueueOffsets(t, b, "2+8")
	wantErrors(t, send(t, ann.conn, ann.fetching(10, 0)), kerr.NotLeaderForPartition)
	ann.want(10, "2-9x1")
	ann.epoch = -1
	ann.acknowledge(nil, ack(2, 9, accept))

	wantErrors(t, request(t, b, resetQueue(1000)))
	ann.epoch = 0
	eventually(t, "a new copy", func() bool { return len(errorsIn(send(t, ann.conn, ann.fetching(10, 0)))) == 0 })
	wantQueueOffsets(t, b, "10+0")

	wantErrors(t, request(t, b, deletion))
	wantErrors(t, request(t, b, deletion), kerr.UnknownTopicOrPartition)
	wantQueueOffsets(t, b, "")
	wantErrors(t, request(t, b, resetQueue(7)))
	wantErrors(t, request(t, b, removal))
	b = restartBroker(t, b, shareSettings()...)
	joinQueue(t, b, "bob", id).want(10, "0-9x1")
}

func TestFranzGoSharesATopic(t *testing.T) {
	b, id := startQueue(t)
	enqueue(t, b, id, 20_000) // enough to be sent from the file
	client := newClient(t, b, kgo.ShareGroup("q"), kgo.ConsumeTopics("t"), kgo.FetchMaxWait(50*time.Millisecond))
	for next := int64(0); next < 20_000; {
		fetches := client.PollFetches(testContext(t))
		must(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if r.Offset != next || string(r.Value) != "job" {
				t.Fatalf("got %+v, want offset %d", r, next)
			}
			r.Ack(kgo.AckAccept)
			next++
		}
	}
	must(t, client.FlushAcks(testContext(t)))
	wantQueueOffsets(t, b, "20000+0")
}

func TestAShareGroupShowsInTheConsoleAndTheMetrics(t *testing.T) {
	b := startBroker(t, shareSettings(anyHTTPPort)...)
	configureQueue(t, b, "share.auto.offset.reset=earliest")
	id := createTopic(t, b, "t", 1)
	enqueue(t, b, id, 10)
	ann := joinQueue(t, b, "ann", id)
	ann.want(6, "0-5x1")
	ann.acknowledge(nil, ack(0, 5, accept, release, accept, accept, reject, renew))
	page := (&visitor{t: t, broker: b}).want(http.StatusOK, "group?name=q")
	for _, want := range []string{`"protocol":"share"`, `"owner":"ann"`, `"committed":1,`, `"shareLag":6`, `"lag":6`} {
		if !strings.Contains(page, want) {
			t.Errorf("no %s in %s", want, page)
		}
	}
	_, text := httpGet(t, b.HTTPAddr(), "/metrics")
	for _, want := range []string{
		`group_lag_records{group="q",topic="t"} 6`, `share_sessions 1`, `requests_total{api="ShareFetch"} 1`, `share_deliveries_total{delivery="first"} 6`,
		`share_outcomes_total{outcome="accepted"} 3`, `share_outcomes_total{outcome="rejected"} 1`,
	} {
		if !strings.Contains(text, "sazava_"+want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

func TestASilentMemberLeavesItsShareGroup(t *testing.T) {
	b := startBroker(t, shareSettings("group.share.min.session.timeout.ms=300", "group.share.session.timeout.ms=300",
		"group.share.min.heartbeat.interval.ms=100", "group.share.heartbeat.interval.ms=100")...)
	ann := joinQueue(t, b, "ann", createTopic(t, b, "t", 1))
	eventually(t, "an empty group", func() bool {
		return send(t, ann.conn, &kmsg.ShareGroupDescribeRequest{Version: 1, GroupIDs: []string{"q"}}).Groups[0].GroupState == "Empty"
	})
	wantErrors(t, send(t, ann.conn, ann.heartbeat(1)), kerr.UnknownMemberID)
}

func TestAShareGroupRemembersWhyItsMembersCameAndWent(t *testing.T) {
	t.Parallel()
	b := startBroker(t, shareSettings("group.share.min.session.timeout.ms=300", "group.share.min.heartbeat.interval.ms=100")...)
	id := createTopic(t, b, "t", 1)
	history := func() extension.GroupHistory {
		histories, err := b.coordinator.GroupHistories(testContext(t), []string{"q"})
		must(t, err)
		return histories["q"]
	}
	joinQueue(t, b, "ann", id).leave()
	joinQueue(t, b, "bob", id)
	if members := history().Members; len(members) != 1 || members[0].ID != "bob" || members[0].Heard.IsZero() {
		t.Fatalf("the members are %+v", members)
	}
	configureQueue(t, b, "share.session.timeout.ms=300", "share.heartbeat.interval.ms=100")
	joinQueue(t, b, "bob", id)
	eventually(t, "an empty group", func() bool { return len(history().Members) == 0 })
	var got []string
	for _, change := range history().Changes {
		got = append(got, change.ID+" "+string(change.Cause))
	}
	if want := []string{"ann joined", "ann left", "bob joined", "bob timed out"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADeadLetterSaysThatItsRecordHadBeenDeleted(t *testing.T) {
	t.Parallel()
	b, id := startQueue(t, "errors.deadletterqueue.topic.name=dlq.t", "errors.deadletterqueue.copy.record.enable=true")
	createTopic(t, b, "dlq.t", 1, "errors.deadletterqueue.group.enable=true")
	enqueue(t, b, id, 2)
	ann := joinQueue(t, b, "ann", id)
	ann.want(2, "0-1x1")
	wantErrors(t, request(t, b, &kmsg.DeleteRecordsRequest{TimeoutMillis: 60_000, Topics: []kmsg.DeleteRecordsRequestTopic{
		{Topic: "t", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 1}}},
	}}))
	ann.acknowledge(nil, ack(0, 1, reject))
	eventually(t, "the dead letters", func() bool { return queueOffsets(t, b) == "2+0" })
	var got []string
	for _, r := range readAll(t, b, "dlq.t", 0, false) {
		got = append(got, fmt.Sprintf("%s: %s", r.Value, r.Headers[len(r.Headers)-1].Value))
	}
	if want := []string{": Offset rejected by client. The record had been deleted, and was not copied.", "job: Offset rejected by client."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAShareConsumerIsHeldToItsQuota(t *testing.T) {
	t.Parallel()
	b := startBroker(t, shareSettings("quota.window.num=1")...)
	configureQueue(t, b, "share.auto.offset.reset=earliest")
	id := createTopic(t, b, "t", 1)
	enqueue(t, b, id, 100)
	ann := joinQueue(t, b, "ann", id)
	wantErrors(t, request(t, b, quotaRequest(quotaEntry("user=ANONYMOUS", "consumer_byte_rate", 1))))
	ann.want(10, "0-9x1")
	resp := send(t, ann.conn, ann.fetching(10, 0, ack(0, 9, accept)))
	if got := acquiredIn(t, resp); got != "" || resp.ThrottleMillis == 0 {
		t.Fatalf("in debt it got %q, and was told to wait %d ms", got, resp.ThrottleMillis)
	}
	wantQueueOffsets(t, b, "10+90")
}
