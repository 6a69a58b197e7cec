package partition

import (
	"context"
	"errors"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage"
	"sazava/storage/epochs"
	"sazava/storage/tier"
)

var (
	errNoTier     = errors.New("the records are in the object store, and this broker lacks remote.log.storage.system.enable")
	errRestarting = errors.New("the replica waits for the object store, to begin above its leader's copies")
)

// Remote returns the replica's part in tiered storage, or nil if it has none.
func (p *Partition) Remote() *tier.Replica {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.remote == nil && p.usesTier() {
		return p.attach()
	}
	return p.remote
}

// LacksTier reports whether the replica needs tiered storage, and its broker has none.
func (p *Partition) LacksTier() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.host.Tier == nil && p.usesTier() && (!p.config.Purges() || p.log.Offsets().Start < p.log.Offsets().LocalStart)
}

func (p *Partition) usesTier() bool {
	if p.log == nil || p.config == nil {
		return false
	}
	offsets := p.log.Offsets()
	return p.config.RemoteStorage || p.config.Purges() || offsets.Start < offsets.LocalStart || p.restoring()
}

// attach needs mu held.
func (p *Partition) attach() *tier.Replica {
	if p.remote == nil && p.host.Tier != nil {
		p.remote = p.host.Tier.Attach(p, p.log, p.Name, p.TopicID)
	}
	return p.remote
}

// AwaitRestore keeps the replica from leading until its log reaches end. It comes before the first Apply.
func (p *Partition) AwaitRestore(end int64) { p.restoresTo = end }

func (p *Partition) restoring() bool {
	return p.core.Elected() && (p.restoresTo > 0 && p.log.Offsets().End < p.restoresTo || p.mayHaveLostAll())
}

// mayHaveLostAll reports whether an elected replica's log may be empty only because every disk that had records is gone.
// Where another replica is in sync, or this one has led before, it is known to be empty, and no election waits for the store.
func (p *Partition) mayHaveLostAll() bool {
	state := p.core.State()
	if state.LeaderEpoch == p.emptyIn || len(state.ISR) > 1 || p.config.Purges() {
		return false
	}
	clean := state.Election == metadata.CleanElection
	hasObjects := p.config.RemoteStorage && (!clean || p.host.Tier == nil) || p.host.Tier != nil && p.host.Tier.HasObjects(p.TopicID)
	return hasObjects && p.log.Offsets().End == 0 && (!clean || p.log.LastEpoch() < 0)
}

// TierRole implements tier.Owner.
func (p *Partition) TierRole() tier.Role {
	p.mu.Lock()
	defer p.mu.Unlock()
	role := tier.Role{
		Epoch: p.core.State().LeaderEpoch, Config: p.config, Leads: p.core.Leads(), Restoring: p.restoring(),
		Closed: p.closed || p.core.Failed() || p.core.Mending(),
	}
	if role.Leads {
		role.LowWatermark = p.core.LowWatermark(p.log.Offsets().Start)
	}
	return role
}

// TierChanged implements tier.Owner.
func (p *Partition) TierChanged() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.consumers.fire()
	p.reviewSource()
}

// RaiseStart implements tier.Owner.
func (p *Partition) RaiseStart(epoch int32, offset int64) error {
	p.writeMu.Lock()
	defer p.writeMu.Unlock()
	if role := p.TierRole(); role.Closed || role.Epoch != epoch {
		return records.ErrTruncated
	}
	if err := p.afterWrite(p.log.AdvanceStart(offset)); err != nil {
		return err
	}
	p.LogChanged()
	return nil
}

// Seed implements tier.Owner.
func (p *Partition) Seed(epoch int32, prefix storage.Prefix) error {
	p.writeMu.Lock()
	defer p.writeMu.Unlock()
	if role := p.TierRole(); role.Closed || role.Epoch != epoch || !role.Restoring {
		return records.ErrTruncated
	}
	if prefix.End > 0 {
		if err := p.afterWrite(p.log.RestartAbove(prefix)); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.emptyIn = epoch
	p.leadIfElected()
	return nil
}

// redirectFollower tells one that lacks what the leader has only in the store to begin above a copy, which it names as it would a fork.
// It needs mu held.
func (p *Partition) redirectFollower(r *Reader, c *Cursor, offsets storage.Offsets, answer *records.FetchedPartition) error {
	offloaded := c.Offset < offsets.LocalStart
	skips := p.config.Copies() && c.Offset == c.Start && !p.core.InSync(r.ID) && p.host.Tier != nil && p.host.Tier.Settings().FromLastTiered
	if !offloaded && !skips {
		return nil
	}
	if p.attach() == nil {
		return coded(errNoTier)
	}
	switch point, known := p.remote.RestartPoint(p.core.State().LeaderEpoch, skips); {
	case known && c.Offset <= point.Start:
		answer.DivergingEpoch, answer.DivergingEndOffset = point.Epoch, point.Start+1
		return kerr.OffsetMovedToTieredStorage
	case offloaded:
		return kerr.OffsetNotAvailable
	}
	return nil
}

// restartAbove follows redirectFollower. It needs writeMu held, and does not wait for the store.
func (p *Partition) restartAbove(at Position, answer *kmsg.FetchResponseTopicPartition) error {
	p.mu.Lock()
	remote := p.attach()
	p.mu.Unlock()
	if remote == nil {
		return errNoTier
	}
	prefix, err := remote.TakePrefix(at.LeaderEpoch, epochs.Entry{Epoch: answer.DivergingEpoch.Epoch, Start: answer.DivergingEpoch.EndOffset - 1})
	if prefix == nil || prefix.End <= max(at.End, answer.LogStartOffset) {
		return errors.Join(errRestarting, err)
	}
	// The copy's maker may have had a start that this leader never heard of. Below that, the index may lack the epochs and the store the records.
	prefix.Start = max(prefix.Start, answer.LogStartOffset)
	p.host.Logger.Info().Stringer("partition", p.Name).Int64("offset", prefix.End).Msg("restarting a replica above what is in the object store")
	defer p.rewound()
	return p.afterWrite(p.log.RestartAbove(*prefix))
}

// mayBeOffloaded keeps with the leader a consumer that a follower could not serve from its disk. It needs mu held.
func (p *Partition) mayBeOffloaded(offset int64, offsets storage.Offsets) bool {
	return offset < offsets.LocalStart || p.remote != nil && !p.config.Purges() && p.remote.MayBeOffloaded(p.core.State().LeaderEpoch, offset)
}

// readOffloaded is a consumer's read from an offset that is only in the store. It may go on into the local segments.
func (p *Partition) readOffloaded(r *Reader, offset int64, view View, maxBytes int, atLeastOne bool) (storage.Read, []records.AbortedTransaction, error) {
	remote := p.Remote()
	if remote == nil {
		return storage.Read{}, nil, errNoTier
	} else if !p.TierRole().Leads {
		return storage.Read{}, nil, records.ErrTruncated
	}
	read, aborted, err := remote.Read(tier.Query{
		Epoch: view.epoch, Offset: offset, Limit: view.Limit, MaxBytes: maxBytes, AtLeastOne: atLeastOne, ReadCommitted: r.ReadCommitted,
	})
	if start := p.log.Offsets().Start; err != nil && offset < start { // retention has overtaken the read
		return storage.Read{}, nil, storage.ErrOutOfRange
	}
	if err != nil || read.Region.Size > 0 || read.Next == offset {
		return read, aborted, err
	}
	// Compaction has left no record up to Next.
	next := min(read.Next, view.Limit)
	if read, aborted, err = p.readFromDisk(r, next, view, maxBytes, atLeastOne); err == nil && read.Region.Size == 0 && !read.More {
		empty := batch.Empty(offset, int32(min(next-offset-1, math.MaxInt32)), p.log.EpochAt(offset))
		read = storage.Read{Region: records.RegionOf(empty), Next: empty.LastOffset() + 1}
	}
	return read, aborted, err
}

// download is ReadLocal from an offset that is only in the store.
func (p *Partition) download(offset int64, epoch int32) (batches []byte, err error) {
	err = p.askTier(OffsetQuery{}, func(ctx context.Context, remote *tier.Replica) (err error) {
		batches, err = remote.Download(ctx, epoch, offset)
		return err
	})
	return batches, err
}

// searchBothTiers starts again if segments leave the disk meanwhile, or retention overtakes it.
func (p *Partition) searchBothTiers(q OffsetQuery, latest ListedOffset) (records.TimedOffset, error) {
	for range searchAttemptsMax {
		before := p.log.Offsets()
		found, err := p.searchOnce(q, before, latest)
		if after := p.log.Offsets(); after.Start == after.LocalStart && before.Start == before.LocalStart || after.LocalStart == before.LocalStart && (err == nil || after.Start == before.Start) {
			return found, err
		}
	}
	return records.TimedOffset{}, records.ErrTruncated
}

const searchAttemptsMax = 4

func (p *Partition) searchOnce(q OffsetQuery, offsets storage.Offsets, latest ListedOffset) (found records.TimedOffset, err error) {
	if q.Timestamp == MaxTimestamp {
		found, err = p.log.MaxTimestampOffset(latest.Offset)
	} else {
		found, err = p.log.OffsetForTime(q.Timestamp, latest.Offset)
	}
	limit := min(offsets.LocalStart, latest.Offset)
	if err != nil || offsets.Start >= limit {
		return found, err
	}
	err = p.askTier(q, func(ctx context.Context, remote *tier.Replica) error {
		timestamp := q.Timestamp
		if timestamp == MaxTimestamp {
			if timestamp, err = remote.MaxTimestamp(ctx, latest.LeaderEpoch, offsets.Start, limit); err != nil || timestamp < max(found.Timestamp, 0) {
				return err
			}
		}
		older, err := remote.OffsetForTime(ctx, latest.LeaderEpoch, timestamp, offsets.Start, limit)
		if older.Offset >= 0 {
			found = older
		}
		return err
	})
	return found, err
}

// askTier waits for the store under no lock.
func (p *Partition) askTier(q OffsetQuery, ask func(context.Context, *tier.Replica) error) error {
	remote := p.Remote()
	if remote == nil {
		return errNoTier
	} else if !p.TierRole().Leads {
		return records.ErrTruncated
	}
	ctx := q.Context
	if ctx == nil {
		ctx = context.Background()
	}
	ctx, cancel := context.WithTimeout(ctx, p.host.Tier.Settings().ListOffsetsTimeout)
	defer cancel()
	return ask(ctx, remote)
}

// listCopied answers the queries for the last copied offset, and for the one after it.
func (p *Partition) listCopied(q OffsetQuery, epoch int32) (ListedOffset, error) {
	if p.Remote() == nil || p.TierRole().Config.Purges() {
		return noOffset, nil
	}
	var end int64
	err := p.askTier(q, func(ctx context.Context, remote *tier.Replica) (err error) {
		end, err = remote.CopiedEnd(ctx, epoch)
		return err
	})
	if err = p.checkEpochAfterRead(epoch, err); err != nil || end < 0 {
		return noOffset, err
	}
	if q.Timestamp == LatestTiered {
		end--
	}
	return ListedOffset{Offset: end, Timestamp: -1, LeaderEpoch: p.log.EpochAt(end)}, nil
}
