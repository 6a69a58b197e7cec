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
	if r.group != "" {
		partitions = r.ownShare(ctx)
	}
	starts, _ := r.client.Offsets(ctx, Earliest, partitions)
	for _, p := range partitions {
		end, topic := r.job.Ends[p], m.Topics[p.Topic]
		if topic.Err != nil || !r.isSpent(ctx, topic, p.Index, max(r.next[p], starts[p]), end) {
			continue
		}
		if r.commits && r.next[p] < end { // Otherwise the group would seem to lag for ever.
			r.consumer.MarkCommitOffsets(map[string]map[int32]kgo.EpochOffset{p.Topic: {p.Index: {Epoch: topic.Partitions[p.Index].LeaderEpoch, Offset: end}}})
		}
		r.close(p)
	}
}

// close also stops fetching the partition, whose new records would hide the silence of the others.
func (r *reader) close(p Partition) {
	delete(r.job.Ends, p)
	r.consumer.PauseFetchPartitions(map[string][]int32{p.Topic: {p.Index}})
}

// ownShare returns the open partitions on which this member has a position, and closes those of other members.
func (r *reader) ownShare(ctx context.Context) (own []Partition) {
	self, _ := r.consumer.GroupMetadata()
	group, err := r.client.Group(ctx, r.group)
	if err != nil || group.State != "Stable" || !slices.ContainsFunc(group.Members, func(m Member) bool { return m.ID == self }) {
		return nil
	}
	committed, err := r.client.Committed(ctx, r.group)
	if err != nil {
		return nil
	}
	for _, member := range group.Members {
		for _, p := range member.Assigned {
			_, open := r.job.Ends[p]
			offset, known := committed[p]
			switch {
			case !open:
			case member.ID != self, !known && !r.commits && r.fromEnd:
				r.close(p)
			case known || !r.commits:
				r.next[p] = max(r.next[p], offset.At)
				own = append(own, p)
			}
		}
	}
	return own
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
