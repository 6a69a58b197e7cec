package partition

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
	"sazava/internal/wake"
	"sazava/storage/producers"
)

// Append writes one batch as the leader. It waits for neither peers nor fsync.
func (p *Partition) Append(w Write) (Receipt, error) {
	if p.log == nil {
		return Receipt{}, kerr.KafkaStorageError
	}
	if w.TopicID != p.TopicID && w.TopicID != (metadata.TopicID{}) {
		return Receipt{}, kerr.NotLeaderForPartition
	}
	checked, err := p.log.Check(w.Records, w.Origin, w.Now)
	if err != nil {
		return Receipt{}, coded(err)
	}
	if !p.writeMu.TryLock() {
		// A leader that has resigned for a write that hangs must not collect the retries behind it.
		if p.ledByAnother() {
			return Receipt{}, kerr.NotLeaderForPartition
		}
		p.writeMu.Lock()
	}
	defer p.writeMu.Unlock()
	if w.At != nil && *w.At != p.log.Offsets().End {
		return Receipt{}, ErrEndMoved
	}
	epoch, flushes, err := p.beginAppend(&w)
	if err != nil {
		return Receipt{}, err
	}
	appended, err := p.log.Append(checked, producers.AppendOptions{
		LeaderEpoch: epoch, Origin: w.Origin, Guard: w.Guard, TransactionV2: w.TransactionV2, Now: w.Now, Sender: w.Sender, Ending: w.Ending,
		AwaitsSync: flushes && w.AcksAll,
	})
	if err != nil {
		p.abandonAppend(w.Now)
		return Receipt{}, coded(err)
	}
	p.endAppend(appended.EndOffset, w.Now)
	if !appended.Duplicate {
		p.traffic.recordsIn.Add(appended.EndOffset - appended.BaseOffset)
		p.traffic.bytesIn.Add(int64(len(w.Records)))
	}
	return Receipt{
		BaseOffset: appended.BaseOffset, EndOffset: appended.EndOffset,
		LogAppendTime: appended.LogAppendTime, LogStartOffset: appended.LogStartOffset,
		LeaderEpoch: epoch, AcksAll: w.AcksAll,
	}, nil
}

func (p *Partition) ledByAnother() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.core.State().Leader != p.host.NodeID
}

func (p *Partition) beginAppend(w *Write) (epoch int32, flushes bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.leadIfElected() // this append may have got writeMu ahead of leadLater
	if err := p.core.BeginAppend(w.LeaderEpoch, w.AcksAll, w.Now); err != nil {
		return 0, false, err
	}
	p.arm(w.Now)
	return p.core.State().LeaderEpoch, p.flushes, nil
}

func (p *Partition) endAppend(end int64, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.core.EndAppend(end, now)
	p.followers.fire()
	p.syncIfDue(now)
	p.react(now)
}

func (p *Partition) abandonAppend(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.core.EndAppend(0, now)
	p.checkHealth()
}

// Settled reports whether the receipt may be acknowledged. If it is too early
// to tell, s is notified when that may have changed.
func (p *Partition) Settled(r Receipt, s wake.Signal) (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	done, err := p.core.Settled(r.LeaderEpoch, r.EndOffset, r.AcksAll)
	switch {
	case done || err != nil:
	case r.AcksAll:
		p.await(s, r.EndOffset)
	default:
		p.await(s, onSync)
	}
	return done, err
}

// BeginVerification returns the guard for a transactional batch, and whether
// the coordinator must be asked first.
func (p *Partition) BeginVerification(producerID int64, epoch int16, firstSequence int32, now time.Time) (producers.Guard, bool, error) {
	if _, err := p.leaderEpoch(AnyEpoch); err != nil {
		return 0, false, err
	}
	guard, needed, err := p.log.BeginVerification(producerID, epoch, firstSequence, now)
	return guard, needed, coded(err)
}

// leaderEpoch returns the epoch in which the replica leads, if the caller's agrees.
func (p *Partition) leaderEpoch(callers int32) (int32, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.core.State().LeaderEpoch, p.core.CheckLeader(callers)
}
