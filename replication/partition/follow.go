package partition

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/wake"
	"sazava/protocol/records"
	"sazava/replication/replica"
	"sazava/storage/vfs"
)

var (
	// ErrSyncing means that the log's end may not be acknowledged before an fsync ends.
	ErrSyncing = errors.New("the log is waiting for an fsync")
	// ErrRefused means that the leader sent bytes that do not continue the log. Its own may be damaged.
	ErrRefused = errors.New("the leader sent no sound batch")
	errNoCut   = errors.New("the leader reports a fork that truncation does not remove")
)

// A Position is what a follower tells its leader.
type Position struct {
	LeaderEpoch, LastEpoch int32
	Start, End, Cleaned    int64
	Throttle               Throttle
}

// Position returns where to fetch from. With ErrSyncing, synced is notified when it is worth asking again.
func (p *Partition) Position(leader int32, synced wake.Signal) (Position, error) {
	p.writeMu.Lock()
	defer p.writeMu.Unlock()
	if err := p.dropUnsureTail(leader); err != nil {
		return Position{}, err
	}
	at, err := p.position(leader, synced)
	if err != nil || at.LastEpoch >= 0 {
		return at, err
	}
	// With no epochs to compare, only what is committed is known to match the leader.
	if committed := p.log.Offsets().HighWatermark; committed < at.End {
		if err := p.afterWrite(p.truncate(committed)); err != nil {
			return at, err
		}
		return p.position(leader, synced)
	}
	return at, nil
}

func (p *Partition) position(leader int32, synced wake.Signal) (Position, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.core.Source() != leader {
		return Position{}, ErrNotFollowing
	}
	if p.flushes && p.syncIfDue(p.host.Scheduler.Now()) {
		p.await(synced, onSync)
		return Position{}, ErrSyncing
	}
	offsets := p.log.Offsets()
	return Position{
		LeaderEpoch: p.core.State().LeaderEpoch, LastEpoch: p.log.LastEpoch(),
		Start: offsets.Start, End: offsets.End, Cleaned: p.log.CleanedThrough(),
		Throttle: p.throttle(p.config.FollowerThrottledReplicas, p.host.NodeID),
	}, nil
}

// Replicate applies the leader's answer to a fetch from the given position.
func (p *Partition) Replicate(leader int32, at Position, answer *kmsg.FetchResponseTopicPartition, now time.Time) error {
	p.writeMu.Lock()
	defer p.writeMu.Unlock()
	if !p.follows(leader, at.LeaderEpoch) {
		return ErrNotFollowing
	}
	if leaderTime, ok := records.LeaderTime(&answer.UnknownTags); ok {
		p.log.SetLeaderTime(leaderTime)
	}
	switch fork := answer.DivergingEpoch; {
	case answer.ErrorCode == kerr.OffsetOutOfRange.Code && at.End <= answer.LogStartOffset && at.Start < answer.LogStartOffset:
		return p.afterWrite(p.restartAt(answer.LogStartOffset))
	case answer.ErrorCode == kerr.OffsetOutOfRange.Code && at.LastEpoch < 0 && answer.HighWatermark >= 0 && answer.HighWatermark < at.End:
		return p.afterWrite(p.truncate(answer.HighWatermark))
	case answer.ErrorCode == kerr.OffsetMovedToTieredStorage.Code:
		return p.restartAbove(at, answer)
	case answer.ErrorCode != 0:
		return kerr.ErrorForCode(answer.ErrorCode)
	case fork.EndOffset >= 0:
		err := p.truncate(replica.Cut(p.log, at.End, replica.Fork{Epoch: fork.Epoch, End: fork.EndOffset}))
		if err == nil && p.log.Offsets().End == at.End && p.log.LastEpoch() == at.LastEpoch {
			return errNoCut
		}
		return p.afterWrite(err)
	}
	return p.afterWrite(p.extend(at.LeaderEpoch, answer, now))
}

func (p *Partition) follows(leader, epoch int32) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.core.Source() == leader && p.core.State().LeaderEpoch == epoch
}

func (p *Partition) extend(epoch int32, answer *kmsg.FetchResponseTopicPartition, now time.Time) error {
	err := p.appendReplicated(answer.RecordBatches, epoch, now)
	if err != nil && !errors.Is(err, vfs.ErrDiskFull) { // a full disk must hear what it may delete
		return err
	}
	offsets := p.log.Offsets()
	committed := min(answer.HighWatermark, offsets.End)
	p.mu.Lock()
	p.syncIfDue(now)
	p.commit(committed)
	p.setRemovalBound(records.CompactionOffset(&answer.UnknownTags))
	p.mu.Unlock()
	if start := min(answer.LogStartOffset, committed); start > offsets.Start {
		return errors.Join(err, p.log.AdvanceStart(start))
	}
	return err
}

func (p *Partition) appendReplicated(batches []byte, epoch int32, now time.Time) error {
	if len(batches) == 0 {
		return nil
	}
	end := p.log.Offsets().End
	err := p.log.AppendReplicated(batches, epoch, now)
	if errors.Is(err, records.ErrCorrupt) || err == nil && p.log.Offsets().End == end {
		p.doubtAgainstLeader(batches)
		return errors.Join(ErrRefused, err)
	}
	return err
}

func (p *Partition) truncate(offset int64) error {
	if committed := p.log.Offsets().HighWatermark; offset < committed {
		p.host.Logger.Warn().Stringer("partition", p.Name).Int64("from", offset).Int64("to", committed).
			Msg("dropping committed records that the leader lacks")
	}
	defer p.rewound()
	return p.log.TruncateTo(offset)
}

func (p *Partition) restartAt(start int64) error {
	p.host.Logger.Info().Stringer("partition", p.Name).Int64("offset", start).Msg("restarting a replica at its leader's log start")
	defer p.rewound()
	return p.log.ResetTo(start)
}

// rewound follows a cut, which moves the log's high watermark with it.
func (p *Partition) rewound() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.highWatermark = p.log.Offsets().HighWatermark
	p.consumers.fire()
}

// afterWrite returns err, having taken the replica out of service if its disk is the cause.
func (p *Partition) afterWrite(err error) error {
	if err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.checkHealth()
	}
	return err
}
