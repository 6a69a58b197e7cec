package client

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// endsCheck is the silence after which a reader asks whether anything is still to come.
	endsCheck  = 250 * time.Millisecond
	probeBytes = 64 << 10
)

// closeSpent ends the partitions whose last offsets hold nothing to write. A consumer
// passes in silence over what was compacted, aborted or deleted. A partition that
// cannot be asked stays open, and is asked again.
func (r *reader) closeSpent(ctx context.Context) {
	m, err := r.client.Metadata(ctx, r.job.Topics...)
	if err != nil {
		return
	}
	partitions := SortedPartitions(r.job.Ends)
	starts, _ := r.client.Offsets(ctx, Earliest, partitions)
	for _, p := range partitions {
		if topic := m.Topics[p.Topic]; topic.Err == nil && r.isSpent(ctx, topic, p.Index, max(r.next[p], starts[p]), r.job.Ends[p]) {
			delete(r.job.Ends, p)
		}
	}
}

func (r *reader) isSpent(ctx context.Context, topic kadm.TopicDetail, index int32, from, end int64) bool {
	for from < end {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = index, from, probeBytes
		req := kmsg.NewPtrFetchRequest()
		req.ReplicaID, req.MaxBytes = -1, probeBytes
		if r.isolation == kgo.ReadCommitted() {
			req.IsolationLevel = 1
		}
		req.Topics = []kmsg.FetchRequestTopic{{Topic: topic.Topic, TopicID: topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
		resp, err := req.RequestWith(ctx, r.client.Broker(int(topic.Partitions[index].Leader)))
		if err != nil || len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
			return false
		}
		fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: r.isolation},
			&resp.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
		if fetched.Err != nil || next <= from || slices.ContainsFunc(fetched.Records, func(record *kgo.Record) bool { return record.Offset < end }) {
			return false
		}
		from = next
	}
	return true
}
