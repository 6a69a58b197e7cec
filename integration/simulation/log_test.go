package simulation

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sort"
	"time"

	"sazava/internal/settings"
	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/replication/partition"
	"sazava/storage"
	"sazava/storage/epochs"
	"sazava/storage/producers"
)

// An entry is a stored batch. Two logs agree up to it if its chain is the same in both.
type entry struct {
	batch.Batch
	chain uint64
}

type entries []entry

func (es entries) end() int64 { return es.endOf(len(es)) }

func (es entries) endOf(count int) int64 {
	if count == 0 {
		return 0
	}
	return es[count-1].LastOffset() + 1
}

// below counts the batches that end at or before offset.
func (es entries) below(offset int64) int {
	return sort.Search(len(es), func(i int) bool { return es[i].LastOffset() >= offset })
}

func (es entries) startsWith(prefix entries) bool {
	n := len(prefix)
	return n == 0 || len(es) >= n && es[n-1].chain == prefix[n-1].chain
}

// shared counts the batches that two logs start with.
func (es entries) shared(other entries) int {
	return sort.Search(len(other), func(i int) bool { return !es.startsWith(other[:i+1]) })
}

func (es entries) with(b batch.Batch) entries {
	var chain uint64
	if len(es) > 0 {
		chain = es[len(es)-1].chain
	}
	// These words hold the offset, the leader epoch and the checksum of all the rest.
	for i := 0; i < 24; i += 8 {
		chain = (chain ^ binary.BigEndian.Uint64(b[i:])) * 0x9e3779b97f4a7c15
		chain ^= chain >> 29
	}
	return append(es, entry{b, chain})
}

// A log keeps its batches in memory, under storage's own epochs and producer state.
type log struct {
	// Log is nil: what is not defined below is never asked of this log.
	partition.Log
	node *node
	part int

	entries   entries
	epochs    epochs.History
	producers *producers.State
	// checkpoint is the high watermark that a crash leaves, and syncGoal where the running fsync ends.
	highWatermark, checkpoint, synced, syncGoal int64
	// The journal has entries up to enteredTo, is syncing up to journalGoal, and has synced up to journaledTo.
	enteredTo, journalGoal, journaledTo, bypassedTo int64
	onSynced                                        func()
	lost, damaged                                   bool
	err                                             error
	// start is the first offset that is served, and base the first that is on disk.
	start, base int64
	// rolls holds where each sealed segment ends, in a tiered log.
	rolls []int64
	// copiesEnd is where the copies end that stand for what was offloaded.
	copiesEnd int64
	// leaders is the log of the leader that answered last, for what lies below start.
	leaders entries
	// overruled is set while the log may hold records that an election has given up.
	overruled bool
}

func (l *log) changed() { l.node.w.oracle.parts[l.part].dirty = true }

// recovered returns the log that the next process finds if the first count batches survive.
func (l *log) recovered(count int) *log {
	count = max(count, l.entries.below(l.base))
	found := &log{node: l.node, part: l.part, entries: slices.Clone(l.entries[:count]), overruled: l.overruled, damaged: l.damaged}
	end := found.entries.end()
	found.checkpoint, found.synced, found.lost = min(l.checkpoint, end), min(l.synced, end), l.lost || end < l.synced
	found.bypassedTo = end
	found.base, found.start, found.copiesEnd = l.base, min(l.start, end), l.copiesEnd
	found.highWatermark = max(found.checkpoint, found.start, found.base)
	found.derive()
	return found
}

func (l *log) derive() {
	l.epochs, l.producers = nil, new(producers.State)
	for _, e := range l.entries[l.entries.below(min(l.base, l.start)):] {
		l.replay(e.Batch, l.node.w.now())
	}
	l.changed()
}

func (l *log) replay(b batch.Batch, now time.Time) {
	l.epochs = l.epochs.Begin(b.LeaderEpoch(), b.BaseOffset())
	_, err := l.producers.Replay(b, now)
	must(err)
}

func (l *log) Configure(*settings.Topic)  {}
func (l *log) Err() error                 { return l.err }
func (l *log) LostRecords() bool          { return l.lost }
func (l *log) ForgetLoss()                { l.lost = false; l.changed() }
func (l *log) LastEpoch() int32           { return l.epochs.Last() }
func (l *log) EpochAt(offset int64) int32 { return l.epochs.At(offset) }
func (l *log) CleanedThrough() int64      { return 0 }
func (l *log) SetRemovalBound(int64)      {}

func (l *log) EndOfEpoch(epoch int32) (int32, int64) {
	return l.epochs.EndFrom(epoch, l.start, l.entries.end())
}

func (l *log) Check(buf []byte, _ producers.Origin, _ time.Time) (batch.Batch, error) {
	return slices.Clone(buf), nil
}

func (l *log) Offsets() storage.Offsets {
	return storage.Offsets{
		Start: l.start, LocalStart: max(l.start, l.base), LastStable: l.producers.LastStable(l.highWatermark), HighWatermark: l.highWatermark, End: l.entries.end(), Synced: l.synced,
		Journaled: l.synced < l.entries.end() && l.synced >= l.bypassedTo,
	}
}

func (l *log) SetHighWatermark(offset int64) {
	l.highWatermark = max(l.highWatermark, min(offset, l.entries.end()))
	l.changed()
}

func (l *log) BeginEpoch(epoch int32) (int64, error) {
	l.epochs = l.epochs.Begin(epoch, l.entries.end())
	return l.epochs[len(l.epochs)-1].Start, l.err
}

func (l *log) BeginVerification(id int64, epoch int16, firstSequence int32, now time.Time) (producers.Guard, bool, error) {
	return l.producers.BeginVerification(id, epoch, firstSequence, now)
}

func (l *log) Append(b batch.Batch, options producers.AppendOptions) (producers.Appended, error) {
	if l.err != nil {
		return producers.Appended{}, l.err
	}
	if at, err := l.producers.Check(b, options, l.entries.end()); err != nil || at.Duplicate {
		if at.Duplicate {
			l.node.w.reached[duplicatesDropped]++
		} else if errors.Is(err, producers.ErrProducerFenced) {
			l.node.w.reached[writesFenced]++
		}
		return at, err
	}
	if err := l.node.reserve(); err != nil {
		return producers.Appended{}, err
	}
	b.SetBaseOffset(l.entries.end())
	b.SetLeaderEpoch(options.LeaderEpoch)
	l.add(b)
	l.epochs = l.epochs.Begin(b.LeaderEpoch(), b.BaseOffset())
	_, err := l.producers.Appended(b, options)
	return producers.Appended{BaseOffset: b.BaseOffset(), EndOffset: l.entries.end()}, err
}

func (l *log) AppendReplicated(buf []byte, leaderEpoch int32, now time.Time) error {
	for len(buf) > 0 && l.err == nil {
		b, rest, err := batch.Next(buf)
		if must(err); b.LeaderEpoch() > leaderEpoch {
			break
		}
		if err := l.node.reserve(); err != nil {
			return err
		}
		if end := l.entries.end(); l.overruled && l.base == end && l.start == end && b.BaseOffset() <= end {
			// The leader may have other batches where this log has deleted its own.
			must(l.ResetTo(b.BaseOffset()))
		}
		l.add(b)
		l.replay(b, now)
		buf = rest
	}
	return l.err
}

func (l *log) add(b batch.Batch) {
	if b.BaseOffset() != l.entries.end() || b.LeaderEpoch() < l.epochs.Last() {
		l.node.w.fail(logsAgree, "broker %d appends offset %d of epoch %d to %v, which ends at %d in epoch %d",
			l.node.id, b.BaseOffset(), b.LeaderEpoch(), nameOf(l.part), l.entries.end(), l.epochs.Last())
	}
	l.entries = l.entries.with(b)
	l.enterJournal()
	l.changed()
}

// Sync may let the world run on, since a partition holds no lock meanwhile.
func (l *log) Sync() error {
	l.syncGoal = l.entries.end()
	l.node.awaitDisk()
	if l.err == nil {
		l.synced = max(l.synced, l.syncGoal)
		l.coverJournaled()
	}
	return l.err
}

func (l *log) TruncateTo(offset int64) error {
	if l.err != nil {
		return l.err
	}
	if offset >= l.entries.end() {
		l.epochs = l.epochs.Before(l.entries.end())
		return nil
	}
	if offset < max(l.start, l.base) || l.start < l.base && offset < l.copiesEnd {
		return l.ResetTo(min(offset, l.start))
	}
	l.node.w.reached[truncations]++
	l.cut(l.entries.below(offset))
	return nil
}

func (l *log) cut(count int) {
	l.node.w.logf("broker %d cuts %v from %d to %d", l.node.id, nameOf(l.part), l.entries.end(), l.entries.endOf(count))
	l.entries, l.rolls = slices.Clip(l.entries[:count]), nil
	for _, mark := range []*int64{&l.highWatermark, &l.checkpoint, &l.synced, &l.syncGoal, &l.enteredTo, &l.journalGoal, &l.journaledTo, &l.bypassedTo, &l.copiesEnd} {
		*mark = min(*mark, l.entries.end())
	}
	l.derive()
}

func (l *log) Read(offset, limit int64, maxBytes int, _ bool) (storage.Read, error) {
	read := storage.Read{Next: offset}
	if offset < l.start {
		return read, storage.ErrOutOfRange
	} else if offset < l.base {
		return read, storage.ErrOffloaded
	}
	var run source
	for _, e := range l.entries[l.entries.below(offset):] {
		if read.More = e.LastOffset() < limit; !read.More || len(run) > 0 && len(run)+len(e.Batch) > maxBytes {
			break
		}
		run, read.Next, read.More = append(run, e.Batch...), e.LastOffset()+1, false
	}
	if len(run) > 0 {
		read.Region = records.Region{Source: run, Size: len(run)}
	}
	return read, nil
}

// A source is a copy of some batches.
type source []byte

func (source) Descriptor(int64) (int, bool) { return 0, false }
func (source) Truncations() uint64          { return 0 }
func (source) Release()                     {}

func (s source) ReadAt(buf []byte, position int64) (int, error) {
	if n := copy(buf, s[position:]); n < len(buf) {
		return n, io.EOF
	}
	return len(buf), nil
}
