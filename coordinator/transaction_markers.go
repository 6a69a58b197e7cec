package coordinator

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/internal/markers"
	"sazava/coordinator/shard"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/wake"
	"sazava/replication/partition"
)

// WriteMarkers ends transactions on this broker's partitions. It appends every
// marker before it waits for any, and answers in the order of the request.
func (c *Coordinator) WriteMarkers(ctx context.Context, req *kmsg.WriteTxnMarkersRequest) *kmsg.WriteTxnMarkersResponse {
	ctx, cancel := context.WithTimeout(ctx, markers.WriteTimeout)
	defer cancel()
	var appended []appendedMarker
	for _, m := range req.Markers {
		appended = c.appendMarkers(ctx, appended, markers.FromRequest(m))
	}
	resp := kmsg.NewPtrWriteTxnMarkersResponse()
	for _, m := range req.Markers {
		result := kmsg.WriteTxnMarkersResponseMarker{ProducerID: m.ProducerID}
		for _, topic := range m.Topics {
			answer := kmsg.WriteTxnMarkersResponseMarkerTopic{Topic: topic.Topic}
			for i, p := range topic.Partitions {
				answer.Partitions = append(answer.Partitions, kmsg.WriteTxnMarkersResponseMarkerTopicPartition{
					Partition: p, ErrorCode: kafkaerr.Code(appended[i].wait(ctx)),
				})
			}
			appended = appended[len(topic.Partitions):]
			result.Topics = append(result.Topics, answer)
		}
		resp.Markers = append(resp.Markers, result)
	}
	return resp
}

// writeMarker is WriteMarkers for this broker's own coordinator.
func (c *Coordinator) writeMarker(ctx context.Context, w markers.Write) []error {
	ctx, cancel := context.WithTimeout(ctx, markers.WriteTimeout)
	defer cancel()
	errs := make([]error, len(w.Partitions))
	for i, appended := range c.appendMarkers(ctx, nil, w) {
		errs[i] = appended.wait(ctx)
	}
	return errs
}

// An appendedMarker has an error, a receipt from its partition, or else a ticket from a group shard.
type appendedMarker struct {
	err       error
	partition *partition.Partition
	receipt   partition.Receipt
	ticket    shard.Ticket
}

func (c *Coordinator) appendMarkers(ctx context.Context, appended []appendedMarker, w markers.Write) []appendedMarker {
	for i, tp := range w.Partitions {
		leaderEpoch := partition.AnyEpoch
		if w.LeaderEpochs != nil {
			leaderEpoch = w.LeaderEpochs[i]
		}
		var id metadata.TopicID
		if w.TopicIDs != nil {
			id = w.TopicIDs[i]
		}
		appended = append(appended, c.appendMarker(ctx, tp, id, leaderEpoch, w.Marker))
	}
	return appended
}

func (c *Coordinator) appendMarker(ctx context.Context, tp metadata.TopicPartition, id metadata.TopicID, leaderEpoch int32, marker shard.Marker) appendedMarker {
	replica, err := c.replicas.Partition(tp.Topic, tp.Partition)
	switch {
	case err != nil:
		return appendedMarker{err: err}
	case ctx.Err() != nil:
		return appendedMarker{err: kerr.RequestTimedOut}
	case marker.ProducerID < 0 || marker.ProducerEpoch < 0:
		return appendedMarker{err: kafkaerr.New(kerr.InvalidRequest, "the marker names no producer")}
	case tp.Topic == metadata.OffsetsTopic:
		// A shard writes in one epoch only, so it is enough to check before the marker is handed over.
		if p := c.image().Partition(tp.Topic, tp.Partition); leaderEpoch != partition.AnyEpoch && (p == nil || p.LeaderEpoch != leaderEpoch) {
			return appendedMarker{err: kerr.FencedLeaderEpoch}
		}
		return appendedMarker{ticket: c.groups.WriteMarker(ctx, tp.Partition, marker)}
	}
	write := shard.MarkerWrite(marker, leaderEpoch, time.Now())
	write.TopicID = id
	receipt, err := replica.Append(write)
	return appendedMarker{err: err, partition: replica, receipt: receipt}
}

// wait returns nil once the marker is replicated.
func (a appendedMarker) wait(ctx context.Context) error {
	switch {
	case a.err != nil:
		return a.err
	case a.partition == nil:
		return asPartitionError(a.ticket.Wait(ctx))
	}
	changed := wake.NewSignal()
	for {
		if done, err := a.partition.Settled(a.receipt, changed); done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			a.partition.Forget(changed)
			return kerr.RequestTimedOut
		}
	}
}

func asPartitionError(err error) error {
	if wire, _ := errors.AsType[*kerr.Error](err); isTransient(wire) {
		return kafkaerr.Wrap(kerr.NotLeaderForPartition, err)
	}
	return err
}
