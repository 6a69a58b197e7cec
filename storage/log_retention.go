package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/storage/internal/segment"
)

// deletedSuffix marks a file that waits for removal, so that its old name can be used again at once.
const deletedSuffix = ".deleted"

// A span is what retention needs to know of a segment.
type span struct {
	// end is the next segment's base, or the log's end.
	end, size int64
	newestMs  int64
}

// expired returns how many of the oldest segments may go. None goes that has
// a record at or above stable: the log's start must not pass committed data.
// A follower deletes only below its start, which its leader sets.
func expired(spans []span, config *settings.Topic, follows bool, start, stable int64, now time.Time) (count int) {
	excess := -config.RetentionBytes
	for _, s := range spans {
		excess += s.size
	}
	for i, s := range spans {
		tooOld := config.RetentionMs >= 0 && now.UnixMilli()-s.newestMs > config.RetentionMs
		tooMuch := config.RetentionBytes >= 0 && s.size <= excess
		active := i == len(spans)-1
		if s.end > stable || active && s.size == 0 || s.end > start && (follows || !config.Delete || !tooOld && !tooMuch) {
			return i
		}
		excess -= s.size
	}
	return len(spans)
}

// Retain deletes the segments that are below the start, too old, or too many.
func (l *Log) Retain(now time.Time) error {
	if count, err := l.countExpired(now); err != nil || count == 0 {
		return err
	}
	defer l.notify()
	l.syncing.Lock()
	defer l.syncing.Unlock()
	// What follows the deleted segments must be durable first. If a full disk
	// prevents that, those for which it already is still go.
	postponed := errors.Join(l.rollIfExpired(now), l.sync(0, false))
	if err := l.voidBelow(l.sealedSyncedBelow); err != nil {
		return err
	}
	if offsets := l.Offsets(); offsets.Start == offsets.LocalStart {
		if err := l.dropPrefix(); err != nil {
			return l.refuse(err)
		}
	}
	gone, err := l.detachExpired(now)
	if err != nil {
		return err
	}
	return errors.Join(l.discardOldest(gone), postponed)
}

// discardOldest deletes the segments that were detached from the log's beginning. The caller holds syncing.
func (l *Log) discardOldest(gone []segment.Segment) error {
	if err := l.discard(gone); err != nil {
		return l.fail(err)
	}
	// Snapshots go last: a segment that a crash leaves behind is replayed from its own.
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.dropSnapshots(func(offset int64) bool { return offset < l.segments[0].Base }); err != nil {
		return l.fail(err)
	}
	return nil
}

// rollIfExpired lets the active segment go too. Offsets carry on in a new one.
func (l *Log) rollIfExpired(now time.Time) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if count, err := l.countExpired(now); err != nil || count < len(l.segments) {
		return err
	}
	return l.roll(l.active().Next)
}

func (l *Log) detachExpired(now time.Time) (gone []segment.Segment, err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	count, err := l.countExpired(now)
	if err != nil {
		return nil, err
	}
	for count > 0 && l.segments[count-1].Base >= l.sealedSyncedBelow {
		count--
	}
	if count == 0 {
		return nil, nil
	}
	l.mu.Lock()
	gone, l.segments = l.segments[:count], slices.Clone(l.segments[count:])
	l.start, l.epochs = max(l.start, l.segments[0].Base), l.epochs.From(l.segments[0].Base)
	l.mu.Unlock()
	return gone, nil
}

func (l *Log) countExpired(now time.Time) (int, error) {
	l.mu.Lock()
	segments, start, stable, err := slices.Clone(l.segments), l.start, l.lastStableLocked(), l.err
	l.mu.Unlock()
	if err != nil || l.compaction.running.Load() {
		return 0, err
	}
	spans := make([]span, len(segments))
	for i, s := range segments {
		spans[i] = span{end: s.Next, size: s.Size, newestMs: s.MaxTimestamp}
		if i+1 < len(segments) {
			spans[i].end = segments[i+1].Base
		}
		if s.MaxTimestamp < 0 && s.Size > 0 { // records with no time are as old as their file
			info, err := s.Data.Stat()
			if err != nil {
				return 0, err
			}
			spans[i].newestMs = info.ModTime().UnixMilli()
		}
	}
	return expired(spans, l.config.Load(), l.follows() || l.leavesRetentionToTier(), start, stable, now), nil
}

// DeleteDelay returns how long the log's deleted files stay on disk.
func (l *Log) DeleteDelay() time.Duration {
	const delayMsMax = 1 << 40 // more would overflow a Duration
	return time.Duration(min(l.config.Load().FileDeleteDelayMs, delayMsMax)) * time.Millisecond
}

// discard deletes segments in the order given, which a power cut does not
// upset. Reads under way keep their files.
func (l *Log) discard(segments []segment.Segment) error {
	var paths []string
	defer func() {
		l.env.Discard(paths, l.DeleteDelay())
	}()
	for i := range segments {
		segments[i].Retire()
		for _, file := range segments[i].Files() {
			if err := l.fs().Rename(file.Path(), file.Path()+deletedSuffix); err == nil {
				paths = append(paths, file.Path()+deletedSuffix)
			} else if IsShortage(err) { // a new name may take space
				if err := l.fs().RemoveAll(file.Path()); err != nil {
					return err
				}
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		if err := l.fs().SyncDir(l.dir); err != nil {
			return err
		}
	}
	return nil
}

// AdvanceStart hides the records below offset. Retain deletes their segments.
func (l *Log) AdvanceStart(offset int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.err != nil:
		return l.err
	case offset > l.highWatermark:
		return fmt.Errorf("%w: %d is above the high watermark, %d", ErrOutOfRange, offset, l.highWatermark)
	case offset > l.start:
		l.start = offset
		l.env.CheckpointSoon()
	}
	return nil
}

// SyncStart returns once a power cut can no longer bring back what AdvanceStart has hidden.
func (l *Log) SyncStart() error {
	return l.env.StoreStart(metadata.TopicPartition{Topic: l.member.Topic, Partition: l.member.Key.Partition}, l.Offsets().Start)
}
