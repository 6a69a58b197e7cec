package partition

import (
	"errors"
	"slices"
	"time"

	"sazava/internal/metadata"
	"sazava/storage"
)

// mendWait spaces the attempts to mend a log on a full disk.
const mendWait = 500 * time.Millisecond

// Disk names where the log is. Logs that share it stall together.
func (p *Partition) Disk() string { return p.log.Disk() }

// leadSoon has an elected replica lead without waiting for writeMu. It needs mu held.
func (p *Partition) leadSoon() {
	switch {
	case !p.core.Elected() || p.restoring():
	case p.writeMu.TryLock():
		defer p.writeMu.Unlock()
		p.leadIfElected()
	default:
		p.leadLater()
	}
}

// leadLater resigns if a write from before the election never ends.
func (p *Partition) leadLater() {
	epoch := p.core.State().LeaderEpoch
	patience := p.host.Scheduler.AfterFunc(p.lagMax/2, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.core.StallElection(epoch)
		p.react(p.host.Scheduler.Now())
	})
	p.host.Scheduler.Go(func() {
		p.writeMu.Lock()
		defer p.writeMu.Unlock()
		patience.Stop()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.leadIfElected()
	})
}

func (p *Partition) shrinks(isr []metadata.Member) bool {
	return slices.ContainsFunc(p.core.State().ISR, func(id int32) bool {
		return !slices.ContainsFunc(isr, func(m metadata.Member) bool { return m.Broker == id })
	})
}

// submitUnlessStalled first reads what the followers lack. If that hangs they
// are not to blame, and the leader resigns instead.
func (p *Partition) submitUnlessStalled(shrink metadata.Proposal) {
	resign := shrink
	resign.Kind, resign.ISR = metadata.ProposeResign, nil
	if p.probing {
		p.submit(resign)
		return
	}
	p.probing = true
	submitted := false
	submitOnce := func(proposal metadata.Proposal) {
		if !submitted && !p.closed {
			submitted = true
			p.submit(proposal)
		}
	}
	patience := p.host.Scheduler.AfterFunc(p.lagMax/4, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		submitOnce(resign)
	})
	p.host.Scheduler.Go(func() {
		p.probe()
		patience.Stop()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.probing = false
		submitOnce(shrink)
	})
}

// probe leaves errors to the log, which tells of those that matter.
func (p *Partition) probe() {
	offsets := p.log.Offsets()
	if read, err := p.log.Read(offsets.HighWatermark, offsets.End, 1, true); err == nil && read.Region.Size > 0 {
		_, _ = read.Region.Source.ReadAt(make([]byte, 1), read.Region.Position)
		read.Region.Release()
	}
}

func (p *Partition) mendIfDue() {
	if p.core.Mending() && !p.mending && !p.closed {
		p.mending = true
		p.host.Scheduler.Go(p.mend)
	}
}

func (p *Partition) mend() {
	p.writeMu.Lock()
	defer p.writeMu.Unlock()
	if p.Closed() {
		return
	}
	err := p.log.Mend()
	p.mu.Lock()
	defer p.mu.Unlock()
	if errors.Is(err, storage.ErrNeedsMending) {
		p.host.Scheduler.AfterFunc(mendWait, p.mendAgain)
		return
	}
	p.mending = false
	if err != nil {
		p.fail(err)
		return
	}
	p.highWatermark = p.log.Offsets().HighWatermark
	p.core.Mended()
	p.reportDamage()
	p.announce(p.host.Scheduler.Now())
}

func (p *Partition) mendAgain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mending = false
	p.mendIfDue()
}
