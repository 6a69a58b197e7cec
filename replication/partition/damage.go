package partition

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/protocol/records"
	"sazava/storage"
)

// MendingReader is the replica id of a broker that looks for a copy of damaged records.
// It may read all of any replica. A release that does not know the id takes it for a consumer's.
const MendingReader = -4

// reportDamage needs mu held.
func (p *Partition) reportDamage() {
	if _, damaged := p.log.Damage(0); damaged {
		p.host.Repair(p)
	}
}

// Damage returns the first offsets, of those from offset on, that wait for a Patch.
func (p *Partition) Damage(offset int64) (storage.Damage, bool) {
	if p.Closed() || p.log.Err() != nil {
		return storage.Damage{}, false
	}
	return p.log.Damage(offset)
}

// OtherReplicas returns the brokers that may have a copy, the leader first. They are not known before the first Apply.
func (p *Partition) OtherReplicas() (ids []int32, known bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	state := p.core.State()
	ids = slices.DeleteFunc(slices.Clone(state.Replicas), func(id int32) bool { return id == p.host.NodeID })
	if i := slices.Index(ids, state.Leader); i > 0 {
		ids[0], ids[i] = ids[i], ids[0]
	}
	return ids, len(state.Replicas) > 0
}

// Patch mends the log with other replicas' copies, in any role.
func (p *Partition) Patch(patch storage.Patch) (storage.Patched, error) {
	p.writeMu.Lock()
	defer p.writeMu.Unlock()
	if p.Closed() {
		return storage.Waiting, nil
	}
	return p.log.Patch(patch)
}

// inspectForMending gives as the log's start the first offset, from the one that is asked for, that it can supply.
func (p *Partition) inspectForMending(c *Cursor, answer *records.FetchedPartition) (View, error) {
	offsets := p.log.Offsets()
	from := max(c.Offset, offsets.Start, offsets.LocalStart)
	for {
		damage, ok := p.log.Damage(from)
		if !ok || damage.From > from || damage.To <= from {
			break
		}
		from = damage.To
	}
	if from >= offsets.End {
		return View{}, kerr.OffsetOutOfRange
	}
	answer.HighWatermark, answer.LastStableOffset, answer.LogStartOffset = offsets.HighWatermark, offsets.LastStable, from
	return View{Limit: offsets.End, epoch: p.core.State().LeaderEpoch}, nil
}

// dropUnsureTail lets a follower fetch again what recovery could only guess the extent of. It needs writeMu held.
func (p *Partition) dropUnsureTail(leader int32) error {
	if p.log == nil {
		return nil
	}
	from, unsure := p.log.UnsureTail()
	if !unsure {
		return nil
	}
	p.mu.Lock()
	free := p.core.Source() == leader && !p.electable(p.core.State())
	p.mu.Unlock()
	if !free {
		return nil
	}
	defer p.rewound()
	return p.afterWrite(p.log.TruncateTo(from))
}
