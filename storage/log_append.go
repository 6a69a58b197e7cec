package storage

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"sazava/internal/settings"
	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage/internal/segment"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

// Check vets a new batch against the topic's settings. It takes no lock, so
// one producer's decompression never holds up another's append.
func (l *Log) Check(buf []byte, origin producers.Origin, now time.Time) (batch.Batch, error) {
	config := l.config.Load()
	compression, recompress := storedCompression(config)
	b, err := batch.Check(buf, batch.Rules{
		MaxBytes: config.MaxMessageBytes, MaxRecordBytes: config.MaxDecompressedBytes,
		RequireKeys: config.Compact, Coordinator: origin == producers.Coordinator,
		Now: now.UnixMilli(), LogAppendTime: config.LogAppendTime,
		BeforeMax: config.TimestampBeforeMaxMs, AfterMax: config.TimestampAfterMaxMs,
		Recompress: recompress, Compression: compression,
	})
	if err == nil && len(b) > int(config.SegmentBytes) {
		return nil, fmt.Errorf("%w: %d bytes against %d", ErrLargerThanSegment, len(b), config.SegmentBytes)
	}
	return b, err
}

func storedCompression(config *settings.Topic) (_ batch.Compression, imposed bool) {
	switch config.CompressionType {
	case "uncompressed":
		return batch.Compression{Codec: batch.Uncompressed}, true
	case "gzip":
		return batch.Compression{Codec: batch.Gzip, Level: config.GzipLevel}, true
	case "snappy":
		return batch.Compression{Codec: batch.Snappy}, true
	case "lz4":
		return batch.Compression{Codec: batch.Lz4, Level: config.Lz4Level}, true
	case "zstd":
		return batch.Compression{Codec: batch.Zstd, Level: config.ZstdLevel}, true
	}
	return batch.Compression{}, false
}

// Append gives a checked batch the next offsets, and writes it as the leader.
func (l *Log) Append(b batch.Batch, options producers.AppendOptions) (producers.Appended, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	if at, err := l.admit(b, options); err != nil || at.Duplicate {
		return at, err
	}
	b.SetBaseOffset(l.active().Next)
	b.SetLeaderEpoch(options.LeaderEpoch)
	at := producers.Appended{BaseOffset: b.BaseOffset(), EndOffset: b.LastOffset() + 1, LogAppendTime: -1}
	if b.IsLogAppendTime() {
		at.LogAppendTime = b.MaxTimestamp()
	}
	err := l.write(b, b.LastOffset(), options.AwaitsSync, options.Now, func(b batch.Batch) (*producers.Aborted, error) {
		at.LogStartOffset = l.start
		return l.producers.Appended(b, options)
	})
	return at, err
}

func (l *Log) admit(b batch.Batch, options producers.AppendOptions) (producers.Appended, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return producers.Appended{}, l.err
	}
	if options.LeaderEpoch < l.epochs.Last() {
		return producers.Appended{}, fmt.Errorf("%w: epoch %d follows %d", records.ErrCorrupt, options.LeaderEpoch, l.epochs.Last())
	}
	at, err := l.producers.Check(b, options, l.active().Next)
	at.LogStartOffset = l.start
	return at, err
}

// AppendReplicated writes batches as the leader of leaderEpoch stored them. It
// stops before a batch that is cut short, or of a later epoch: a zero-copy send
// can race the leader's truncation. A last batch that follows a gap is left to
// start the next reply, where the leader checks its offset.
func (l *Log) AppendReplicated(buf []byte, leaderEpoch int32, now time.Time) error {
	if err := errors.Join(l.rewindToFirstBatch(buf), l.noteGaps(buf)); err != nil {
		return err
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	seen := now // a clock that is behind, and is then put right, would make every producer look idle
	if leaders, known := l.leadersNow(now); known && leaders.After(now) {
		seen = leaders
	}
	buf = clipEmptied(buf, l.active().Next)
	for begun := false; ; begun = true {
		run, lastOffset, err := l.nextRun(buf, leaderEpoch, begun)
		if len(run) == 0 {
			return err
		}
		err = l.write(run, lastOffset, true, now, func(b batch.Batch) (*producers.Aborted, error) { return l.producers.Replay(b, seen) })
		if err != nil {
			return err
		}
		buf = buf[len(run):]
	}
}

// rewindToFirstBatch serves an empty log that was started in the middle of one of the leader's batches.
func (l *Log) rewindToFirstBatch(buf []byte) error {
	b, _, err := batch.Next(buf)
	if at := l.Offsets(); err == nil && b.BaseOffset() < at.End && at.End <= b.LastOffset() && at.Start == at.LocalStart && l.Size() == 0 {
		return l.ResetTo(b.BaseOffset())
	}
	return nil
}

// clipEmptied serves a log that ends within offsets that its leader has set aside.
func clipEmptied(buf []byte, end int64) []byte {
	b, rest, err := batch.Next(buf)
	if err != nil || b.RecordCount() > 0 || end <= b.BaseOffset() || b.LastOffset() < end || b.VerifyCRC() != nil {
		return buf
	}
	return append(batch.Empty(end, int32(b.LastOffset()-end), b.LeaderEpoch()), rest...)
}

// noteGaps makes sure that recovery knows of compaction before the log holds a gap that the leader's has left.
func (l *Log) noteGaps(buf []byte) error {
	for next := l.Offsets().End; !l.compaction.mayHaveGaps.Load(); {
		b, rest, err := batch.Next(buf)
		if err != nil {
			return nil //nolint:nilerr // nextRun judges the batches
		}
		if b.BaseOffset() > next && !contradicts(b, rest) {
			l.syncing.Lock()
			defer l.syncing.Unlock()
			return l.allowGaps()
		}
		buf, next = rest, b.LastOffset()+1
	}
	return nil
}

// nextRun returns the good batches at the start of buf that can share one write.
func (l *Log) nextRun(buf []byte, leaderEpoch int32, begun bool) (run []byte, lastOffset int64, err error) {
	if err := l.Err(); err != nil {
		return nil, 0, err
	}
	config, epoch := l.config.Load(), l.LastEpoch()
	lastOffset = l.active().Next - 1
	for {
		b, _, err := batch.Next(buf[len(run):])
		switch {
		case errors.Is(err, batch.ErrIncomplete) || err == nil && b.LeaderEpoch() > leaderEpoch:
			return run, lastOffset, nil
		case err != nil:
		case len(run) > 0 && !l.active().Fits(len(run)+len(b), b.LastOffset(), config.SegmentBytes, config.SegmentIndexBytes):
			return run, lastOffset, nil
		case b.BaseOffset() <= lastOffset || b.LastOffset() < b.BaseOffset() || b.LeaderEpoch() < epoch:
			err = fmt.Errorf("offset %d of epoch %d follows offset %d of epoch %d", b.BaseOffset(), b.LeaderEpoch(), lastOffset, epoch)
		case b.BaseOffset() > lastOffset+1 && contradicts(b, buf[len(run)+len(b):]):
			err = fmt.Errorf("offset %d is ahead of the next batch", b.BaseOffset())
		case b.BaseOffset() > lastOffset+1 && (begun || len(run) > 0) && len(buf) == len(run)+len(b):
			return run, lastOffset, nil
		default:
			err = b.VerifyCRC()
		}
		if err != nil {
			return run, lastOffset, fmt.Errorf("%w: from the leader: %w", records.ErrCorrupt, err)
		}
		run, lastOffset, epoch = buf[:len(run)+len(b)], b.LastOffset(), b.LeaderEpoch()
	}
}

// contradicts reports whether rest cannot follow b, whose offset no checksum covers.
func contradicts(b batch.Batch, rest []byte) bool {
	next, _, err := batch.Next(rest)
	return err == nil && next.BaseOffset() <= b.LastOffset()
}

// A tracker tells the producer state of a batch that is now in the log. It runs under mu.
type tracker func(batch.Batch) (*producers.Aborted, error)

// write appends whole batches. They may wait in memory if nobody is answered before they are synced.
// The caller holds writing.
func (l *Log) write(batches []byte, lastOffset int64, awaitsSync bool, now time.Time, track tracker) error {
	if err := l.env.Reserve(len(batches)); errors.Is(err, vfs.ErrDiskFull) {
		return err
	} else if err != nil {
		return l.fail(err)
	}
	config, first := l.config.Load(), batch.Batch(batches)
	if l.mustRoll(config, batches, lastOffset, now) {
		// Segments abut where they can, so that recovery can tell a lost tail from a gap that compaction left.
		base := l.active().Next
		if lastOffset-base > math.MaxInt32 {
			base = first.BaseOffset()
		}
		if err := l.deallocate(); err != nil {
			return l.refuse(err)
		}
		if err := l.roll(base); err != nil {
			return err
		}
	}
	l.allocateAhead(len(batches), config.SegmentBytes)
	grown := *l.active()
	if grown.Size == 0 {
		l.firstTimestamp, l.jitter = timeOf(first, now), rand.Float64()
	}
	journaled := l.usesJournal(config, len(batches))
	if err := grown.Append(batches, config.IndexIntervalBytes, journaled && awaitsSync); err != nil {
		if trimErr := l.active().Trim(); trimErr != nil && !IsShortage(trimErr) {
			return l.fail(errors.Join(err, trimErr))
		}
		return l.refuse(err)
	}
	journaled = journaled && l.env.Journal.Append(&l.member, grown.Base, l.active().Size, batches, grown.Next)
	if err := l.publish(&grown, batches, journaled, now, track); err != nil {
		return l.fail(err)
	}
	return nil
}

// publish makes written batches visible. An abort is indexed first, so no reader sees its marker without it.
func (l *Log) publish(grown *segment.Segment, batches []byte, journaled bool, now time.Time, track tracker) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for position := l.active().Size; len(batches) > 0; {
		b := batch.Batch(batches[:batch.Batch(batches).Size()])
		aborted, err := track(b)
		if aborted != nil {
			l.mu.Unlock()
			if err = indexAbort(grown, aborted); IsShortage(err) {
				err = nil // readers find it in memory
			}
			l.mu.Lock()
		}
		if err != nil {
			return err
		}
		if b.RecordCount() == 0 {
			l.damage.emptiedBelow = b.LastOffset() + 1
		}
		l.epochs = l.epochs.Begin(b.LeaderEpoch(), b.BaseOffset())
		l.marks.add(grown, segment.Mark{Offset: b.BaseOffset(), Position: position})
		position, batches = position+int64(len(b)), batches[len(b):]
	}
	*l.active() = *grown
	if !journaled || l.durability.recovered {
		l.durability.bypassedTo = grown.Next
	}
	if l.unsynced.since.IsZero() {
		l.unsynced.since = now
	}
	// The journal syncs sooner than any flush setting asks. With flush.messages=1 the acknowledgement waits for a Sync of its own.
	if config := l.config.Load(); !journaled && config.FlushMessages > 1 && grown.Next-l.synced >= config.FlushMessages || l.overdueLocked(now) {
		l.env.SyncSoon(l)
	}
	return nil
}

func timeOf(b batch.Batch, now time.Time) int64 {
	if b.MaxTimestamp() < 0 {
		return now.UnixMilli()
	}
	return b.MaxTimestamp()
}

// mustRoll measures a segment's age by its records' times, so that all replicas roll alike.
func (l *Log) mustRoll(config *settings.Topic, batches []byte, lastOffset int64, now time.Time) bool {
	active := l.active()
	if active.Size == 0 {
		return lastOffset-active.Base > math.MaxInt32
	}
	ageMax := config.SegmentMs - int64(l.jitter*float64(min(config.SegmentJitterMs, config.SegmentMs/2)))
	return active.Linked || timeOf(batches, now)-l.firstTimestamp > ageMax || !active.Fits(len(batches), lastOffset, config.SegmentBytes, config.SegmentIndexBytes)
}

// roll starts a new active segment at base. The old one is synced in the background. The caller holds writing.
func (l *Log) roll(base int64) error {
	if err := l.changeActive((*segment.Segment).Seal); err != nil {
		return err
	}
	fresh := segment.At(l.env.Files, l.dir, base, "")
	if err := l.writeSnapshot(base); err != nil {
		return l.refuse(err)
	}
	if err := fresh.Create(); err != nil {
		return l.refuse(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.segments = append(slices.Clip(l.segments), fresh)
	l.unsynced.dir = true
	l.env.SyncSoon(l)
	return nil
}
