package partition

import (
	"time"
)

// shortageWait spaces the syncs of a log that lacks the space or descriptors to begin one.
const shortageWait = 50 * time.Millisecond

func (p *Partition) syncAll() {
	for p.beginSync() {
		p.host.SyncSlots <- struct{}{}
		err := p.log.Sync()
		<-p.host.SyncSlots
		p.endSync()
		if err != nil && p.log.Err() == nil {
			time.Sleep(shortageWait)
		}
	}
}

// syncState reports whether records wait to be synced, and whether the partition must see to that itself.
func (p *Partition) syncState() (synced int64, waiting, own bool) {
	if !p.flushes || p.closed || p.core.Failed() || p.core.Mending() {
		return p.synced, false, false
	}
	offsets := p.log.Offsets()
	waiting = offsets.Synced < offsets.End
	return offsets.Synced, waiting, waiting && !offsets.Journaled
}

// syncIfDue takes note of what the journal or the log has synced, and starts the one
// goroutine whose fsyncs serve the rest. It reports whether records wait for either.
func (p *Partition) syncIfDue(now time.Time) (waiting bool) {
	synced, waiting, own := p.syncState()
	if p.syncing {
		return waiting
	}
	// A sync is timed from the last progress, or steady appends would hide a stalled disk.
	if synced != p.synced || !p.awaitsJournal || !waiting {
		p.noteSynced(synced)
		if waiting {
			p.core.BeginSync(now)
		}
	}
	p.awaitsJournal, p.syncing = waiting && !own, own
	if own {
		p.host.Scheduler.Go(p.syncAll)
	}
	return waiting
}

func (p *Partition) noteSynced(synced int64) {
	p.synced = synced
	p.core.EndSync(synced)
	p.wakeWaiters(onSync)
}

// LogSynced follows a sync of the journal.
func (p *Partition) LogSynced() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.config != nil {
		now := p.host.Scheduler.Now()
		p.syncIfDue(now)
		p.react(now)
	}
}

func (p *Partition) beginSync() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.host.Scheduler.Now()
	synced, waiting, own := p.syncState()
	p.noteSynced(synced)
	if waiting {
		p.core.BeginSync(now)
	}
	p.awaitsJournal, p.syncing = waiting && !own, own
	p.react(now)
	return own
}

// endSync gives up a log whose fsync failed: the kernel may have dropped the pages.
func (p *Partition) endSync() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.checkHealth()
	}
}
