package partition

import (
	"slices"

	"sazava/internal/metadata"
	"sazava/protocol/batch"
)

// No checksum covers a batch's leader epoch, and recovery has nothing to hold the
// last batch's against. Where only that batch claims an epoch, and the cluster
// contradicts it, it is dropped as if the crash had torn it. Nobody counts on
// this replica then, so the batch is elsewhere if it was committed.
// A sole replica keeps the batch, and the partition goes on above its epoch.

// DoubtLastEpoch drops a last batch whose corrupt epoch could win a best-log election.
// It may wait for the disk. Call it once, before the first Apply.
func (p *Partition) DoubtLastEpoch(state *metadata.Partition) {
	restored := state.AllMustReport && state.Leader == metadata.NoLeader
	if p.log == nil || p.log.LastEpoch() <= state.LeaderEpoch || restored || p.electable(state) || len(state.Replicas) == 1 {
		return
	}
	p.writeMu.Lock()
	defer p.writeMu.Unlock()
	if start, lone := p.loneEpoch(); lone && p.dropEpoch(start) == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.core.Reopen(p.log.LastEpoch())
	}
}

// doubtAgainstLeader follows a refusal of the leader's batches, which would
// otherwise be refused for ever. It needs writeMu held.
func (p *Partition) doubtAgainstLeader(batches []byte) {
	first, _, err := batch.Next(batches)
	if err != nil || first.LeaderEpoch() >= p.log.LastEpoch() || p.doubted {
		return
	}
	start, lone := p.loneEpoch()
	p.mu.Lock()
	p.doubted = lone && !p.electable(p.core.State())
	if p.doubted {
		// Its last fetch may yet admit it.
		p.core.LoseRecords()
		p.announce(p.host.Scheduler.Now())
	}
	p.mu.Unlock()
	if p.doubted {
		_ = p.dropEpoch(start) // it has acted on the error
	}
}

func (p *Partition) electable(state *metadata.Partition) bool {
	return slices.Contains(state.ISR, p.host.NodeID) || slices.Contains(state.ELR, p.host.NodeID)
}

// loneEpoch returns where the last epoch starts, and whether it has just one batch.
func (p *Partition) loneEpoch() (start int64, lone bool) {
	offsets := p.log.Offsets()
	_, start = p.log.EndOfEpoch(p.log.LastEpoch() - 1)
	start = max(start, offsets.Start)
	read, err := p.log.Read(start, offsets.End, 1, true)
	if err != nil || read.Region.Size == 0 {
		return start, false
	}
	read.Region.Release()
	return start, read.Next == offsets.End
}

func (p *Partition) dropEpoch(start int64) error {
	p.host.Logger.Warn().Stringer("partition", p.Name).Int64("offset", start).Int32("epoch", p.log.LastEpoch()).
		Msg("dropping a last batch whose leader epoch cannot be right, to fetch it again")
	err := p.log.TruncateTo(start)
	p.rewound()
	return p.afterWrite(err)
}
