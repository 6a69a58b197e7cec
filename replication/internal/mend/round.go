package mend

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/batch"
	"sazava/protocol/peer"
	"sazava/replication/partition"
	"sazava/storage"
)

const (
	// fetchVersion names the topic by its id, and has the replica id that a MendingReader needs.
	fetchVersion = 13
	fetchBytes   = 1 << 20
	// copyBytesMax is about how much is taken from one replica for one patch.
	copyBytesMax = 16 << 20
	requestWait  = 10 * time.Second
)

var (
	errUnreachable = errors.New("it cannot be reached")
	errNoRecords   = errors.New("it serves no records there yet")
)

// A round tries each damaged replica once. It dials each broker once at most, so a dead one costs one wait.
type round struct {
	ctx   context.Context
	peers peer.Dialer
	// conns holds nil for a broker that has failed.
	conns map[int32]peer.Conn
}

func (r *round) close() {
	for id := range r.conns {
		r.hangUp(id)
	}
}

func (r *round) hangUp(id int32) {
	if conn := r.conns[id]; conn != nil {
		_ = conn.Close() // nothing is lost with it
	}
	r.conns[id] = nil
}

// patch asks one replica after another until the log has enough.
func (r *round) patch(p *partition.Partition, damage storage.Damage) (storage.Patched, error) {
	others, known := p.OtherReplicas()
	if !known {
		return storage.Waiting, errors.New("the replica has no role yet")
	}
	patch := storage.Patch{Damage: damage, Below: damage.To}
	var silence error
	for _, id := range others {
		held, below, err := r.collect(id, p, damage.From, patch.Below)
		if err != nil {
			silence = fmt.Errorf("broker %d may have a copy, but: %w", id, err)
			continue
		}
		patch.Copies, patch.Below = append(patch.Copies, held), below
		if outcome, err := p.Patch(patch); err != nil || outcome != storage.Waiting {
			return outcome, err
		}
	}
	if remote := p.Remote(); remote != nil { // the others may have these records only there
		ctx, cancel := context.WithTimeout(r.ctx, requestWait)
		held, below, err := remote.Salvage(ctx, damage.From, patch.Below, copyBytesMax)
		if cancel(); err != nil {
			silence = fmt.Errorf("the object store may have a copy, but: %w", err)
		}
		patch.Copies, patch.Below = append(patch.Copies, storage.Copy{Batches: held}), below
	}
	patch.Final = silence == nil
	outcome, err := p.Patch(patch)
	if err == nil && outcome == storage.Waiting {
		err = silence
	}
	return outcome, err
}

// collect returns what a broker holds of the offsets from offset and below end, and end, which it lowers if that is much.
func (r *round) collect(id int32, p *partition.Partition, offset, end int64) (held storage.Copy, below int64, err error) {
	for held.Whole = true; offset < end; {
		if len(held.Batches) >= copyBytesMax {
			return held, offset, nil
		}
		answer, err := r.fetch(id, p, offset)
		if errors.Is(err, kerr.OffsetOutOfRange) {
			return storage.Copy{Batches: held.Batches}, end, nil
		} else if err != nil {
			return held, end, err
		}
		held.Whole = held.Whole && answer.LogStartOffset <= offset
		if len(answer.RecordBatches) == 0 {
			return held, end, errNoRecords
		}
		for rest := answer.RecordBatches; len(rest) > 0 && offset < end; {
			b, after, err := batch.Next(rest)
			if err != nil || b.LastOffset() < offset { // a release that sends damage unchecked
				return storage.Copy{Batches: held.Batches}, end, nil //nolint:nilerr // it has no sound copy
			}
			if b.BaseOffset() < end {
				held.Batches = append(held.Batches, b...)
			}
			offset, rest = b.LastOffset()+1, after
		}
	}
	return held, end, nil
}

func (r *round) fetch(id int32, p *partition.Partition, offset int64) (*kmsg.FetchResponseTopicPartition, error) {
	ctx, cancel := context.WithTimeout(r.ctx, requestWait)
	defer cancel()
	if _, dialled := r.conns[id]; !dialled {
		conn, err := r.peers.Dial(ctx, id)
		r.conns[id] = nil
		if err != nil {
			return nil, err
		}
		r.conns[id] = conn
	}
	if r.conns[id] == nil {
		return nil, errUnreachable
	}
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = p.Name.Partition, offset, fetchBytes
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.ReplicaID, req.MaxBytes = fetchVersion, partition.MendingReader, fetchBytes
	req.Topics = []kmsg.FetchRequestTopic{{TopicID: p.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	resp, err := req.RequestWith(ctx, r.conns[id])
	if err != nil {
		r.hangUp(id)
		return nil, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return nil, errors.Join(errNoRecords, kerr.ErrorForCode(resp.ErrorCode))
	}
	answer := &resp.Topics[0].Partitions[0]
	return answer, kerr.ErrorForCode(answer.ErrorCode)
}
