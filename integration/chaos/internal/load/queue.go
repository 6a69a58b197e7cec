package load

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/integration/chaos/internal/history"
	"sazava/integration/internal/workload"
)

const shareGroup, deadLetters = "queue", "dlq.inputs"

// StartSharing has a share group work through the inputs from their start. The cluster's level must allow share groups.
func (l *Load) StartSharing(ctx context.Context) error {
	if err := Await(ctx, func() error { return l.prepareQueue(ctx) }); err != nil {
		return fmt.Errorf("preparing the share group: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sharing = true
	for p := range int32(Partitions) {
		l.done[duty{shareGroup, p}] = -1
		for i := range 2 {
			l.others.Go(func() { l.repeat(l.running, fmt.Sprintf("worker%d-%d", p, i), l.worker(p)) })
		}
	}
	return nil
}

func (l *Load) prepareQueue(ctx context.Context) error {
	client, err := kgo.NewClient(l.options("admin")...)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = kadm.NewClient(client).CreateTopic(ctx, Partitions, 3, map[string]*string{"errors.deadletterqueue.group.enable": new("true")}, deadLetters)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	return workload.ConfigureGroup(ctx, client, shareGroup, "share.auto.offset.reset=earliest", "share.record.lock.duration.ms=2000",
		"errors.deadletterqueue.topic.name="+deadLetters, "errors.deadletterqueue.copy.record.enable=true")
}

// A worker makes its own requests, since the checks need to know when each fetch was sent.
// It stays with one leader until that fails it, as a client that is cut off with a deposed leader would.
type worker struct {
	*Load
	name      string
	leader    *kgo.Broker
	topic     kadm.TopicID
	partition int32
	epoch     int32
}

func (l *Load) worker(partition int32) life {
	return func(ctx context.Context, name string) error {
		client, err := kgo.NewClient(l.options(name)...)
		if err != nil {
			return err
		}
		defer client.Close()
		ctx, cancel := context.WithTimeout(ctx, visit)
		defer cancel()
		topics, err := kadm.NewClient(client).ListTopics(ctx, Inputs)
		if err != nil || topics[Inputs].Err != nil || topics[Inputs].Partitions[partition].Leader < 0 {
			return nil
		}
		// The member sends no further heartbeat, and a leader serves it all the same.
		join := &kmsg.ShareGroupHeartbeatRequest{GroupID: shareGroup, MemberID: name, SubscribedTopicNames: []string{Inputs}}
		if resp, err := join.RequestWith(ctx, client); err != nil || resp.ErrorCode != 0 {
			return nil
		}
		w := worker{Load: l, name: name, leader: client.Broker(int(topics[Inputs].Partitions[partition].Leader)), topic: topics[Inputs].ID, partition: partition}
		for w.work(ctx) && sleep(ctx, pace) {
		}
		return nil
	}
}

// work fetches once, acknowledges, and reports whether the session is still good.
func (w *worker) work(ctx context.Context) bool {
	req := kmsg.NewPtrShareFetchRequest()
	req.GroupID, req.MemberID, req.ShareSessionEpoch = new(shareGroup), &w.name, w.epoch
	req.MaxWaitMillis, req.MinBytes, req.MaxRecords, req.ShareAcquireMode = 500, 1, 50, int8(w.partition%2)
	req.Topics = []kmsg.ShareFetchRequestTopic{{TopicID: w.topic, Partitions: []kmsg.ShareFetchRequestTopicPartition{{Partition: w.partition}}}}
	asked := w.journal.Now()
	resp, err := req.RequestWith(ctx, w.leader)
	w.epoch++
	if err != nil || resp.ErrorCode != 0 || len(resp.Topics) == 0 {
		return err == nil && resp.ErrorCode == 0
	}
	p := resp.Topics[0].Partitions[0]
	fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Topic: Inputs, Partition: w.partition},
		&kmsg.FetchResponseTopicPartition{Partition: w.partition, RecordBatches: p.Records}, kgo.DefaultDecompressor(), nil)
	var acks []kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch
	var accepts []history.Event
	for _, r := range fetched.Records {
		count := deliveryOf(r.Offset, p.AcquiredRecords)
		if count == 0 {
			continue
		}
		e := history.Event{Call: history.Deliver, Client: w.name, Group: shareGroup, Partition: history.Partition{Topic: Inputs, Index: w.partition}, Offset: r.Offset, ID: idOf(r), Asked: asked}
		w.journal.Log(e, history.OK, nil)
		if verdict, gives := verdictOn(r.Offset, count); gives {
			acks = append(acks, kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{FirstOffset: r.Offset, LastOffset: r.Offset, AcknowledgeTypes: []int8{int8(verdict)}})
			if verdict == kgo.AckAccept {
				e.Call = history.Accept
				accepts = append(accepts, e)
			}
		}
	}
	return p.ErrorCode == 0 && (len(acks) == 0 || w.acknowledge(ctx, acks, accepts))
}

// deliveryOf returns 0 for an offset that was not acquired.
func deliveryOf(offset int64, acquired []kmsg.ShareFetchResponseTopicPartitionAcquiredRecord) int16 {
	for _, r := range acquired {
		if r.FirstOffset <= offset && offset <= r.LastOffset {
			return r.DeliveryCount
		}
	}
	return 0
}

// verdictOn rejects some records, tires some out, and lets the first lock on others run out.
func verdictOn(offset int64, count int16) (verdict kgo.AckStatus, gives bool) {
	switch {
	case offset%11 == 1:
		return kgo.AckReject, true
	case offset%11 == 4 || offset%11 == 6 && count == 1:
		return kgo.AckRelease, true
	}
	return kgo.AckAccept, offset%11 != 9 || count > 1
}

func (w *worker) acknowledge(ctx context.Context, acks []kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch, accepts []history.Event) bool {
	req := &kmsg.ShareAcknowledgeRequest{GroupID: new(shareGroup), MemberID: &w.name, ShareSessionEpoch: w.epoch, Topics: []kmsg.ShareAcknowledgeRequestTopic{
		{TopicID: w.topic, Partitions: []kmsg.ShareAcknowledgeRequestTopicPartition{{Partition: w.partition, AcknowledgementBatches: acks}}},
	}}
	resp, err := req.RequestWith(ctx, w.leader)
	w.epoch++
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err == nil {
		err = kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
	}
	outcome := okOrUnknown(err)
	if errors.Is(err, kerr.InvalidRecordState) || errors.Is(err, kerr.InvalidRequest) || errors.Is(err, kerr.ShareSessionNotFound) {
		outcome = history.Failed
	}
	for _, e := range accepts {
		w.journal.Log(e, outcome, err)
		if err == nil {
			w.did(shareGroup, w.partition, e.Asked)
		}
	}
	return err == nil
}

// allShared holds once the share group's starts are at the inputs' ends, which is after their dead letters have been written.
func (l *Load) allShared(ctx context.Context, admin *kadm.Client) error {
	ends, err := admin.ListEndOffsets(ctx, Inputs)
	if err := errors.Join(err, ends.Error()); err != nil {
		return err
	}
	described, err := admin.DescribeShareGroupOffsets(ctx, shareGroup)
	for p, end := range ends[Inputs] {
		if at := described[shareGroup].Offsets[Inputs][p]; err == nil && at.StartOffset != end.Offset {
			err = fmt.Errorf("the share group starts at %d of %d in partition %d", at.StartOffset, end.Offset, p)
		}
	}
	return err
}

// finishSharing follows the last write.
func (l *Load) finishSharing(ctx context.Context) error {
	if !l.sharing {
		return nil
	}
	if err := l.Ask(ctx, l.allShared); err != nil {
		return err
	}
	if err := l.readDeadLetters(ctx); err != nil {
		return fmt.Errorf("reading the dead letters: %w", err)
	}
	return l.journal.judge(func(c *history.Checker) []history.Anomaly { return c.Drained(Inputs) })
}

func (l *Load) readDeadLetters(ctx context.Context) error {
	var unread int64
	err := l.Ask(ctx, func(ctx context.Context, admin *kadm.Client) error {
		ends, err := admin.ListEndOffsets(ctx, deadLetters)
		unread = 0
		ends.Each(func(end kadm.ListedOffset) { unread += end.Offset })
		return errors.Join(err, ends.Error())
	})
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(l.options(auditor, kgo.ConsumeTopics(deadLetters))...)
	if err != nil {
		return err
	}
	defer client.Close()
	for unread > 0 && ctx.Err() == nil {
		for r := range client.PollFetches(ctx).RecordsAll() {
			e := history.Event{Call: history.DeadLetter, Client: auditor, Group: shareGroup, Partition: history.Partition{Topic: Inputs, Index: r.Partition}, Offset: -1, ID: idOf(r)}
			for _, header := range r.Headers {
				if offset, err := strconv.ParseInt(string(header.Value), 10, 64); err == nil && header.Key == "__dlq.errors.offset" {
					e.Offset = offset
				}
			}
			l.journal.Log(e, history.OK, nil)
			unread--
		}
	}
	return ctx.Err()
}
