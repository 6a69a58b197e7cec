package storage

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"
	"time"

	"sazava/storage/epochs"
	"sazava/storage/internal/segment"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

// prefixFile exists while the log may start below its first segment. It holds what no segment can tell of those offsets.
const prefixFile = "remote-prefix"

// ErrOffloaded is an offset that the log has, but only in the object store.
var ErrOffloaded = errors.New("the offset is only in the object store")

// A Prefix is what a log must know of the records that are only in the object store.
type Prefix struct {
	Start, End int64
	Epochs     epochs.History
	// Producers is their snapshot at End.
	Producers []byte
}

// storedPrefix is the content of prefixFile. It changes under syncing.
type storedPrefix struct {
	exists, damaged bool
	start           int64
	// epochs may reach past the first segment's base, and counts only below it.
	epochs epochs.History
}

func (l *Log) localStartLocked() int64 { return max(l.start, l.segments[0].Base) }

// leavesRetentionToTier reports whether the log's start must not follow its first segment.
func (l *Log) leavesRetentionToTier() bool {
	offsets := l.Offsets()
	return offsets.Start < offsets.LocalStart || l.config.Load().Copies()
}

// loadPrefix comes before the segments are listed.
func (l *Log) loadPrefix() error {
	text, err := vfs.ReadFile(l.fs(), l.path(prefixFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, body, _ := bytes.Cut(text, []byte("\n"))
	first, rest, _ := bytes.Cut(body, []byte("\n"))
	p := storedPrefix{exists: true}
	if _, err = fmt.Sscanf(string(first), "start %d", &p.start); err == nil {
		p.epochs, err = epochs.Decode(rest)
	}
	if err != nil || !bytes.Equal(text, p.encode()) {
		l.env.Logger.Warn().Str("log", l.dir).Msg("the file " + prefixFile + " is damaged; using " + epochsFile + " in its place")
		p = storedPrefix{exists: true, damaged: true}
		if text, err = vfs.ReadFile(l.fs(), l.path(epochsFile)); err == nil {
			p.epochs, _ = epochs.Decode(text) // without epochs, reads of the prefix fail
		}
	}
	l.prefix, l.start, l.copiesEnd = p, max(l.start, p.start), l.highWatermark
	return nil
}

func (p storedPrefix) encode() []byte {
	body := append(fmt.Appendf(nil, "start %d\n", p.start), p.epochs.Encode()...)
	return append(fmt.Appendf(nil, "crc32 %08x\n", crc32.ChecksumIEEE(body)), body...)
}

func (l *Log) storePrefix(start int64, history epochs.History) error {
	p := storedPrefix{exists: true, start: start, epochs: history}
	// The file may be there even after an error.
	l.prefix.exists, l.prefix.damaged = true, true
	if err := vfs.ReplaceFile(l.fs(), l.path(prefixFile), p.encode()); err != nil {
		return err
	}
	l.prefix = p
	return nil
}

func (l *Log) dropPrefix() error {
	if !l.prefix.exists {
		return nil
	}
	if err := errors.Join(l.fs().RemoveAll(l.path(prefixFile)), l.fs().SyncDir(l.dir)); err != nil {
		return err
	}
	l.prefix = storedPrefix{}
	return nil
}

// below puts the prefix's epochs before those of the segments, which begin at base.
func (p storedPrefix) below(base int64, local epochs.History) epochs.History {
	history := p.epochs.Before(base)
	for _, e := range local {
		history = history.Begin(e.Epoch, e.Start)
	}
	return history
}

// Offload deletes the sealed segments that end at or before through, and leaves the log's start where it is. The caller has
// found their records in the object store, in a run of copies whose last offset and its epoch are in tip.
// A copy counts only for a log that has its last record, so that record must be committed here, and outlive a power cut.
func (l *Log) Offload(through int64, tip epochs.Entry) error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	if l.compaction.running.Load() || !l.config.Load().Copies() {
		return nil
	}
	postponed := l.sync(tip.Start+1, false)
	l.mu.Lock()
	through = min(through, l.lastStableLocked(), l.sealedSyncedBelow, tip.Start+1)
	count := 0
	for count+1 < len(l.segments) && l.segments[count+1].Base <= through {
		count++
	}
	base, start, history, committed, err := l.segments[count].Base, l.start, l.epochs, l.highWatermark, l.err
	l.mu.Unlock()
	if err != nil || count == 0 || tip.Start >= committed || history.At(tip.Start) != tip.Epoch { // the log was cut since the caller looked
		return errors.Join(err, postponed)
	}
	// After a restart the stored high watermark stands for copiesEnd. A full disk must be emptied even without it.
	if l.copiesEnd = max(l.copiesEnd, tip.Start+1); base <= tip.Start {
		if err := l.env.CheckpointNow(); err != nil && !IsShortage(err) {
			return l.refuse(err)
		}
	}
	// The file is seldom written, so a disk with no byte free can still be emptied.
	if p := l.prefix; !p.exists || p.damaged || !slices.Equal(p.epochs.From(start).Before(base), history.From(start).Before(base)) {
		if err := l.storePrefix(start, history.From(min(start, base)).Before(base)); err != nil {
			return l.refuse(err)
		}
	}
	if err := l.voidBelow(l.sealedSyncedBelow); err != nil {
		return err
	}
	l.writing.Lock()
	l.mu.Lock()
	gone := l.segments[:count]
	l.segments = slices.Clone(l.segments[count:])
	l.mu.Unlock()
	l.writing.Unlock()
	return l.discardOldest(gone)
}

// RestartAbove empties the log, which then starts with a prefix in the object store and goes on at its end.
func (l *Log) RestartAbove(p Prefix) error {
	if _, err := producers.Restore(p.Producers, time.Now()); err != nil {
		return err
	}
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.Err(); err != nil {
		return err
	}
	return l.resetAbove(p)
}

// layPrefix makes a prefix durable in a folder that has no segment. Without the segment that follows, a load passes over it.
func (l *Log) layPrefix(p Prefix) (*producers.State, error) {
	if p.Producers == nil {
		return new(producers.State), nil
	}
	if err := l.storeSnapshot(p.End, p.Producers); err != nil {
		return nil, err
	}
	if err := vfs.SyncFile(l.fs(), l.path(segment.Name(p.End, snapshotSuffix))); err != nil {
		return nil, err
	}
	if err := l.storePrefix(p.Start, p.Epochs.From(p.Start).Before(p.End)); err != nil {
		return nil, err
	}
	return producers.Restore(p.Producers, time.Now())
}
