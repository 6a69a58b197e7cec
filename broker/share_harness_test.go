package broker

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/share/delivery"
	"sazava/protocol/batch"
	"sazava/protocol/peer"
)

func shareSettings(more ...string) []string {
	return append([]string{"offsets.topic.num.partitions=1", "share.coordinator.state.topic.num.partitions=2", "group.share.min.record.lock.duration.ms=1000"}, more...)
}

// startQueue starts a broker with topic "t", which group "q" reads from its start. Configs are the group's.
func startQueue(t *testing.T, configs ...string) (*Broker, [16]byte) {
	b := startBroker(t, shareSettings()...)
	configureQueue(t, b, append(configs, "share.auto.offset.reset=earliest")...)
	return b, createTopic(t, b, "t", 1)
}

func configureQueue(t *testing.T, b *Broker, configs ...string) {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: "q"}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Value: &value})
	}
	wantErrors(t, request(t, b, changeRequest(resource)))
}

// enqueue writes one batch of that many records.
func enqueue(t *testing.T, b *Broker, id [16]byte, records int) {
	t.Helper()
	insist(t, connect(t, b), produceTo(13, "", id, batchOf(nil, slices.Repeat([]string{"job"}, records)...)))
}

// A worker is a member of group "q" that reads one partition over a connection of its own.
type worker struct {
	t         *testing.T
	conn      peer.Conn
	id        string
	topic     [16]byte
	partition int32
	// epoch is the session's next.
	epoch int32
}

func joinQueue(t *testing.T, b *Broker, id string, topic [16]byte) *worker {
	t.Helper()
	w := &worker{t: t, conn: connect(t, b), id: id, topic: topic}
	insist(t, w.conn, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: "q"})
	if assigned := insist(t, w.conn, w.heartbeat(0, "t")).Assignment; assigned == nil || len(assigned.TopicPartitions) != 1 {
		t.Fatalf("the first heartbeat assigns %+v", assigned)
	}
	return w
}

func (w *worker) heartbeat(epoch int32, topics ...string) *kmsg.ShareGroupHeartbeatRequest {
	return &kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: "q", MemberID: w.id, MemberEpoch: epoch, SubscribedTopicNames: topics}
}

func (w *worker) leave() {
	w.t.Helper()
	wantErrors(w.t, send(w.t, w.conn, w.heartbeat(-1)))
}

func ack(first, last int64, types ...int8) delivery.Acknowledgement {
	return delivery.Acknowledgement{First: first, Last: last, Types: types}
}

// fetching returns the session's next request, for exactly that many records.
func (w *worker) fetching(records, waitMillis int32, acks ...delivery.Acknowledgement) *kmsg.ShareFetchRequest {
	p := kmsg.ShareFetchRequestTopicPartition{Partition: w.partition}
	for _, a := range acks {
		p.AcknowledgementBatches = append(p.AcknowledgementBatches,
			kmsg.ShareFetchRequestTopicPartitionAcknowledgementBatch{FirstOffset: a.First, LastOffset: a.Last, AcknowledgeTypes: a.Types})
	}
	w.epoch++
	return &kmsg.ShareFetchRequest{
		Version: 2, GroupID: new("q"), MemberID: &w.id, ShareSessionEpoch: w.epoch - 1, MaxWaitMillis: waitMillis, MinBytes: 1, MaxBytes: 1 << 20,
		MaxRecords: records, ShareAcquireMode: 1, Topics: []kmsg.ShareFetchRequestTopic{{TopicID: w.topic, Partitions: []kmsg.ShareFetchRequestTopicPartition{p}}},
	}
}

// acquiredIn writes each range as FIRST-LASTxCOUNT, and fails unless the batches cover it.
func acquiredIn(t *testing.T, resp *kmsg.ShareFetchResponse) string {
	t.Helper()
	wantErrors(t, resp)
	var ranges []string
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			wantCode(t, p.AcknowledgeErrorCode, nil)
			sent := map[int64]bool{}
			for rest := p.Records; len(rest) > 0; {
				b, after, err := batch.Next(rest)
				must(t, err)
				must(t, b.VerifyCRC())
				for offset := b.BaseOffset(); offset <= b.LastOffset(); offset++ {
					sent[offset] = true
				}
				rest = after
			}
			for _, r := range p.AcquiredRecords {
				if !sent[r.FirstOffset] || !sent[r.LastOffset] {
					t.Errorf("the batches do not cover %+v", r)
				}
				ranges = append(ranges, fmt.Sprintf("%d-%dx%d", r.FirstOffset, r.LastOffset, r.DeliveryCount))
			}
		}
	}
	return strings.Join(ranges, " ")
}

// want waits for records unless it expects none.
func (w *worker) want(records int32, want string, acks ...delivery.Acknowledgement) {
	w.t.Helper()
	if got := acquiredIn(w.t, send(w.t, w.conn, w.fetching(records, int32(min(len(want), 1)*30_000), acks...))); got != want {
		w.t.Fatalf("%s acquired %q, want %q", w.id, got, want)
	}
}

func (w *worker) acknowledge(want *kerr.Error, acks ...delivery.Acknowledgement) {
	w.t.Helper()
	p := kmsg.ShareAcknowledgeRequestTopicPartition{Partition: w.partition}
	req := &kmsg.ShareAcknowledgeRequest{Version: 2, GroupID: new("q"), MemberID: &w.id, ShareSessionEpoch: w.epoch}
	for _, a := range acks {
		p.AcknowledgementBatches = append(p.AcknowledgementBatches,
			kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{FirstOffset: a.First, LastOffset: a.Last, AcknowledgeTypes: a.Types})
		req.IsRenewAck = req.IsRenewAck || slices.Contains(a.Types, delivery.Renew)
	}
	req.Topics = []kmsg.ShareAcknowledgeRequestTopic{{TopicID: w.topic, Partitions: []kmsg.ShareAcknowledgeRequestTopicPartition{p}}}
	w.epoch++
	resp := send(w.t, w.conn, req)
	wantCode(w.t, resp.ErrorCode, nil)
	wantCode(w.t, resp.Topics[0].Partitions[0].ErrorCode, want)
}

// queueOffsets writes each partition as START+LAG.
func queueOffsets(t *testing.T, b *Broker) string {
	t.Helper()
	resp := insist(t, connect(t, b), &kmsg.DescribeShareGroupOffsetsRequest{Version: 1, Groups: []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: "q"}}})
	var offsets []string
	for _, topic := range resp.Groups[0].Topics {
		for _, p := range topic.Partitions {
			offsets = append(offsets, fmt.Sprintf("%d+%d", p.StartOffset, p.Lag))
		}
	}
	return strings.Join(offsets, " ")
}

func wantQueueOffsets(t *testing.T, b *Broker, want string) {
	t.Helper()
	if got := queueOffsets(t, b); got != want {
		t.Fatalf("the group's offsets are %q, want %q", got, want)
	}
}

func resetQueue(start int64) *kmsg.AlterShareGroupOffsetsRequest {
	return &kmsg.AlterShareGroupOffsetsRequest{GroupID: "q", Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{
		{Topic: "t", Partitions: []kmsg.AlterShareGroupOffsetsRequestTopicPartition{{StartOffset: start}}},
	}}
}
