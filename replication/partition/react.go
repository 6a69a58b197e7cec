package partition

import (
	"slices"
	"time"

	"sazava/internal/metadata"
)

// announce follows a change of role, ISR or settings, after which everyone must look again.
func (p *Partition) announce(now time.Time) {
	if p.log != nil {
		p.log.SetFollowing(!p.core.Leads())
		p.reportDamage()
	}
	if p.core.Leads() {
		p.boundRemoval()
	}
	if p.core.Leads() || p.core.Stands() {
		p.syncIfDue(now)
	}
	p.mendIfDue()
	p.react(now)
	p.wakeAll()

	previous, previousEpoch := p.source, p.sourceEpoch
	p.source, p.sourceEpoch = p.core.Source(), p.core.State().LeaderEpoch
	if previous != metadata.NoLeader && previous != p.source {
		p.host.Review(p, previous, false)
	}
	if p.source != metadata.NoLeader {
		p.host.Review(p, p.source, p.source != previous || p.sourceEpoch != previousEpoch)
	}
}

// react carries out what the core wants after any event.
func (p *Partition) react(now time.Time) {
	if p.closed {
		return
	}
	if p.core.Leads() {
		p.commit(p.core.HighWatermark())
	}
	// The best log becomes the whole ISR, so it is synced before it is reported.
	if !p.syncing && !p.awaitsJournal || !p.core.Stands() {
		if proposal, ok := p.core.NextProposal(p.host.BrokerEpoch(), now); ok {
			p.propose(proposal)
		}
	}
	p.arm(now)
}

// arm leaves a running timer to fire early, so that steady traffic never touches it.
func (p *Partition) arm(now time.Time) {
	deadline := p.core.NextDeadline()
	if deadline.IsZero() || !p.timerAt.IsZero() && !deadline.Before(p.timerAt) {
		return
	}
	p.timerAt = deadline
	if p.timer == nil {
		p.timer = p.host.Scheduler.AfterFunc(deadline.Sub(now), p.tick)
	} else {
		p.timer.Reset(deadline.Sub(now))
	}
}

func (p *Partition) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.host.Scheduler.Now()
	p.timerAt = time.Time{}
	p.core.Tick(now)
	p.react(now)
}

func (p *Partition) commit(highWatermark int64) {
	if highWatermark <= p.highWatermark {
		return
	}
	p.highWatermark = highWatermark
	p.log.SetHighWatermark(highWatermark)
	p.wakeWaiters(highWatermark)
	p.consumers.fire()
	p.followers.notifyLazily()
}

func (p *Partition) boundRemoval() {
	p.setRemovalBound(p.core.RemovalBound(p.log.CleanedThrough()))
}

func (p *Partition) setRemovalBound(bound int64) {
	if bound != p.removalBound {
		p.removalBound = bound
		p.log.SetRemovalBound(bound)
		p.followers.notifyLazily()
	}
}

func (p *Partition) propose(proposal metadata.Proposal) {
	proposal.Topic, proposal.TopicID, proposal.Partition = p.Name.Topic, p.TopicID, p.Name.Partition
	if proposal.Kind == metadata.ProposeReport || proposal.Kind == metadata.ProposeRewound {
		proposal.LastEpoch, proposal.EndOffset = p.log.LastEpoch(), p.log.Offsets().End
		_, proposal.EpochStart = p.log.EndOfEpoch(proposal.LastEpoch - 1)
		proposal.EpochStart = max(proposal.EpochStart, 0)
		proposal.PriorEpoch = p.log.EpochAt(proposal.EpochStart - 1)
	}
	if proposal.Kind == metadata.ProposeISR && p.shrinks(proposal.ISR) {
		p.submitUnlessStalled(proposal)
	} else {
		p.submit(proposal)
	}
}

func (p *Partition) submit(proposal metadata.Proposal) {
	p.host.Propose(proposal, func(outcome metadata.Outcome) { p.resolve(proposal.Kind, outcome) })
}

func (p *Partition) resolve(kind metadata.ProposalKind, outcome metadata.Outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	if outcome.Accepted {
		p.logOutcome(kind, outcome.State)
	}
	if outcome.Accepted && kind == metadata.ProposeResync {
		p.log.ForgetLoss()
	}
	now := p.host.Scheduler.Now()
	p.core.Resolve(outcome, now)
	p.announce(now)
	p.leadSoon()
}

func (p *Partition) logOutcome(kind metadata.ProposalKind, stored *metadata.Partition) {
	log := &p.host.Logger
	switch {
	case kind == metadata.ProposeISR && stored != nil:
		p.host.ISRLogger.Info().Stringer("partition", p.Name).Ints32("isr", stored.ISR).Msg("changed the in-sync replicas")
	case kind == metadata.ProposeFull && stored != nil && !slices.Contains(stored.ISR, p.host.NodeID):
		p.host.ISRLogger.Warn().Stringer("partition", p.Name).Msg("a replica whose disk is full has stepped out until there is room")
	case kind == metadata.ProposeResync:
		log.Warn().Stringer("partition", p.Name).Msg("a replica that lost records has stepped out to fetch them again")
	case kind == metadata.ProposeRewound:
		log.Warn().Stringer("partition", p.Name).Msg("a log is newer than the metadata; the replicas will elect the best log")
	case kind == metadata.ProposeResign:
		log.Warn().Stringer("partition", p.Name).Msg("gave up leadership because the disk is stalled")
	}
}
