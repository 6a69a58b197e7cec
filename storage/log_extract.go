package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"sazava/protocol/records"
	"sazava/storage/epochs"
	"sazava/storage/internal/segment"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

// A SegmentInfo describes a segment on disk. End is one past its last record.
type SegmentInfo struct {
	Base, End, Size int64
	// NewestMs is the time of its newest record, or of its file if that record has none or lies in the future.
	NewestMs int64
}

// An Abort is a transaction that was aborted by the marker at LastOffset.
type Abort struct{ ProducerID, FirstOffset, LastOffset int64 }

// An Extract is the rest of a sealed segment, with all that a reader or a new replica needs beside its batches.
type Extract struct {
	Prefix
	// Region ends at End. The caller releases it.
	Region records.Region
	// Aborts are all that overlap the Region, wherever their markers are.
	Aborts []Abort
}

// Epochs returns where each leader epoch begins, in both tiers.
func (l *Log) Epochs() epochs.History {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.epochs
}

// Segments describes those on disk. The last one is active.
func (l *Log) Segments(now time.Time) ([]SegmentInfo, error) {
	l.mu.Lock()
	segments, err := slices.Clone(l.segments), l.err
	l.mu.Unlock()
	if err != nil {
		return nil, err
	}
	infos := make([]SegmentInfo, len(segments))
	for i, s := range segments {
		infos[i] = SegmentInfo{Base: s.Base, End: s.Next, Size: s.Size, NewestMs: s.MaxTimestamp}
		if s.Size > 0 && (s.MaxTimestamp < 0 || s.MaxTimestamp > now.UnixMilli()) {
			file, err := s.Data.Stat()
			if err != nil {
				return nil, errors.Join(records.ErrTruncated, err)
			}
			infos[i].NewestMs = file.ModTime().UnixMilli()
		}
	}
	return infos, nil
}

// SealedBytesAbove returns the size of the sealed segments that have records from offset on. It never waits for I/O.
func (l *Log) SealedBytesAbove(offset int64) (size int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := l.indexLocked(offset); i < len(l.segments)-1; i++ {
		size += l.segments[i].Size
	}
	return size
}

// BytesFrom returns the size of the batches on disk from the one that holds offset.
func (l *Log) BytesFrom(offset int64) (size int64, err error) {
	err = l.attempt(func() (int64, error) {
		size = 0
		return l.eachSegment(offset, func(s *segment.Segment) (_ bool, err error) {
			var from segment.Mark
			if offset > s.Base {
				from, err = s.Find(offset)
			}
			size += s.Size - from.Position
			return true, err
		})
	}, func() {})
	return size, err
}

// Seal starts a new segment, if the active one begins at base and has records.
func (l *Log) Seal(base int64) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.active().Base != base || l.active().Size == 0 {
		return nil
	}
	if err := l.deallocate(); err != nil {
		return l.refuse(err)
	}
	return l.roll(l.active().Next)
}

// Extract returns the batches from the one that holds from up to end, which is that of a sealed segment below the last stable offset.
func (l *Log) Extract(from, end int64) (x Extract, err error) {
	read, err := l.Read(from, end, 1<<31-1, true)
	if err != nil {
		return x, err
	}
	x.Region, x.End, x.Epochs = read.Region, end, l.Epochs().Before(end)
	x.Start = l.Offsets().Start // after the epochs, so that they reach back to it even if it has just risen
	if read.Next != end {
		err = fmt.Errorf("%w: at offset %d", records.ErrDamaged, read.Next)
	}
	if err == nil {
		x.Aborts, err = l.aborts(from, end)
	}
	if err == nil {
		x.Producers, err = l.snapshotAt(end)
	}
	if err != nil {
		x.Region.Release()
		return Extract{}, err
	}
	return x, nil
}

// snapshotAt returns the producers at a segment's end. If that snapshot is lost, it replays from an earlier one.
func (l *Log) snapshotAt(end int64) (content []byte, err error) {
	l.writing.Lock()
	offsets := slices.Clone(l.snapshots)
	l.writing.Unlock()
	for _, from := range slices.Backward(append([]int64{-1}, offsets...)) {
		if from > end {
			continue
		}
		state := new(producers.State)
		if from >= 0 {
			if content, err = vfs.ReadFile(l.fs(), l.path(segment.Name(from, snapshotSuffix))); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			if state, err = producers.Restore(content, time.Now()); err != nil {
				continue
			} else if from == end {
				return content, nil
			}
		}
		_, err = l.eachSegment(from, func(s *segment.Segment) (bool, error) { return s.Next < end, replayRange(state, s, from, end) })
		return state.Snapshot(), err
	}
	return nil, err
}

func replayRange(state *producers.State, s *segment.Segment, from, end int64) (err error) {
	c, now := s.Scan(0), time.Now()
	for err == nil && c.Next() && c.Header.BaseOffset() < end {
		b := c.Header
		if b.BaseOffset() < from {
			continue
		}
		if b.IsControl() {
			b, err = c.Batch()
		}
		if err == nil {
			_, err = state.Replay(b, now)
		}
	}
	return errors.Join(err, c.Err)
}
