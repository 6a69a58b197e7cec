package partition

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/wake"
	"sazava/storage"
	"sazava/storage/producers"
)

var noOffset = ListedOffset{Offset: -1, Timestamp: -1, LeaderEpoch: -1}

// Offsets returns one snapshot of the log's offsets.
func (p *Partition) Offsets() storage.Offsets {
	if p.log == nil {
		return storage.Offsets{}
	}
	return p.log.Offsets()
}

// Producers returns the producers that this replica knows, whether or not it leads.
func (p *Partition) Producers() ([]producers.ProducerInfo, error) {
	p.mu.Lock()
	err := p.core.CheckEpoch(AnyEpoch)
	p.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return p.log.Producers(), nil
}

// ListOffset answers a query by time, or for one end of the log.
func (p *Partition) ListOffset(q OffsetQuery) (ListedOffset, error) {
	start, latest, current, err := p.bounds(q)
	if err != nil {
		return noOffset, err
	}
	switch q.Timestamp {
	case EarliestLocal:
		start = max(start, p.log.Offsets().LocalStart)
		fallthrough
	case Earliest:
		return ListedOffset{Offset: start, Timestamp: -1, LeaderEpoch: p.log.EpochAt(start)}, nil
	case LatestTiered, PendingUpload:
		return p.listCopied(q, latest.LeaderEpoch)
	case Latest:
		if !current {
			return noOffset, kerr.OffsetNotAvailable
		}
		return latest, nil
	}
	found, err := p.search(q, latest)
	switch err = p.checkEpochAfterRead(latest.LeaderEpoch, err); {
	case err != nil:
		return noOffset, err
	case !current && (found.Offset < 0 || q.Timestamp == MaxTimestamp):
		return noOffset, kerr.OffsetNotAvailable
	}
	return found, nil
}

// bounds also reports whether latest is sure to be no lower than an earlier leader's answer.
func (p *Partition) bounds(q OffsetQuery) (start int64, latest ListedOffset, current bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if q.AnyReplica {
		err = p.core.CheckEpoch(q.LeaderEpoch)
	} else {
		err = p.core.CheckLeader(q.LeaderEpoch)
	}
	if err != nil {
		return 0, noOffset, false, err
	}
	offsets := p.log.Offsets()
	latest = ListedOffset{Offset: offsets.HighWatermark, Timestamp: -1, LeaderEpoch: p.core.State().LeaderEpoch}
	switch {
	case q.Uncommitted:
		latest.Offset = offsets.End
	case q.ReadCommitted:
		latest.Offset = offsets.LastStable
	}
	return offsets.Start, latest, q.Uncommitted || !p.core.Leads() || p.core.WatermarkCurrent(), nil
}

func (p *Partition) search(q OffsetQuery, latest ListedOffset) (ListedOffset, error) {
	found, err := p.searchBothTiers(q, latest)
	if err != nil || found.Offset < 0 {
		return noOffset, err
	}
	return ListedOffset{Offset: found.Offset, Timestamp: found.Timestamp, LeaderEpoch: p.log.EpochAt(found.Offset)}, nil
}

// EndOfEpoch returns the largest epoch not above the given one and where it ends, or -1 for both.
func (p *Partition) EndOfEpoch(leaderEpoch, epoch int32) (int32, int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.core.CheckLeader(leaderEpoch); err != nil || epoch < 0 {
		return -1, -1, err
	}
	found, end := p.log.EndOfEpoch(epoch)
	return found, end, nil
}

// DeleteRecords moves the leader's log start to offset, where -1 is the high
// watermark, and returns that offset.
func (p *Partition) DeleteRecords(offset int64) (int64, error) {
	p.writeMu.Lock()
	defer p.writeMu.Unlock()
	offset, err := p.checkDeletion(offset)
	if err != nil {
		return -1, err
	}
	if err := p.afterWrite(p.log.AdvanceStart(offset)); err != nil {
		return -1, coded(err)
	}
	p.LogChanged()
	return offset, nil
}

func (p *Partition) checkDeletion(offset int64) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.core.CheckLeader(AnyEpoch); err != nil {
		return -1, err
	}
	switch committed := p.core.HighWatermark(); {
	case p.config.Compact && !p.config.Delete:
		return -1, kafkaerr.New(kerr.PolicyViolation, "the cleanup.policy of %s does not include delete", p.Name)
	case offset == -1:
		return committed, nil
	case offset < 0 || offset > committed:
		return -1, kerr.OffsetOutOfRange
	}
	return offset, nil
}

// AwaitDeletion waits until the log of every live replica starts at offset or
// later, the leader's durably, and returns the lowest start.
func (p *Partition) AwaitDeletion(ctx context.Context, offset int64) (int64, error) {
	if err := p.afterWrite(p.log.SyncStart()); err != nil {
		return -1, coded(err)
	}
	changed := wake.NewSignal()
	defer p.Forget(changed)
	for {
		lowest, err := p.lowWatermark(changed)
		if err != nil || lowest >= offset {
			return lowest, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return lowest, kerr.RequestTimedOut
		}
	}
}

func (p *Partition) lowWatermark(changed wake.Signal) (int64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.core.CheckLeader(AnyEpoch); err != nil {
		return -1, err
	}
	p.await(changed, everyone)
	return p.core.LowWatermark(p.log.Offsets().Start), nil
}
