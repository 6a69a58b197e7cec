package storage

import (
	"errors"
	"fmt"
	"math"

	"sazava/internal/settings"
	"sazava/storage/journal"
	"sazava/storage/vfs"
)

// journaledBytesMax is the largest write that is copied into the journal. A larger one is written once, and syncs its own segment.
const journaledBytesMax = 256 << 10

// durability is how far the journal makes a log durable beyond its own syncs. It changes under mu.
type durability struct {
	// bypassedTo is the end of the last write that is not in the journal, and journaled that of the last entry that is synced.
	bypassedTo, journaled int64
	// durable is the offset below which every record is in a synced segment or a synced entry.
	durable int64
	// recovered is set from recovery until the next sync of the segments. A cut that a crash has interrupted
	// may not be durable, and a replay would put new batches among the old.
	recovered bool
	onSynced  func()
}

func (d *durability) advance(synced int64) {
	d.durable = max(d.durable, synced)
	if synced >= d.bypassedTo && !d.recovered {
		d.durable = max(d.durable, d.journaled)
	}
}

func (d *durability) rewind(end int64) {
	d.bypassedTo, d.journaled, d.durable = min(d.bypassedTo, end), min(d.journaled, end), min(d.durable, end)
}

// OnSynced has notify called whenever the journal has raised the log's Synced. It may be
// called while the log is being written, so it must not wait for that.
func (l *Log) OnSynced(notify func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.durability.onSynced = notify
}

// Journaled implements journal.Log.
func (l *Log) Journaled(end int64) {
	l.mu.Lock()
	l.durability.journaled = end
	l.durability.advance(l.synced)
	notify := l.durability.onSynced
	l.mu.Unlock()
	if notify != nil {
		notify()
	}
}

func (l *Log) usesJournal(config *settings.Topic, bytes int) bool {
	return config.SyncsWrites() && bytes <= journaledBytesMax && l.env.JournalAllowed()
}

// recovered reports whether the log has not been synced since recovery.
func (l *Log) recovered() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.durability.recovered
}

// leaveJournal comes before any segment is cut or rewritten. The caller holds syncing and writing.
func (l *Log) leaveJournal() error {
	if !l.env.Journal.Covers(&l.member, math.MaxInt64) {
		return nil
	}
	if err := l.sync(l.active().Next, false); err != nil {
		return err
	}
	return l.voidBelow(math.MaxInt64)
}

// voidBelow keeps a replay from writing to the segments below a base, which must be synced.
func (l *Log) voidBelow(base int64) error {
	switch err := l.env.Journal.Void(&l.member, base); {
	case err == nil:
		return nil
	case errors.Is(err, journal.ErrNoRoom) && !isFault(err):
		return fmt.Errorf("%w: %w", vfs.ErrDiskFull, err)
	default:
		return l.refuse(err)
	}
}

// A volumeSync is one log's part in a sync of its whole volume.
type volumeSync struct {
	log        *Log
	end, base  int64
	generation uint64
}

// beginVolumeSync is not ok for a log that has more to do than to have its files synced.
func (l *Log) beginVolumeSync() (_ volumeSync, ok bool) {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	active, generation, err := *l.active(), l.generation, l.err
	l.mu.Unlock()
	ok = err == nil && l.sealedSyncedBelow >= active.Base && active.Data.Flush() == nil
	return volumeSync{l, active.Next, active.Base, generation}, ok
}

// finish is not ok if the log was cut or rolled meanwhile.
func (v volumeSync) finish() (ok bool) {
	l := v.log
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil || l.generation != v.generation || l.active().Base != v.base {
		return false
	}
	if l.active().Next == v.end {
		l.unsynced = unsynced{}
	} else {
		l.unsynced = unsynced{since: l.unsynced.since}
	}
	l.synced, l.durability.recovered = max(l.synced, v.end), false
	l.durability.advance(l.synced)
	return true
}
