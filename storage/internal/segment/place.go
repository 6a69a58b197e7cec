package segment

import (
	"math"
	"math/bits"

	"sazava/storage/epochs"
)

// No checksum covers a batch's base offset or leader epoch, so its neighbours must vouch for them.

// A place is what surrounds a batch whose checksum is good.
type place struct {
	*Bounds
	segmentBase int64
	// next and epoch are where the last sound batch left off.
	next      int64
	epoch     int32
	afterHole bool
	// later holds the headers of up to two batches that follow, which may be damaged too.
	later []header
}

func oneBitApart(a, b int64) bool { return bits.OnesCount64(uint64(a^b)) == 1 }

func (p *place) fits(base, span int64) bool {
	return base >= p.next && base <= p.Ceiling-span && base+span-1-p.segmentBase <= math.MaxInt32
}

// leapt tells a base offset that has risen from a gap that compaction left.
func (p *place) leapt(base, span int64) bool {
	switch {
	case base == p.next || len(p.later) == 0 && base+span == p.Reaches:
		return false
	case len(p.later) == 0:
		// The log once ended at Reaches, and compaction has not touched the active segment since.
		passedOver := p.next+span == p.Reaches || p.next < p.Reaches && p.Reaches <= base
		return !p.afterHole && (passedOver || p.Gapless && oneBitApart(base, p.next))
	case p.later[0].base() >= base+span || p.later[0].base() < p.next+span:
		return false
	}
	// The two overlap. This one is to blame unless the next would fit behind it.
	limit := p.Ceiling
	if len(p.later) > 1 {
		limit = p.later[1].base()
	}
	return p.later[0].base() == p.next+span || limit-p.later[0].span() < base+span
}

// baseOffset returns the base offset that the batch must have, unless that cannot be told.
func (p *place) baseOffset(h *header) (int64, bool) {
	base, span := h.base(), h.span()
	if p.fits(base, span) && !p.leapt(base, span) {
		return base, true
	}
	limit := p.Ceiling
	if len(p.later) > 0 {
		limit = p.later[0].base()
	} else if p.Reaches == p.next+span {
		limit = p.Reaches
	}
	if p.fits(p.next, span) && (limit == p.next+span || p.Gapless && !p.afterHole && oneBitApart(base, p.next)) {
		return p.next, true
	}
	if p.Gapless {
		return limit - span, p.afterHole && p.fits(limit-span, span) && oneBitApart(base, limit-span)
	}
	found, count := int64(0), 0
	for bit := range 64 {
		if candidate := base ^ 1<<bit; p.fits(candidate, span) && candidate+span <= limit {
			found, count = candidate, count+1
		}
	}
	return found, count == 1
}

// leaderEpoch returns the epoch that the batch at base must have. If the next batch
// disagrees with the history too, it is the history that is disputed.
func (p *place) leaderEpoch(h *header, base int64) (epoch int32, disputed bool) {
	epoch = h.epoch()
	if len(p.History) > 0 {
		known := p.History.At(base)
		if disputed = known != epoch && (known == epochs.None || p.disputes(epoch)); !disputed {
			return known, false
		}
	}
	after := p.EpochAfter
	if len(p.later) > 0 {
		after = p.later[0].epoch()
	}
	risen := after != epochs.None && p.epoch <= after && after < epoch && (len(p.later) < 2 || p.later[1].epoch() < epoch)
	switch {
	case epoch >= p.epoch && !risen:
		return epoch, disputed
	case after < p.epoch || p.epoch != epochs.None && oneBitApart(int64(uint32(epoch)), int64(uint32(p.epoch))):
		return max(p.epoch, 0), disputed
	}
	return max(after, 0), disputed
}

// disputes reports whether a neighbour has the same epoch, though the history denies it that too.
func (p *place) disputes(epoch int32) bool {
	return len(p.later) > 0 && p.later[0].epoch() == epoch && p.History.At(p.later[0].base()) != epoch ||
		p.epoch == epoch && p.History.At(p.next-1) != epoch
}
