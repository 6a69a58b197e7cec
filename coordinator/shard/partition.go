package shard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/wake"
	"sazava/protocol/batch"
	"sazava/replication/partition"
	"sazava/storage"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

// A Partition is this broker's replica of a shard's partition.
type Partition interface {
	Offsets() storage.Offsets
	ReadLocal(offset int64, maxBytes int, buf []byte, leaderEpoch int32) ([]byte, error)
	Append(partition.Write) (partition.Receipt, error)
	Settled(partition.Receipt, wake.Signal) (bool, error)
	Forget(wake.Signal)
}

// PartitionLog returns a partition, in one leader epoch, as a Log that loads readBytes at a time.
func PartitionLog(partition Partition, leaderEpoch int32, readBytes int) Log {
	return &partitionLog{partition, leaderEpoch, readBytes}
}

type partitionLog struct {
	partition   Partition
	leaderEpoch int32
	readBytes   int
}

func (l *partitionLog) Load(ctx context.Context, into Replayer) (int64, error) {
	var buf []byte
	for offset := l.partition.Offsets().Start; ctx.Err() == nil; {
		var err error
		if buf, err = l.partition.ReadLocal(offset, l.readBytes, buf, l.leaderEpoch); err != nil || len(buf) == 0 {
			return offset, err
		}
		for rest := buf; len(rest) > 0; {
			var b batch.Batch
			if b, rest, err = batch.Next(rest); err == nil {
				err = replayBatch(b, into)
			}
			if err != nil {
				return 0, fmt.Errorf("at offset %d: %w", offset, err)
			}
			offset = b.LastOffset() + 1
		}
	}
	return 0, ctx.Err()
}

func replayBatch(b batch.Batch, into Replayer) error {
	// Compaction leaves empty batches to keep a producer's state.
	if err := b.VerifyCRC(); err != nil || b.RecordCount() == 0 {
		return err
	}
	if b.IsControl() {
		marker, err := b.Marker()
		if err == nil {
			into.ReplayMarker(marker.ProducerID, marker.Commit)
		}
		return err
	}
	producerID := NoProducer
	if b.IsTransactional() {
		producerID = b.ProducerID()
	}
	for r, err := range b.Records() {
		if err != nil {
			return err
		}
		at := Position{Offset: r.Offset, Timestamp: time.UnixMilli(r.Timestamp), ProducerID: producerID}
		if err := into.Replay(Record{Key: r.Key, Value: r.Value}, at); err != nil {
			return err
		}
	}
	return nil
}

func (l *partitionLog) Append(records []Record, txn *Transaction, now time.Time) (int64, error) {
	var builder batch.Builder
	for _, r := range records {
		builder.Add(now.UnixMilli(), r.Key, r.Value)
	}
	w := partition.Write{AcksAll: true, Origin: producers.Coordinator, LeaderEpoch: l.leaderEpoch, Now: now}
	var producer *batch.Producer
	if txn != nil {
		producer = &batch.Producer{ID: txn.ProducerID, Epoch: txn.ProducerEpoch, Transactional: true}
		w.Guard, w.TransactionV2 = producers.Guard(txn.Guard), txn.V2
	}
	w.Records = builder.Finish(producer)
	return l.append(w)
}

func (l *partitionLog) AppendMarker(marker Marker, now time.Time) (int64, error) {
	return l.append(MarkerWrite(marker, l.leaderEpoch, now))
}

func (l *partitionLog) append(w partition.Write) (int64, error) {
	receipt, err := l.partition.Append(w)
	if errors.Is(err, vfs.ErrDiskFull) {
		// Unlike other storage errors this wrote nothing, so the shard need not reload.
		err = kafkaerr.Wrap(kerr.NotEnoughReplicas, err)
	}
	return receipt.EndOffset, err
}

func (l *partitionLog) Committed(end int64, changed wake.Signal) (bool, error) {
	done, err := l.partition.Settled(partition.Receipt{EndOffset: end, LeaderEpoch: l.leaderEpoch, AcksAll: true}, changed)
	if errors.Is(err, kerr.NotEnoughReplicasAfterAppend) && l.partition.Offsets().HighWatermark >= end {
		// Enough replicas held it when the watermark passed, so a shard that is short of them can still be read.
		return true, nil
	}
	return done, err
}

func (l *partitionLog) Forget(changed wake.Signal) { l.partition.Forget(changed) }

// MarkerWrite returns the write that puts a marker into a partition.
func MarkerWrite(m Marker, leaderEpoch int32, now time.Time) partition.Write {
	control := batch.Marker{ProducerID: m.ProducerID, ProducerEpoch: m.ProducerEpoch, CoordinatorEpoch: m.CoordinatorEpoch, Commit: m.Commit}
	return partition.Write{
		Records: control.Batch(now.UnixMilli()), AcksAll: true, Origin: producers.Coordinator, LeaderEpoch: leaderEpoch, Now: now,
		TransactionV2: m.V2, Ending: m.Ending,
	}
}
