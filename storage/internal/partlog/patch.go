package partlog

import (
	"bytes"
	"errors"
	"slices"

	"sazava/internal/core/epochs"
	"sazava/internal/logtypes"
	"sazava/protocol/batch"
	"sazava/storage/internal/cleaner"
	"sazava/storage/internal/segment"
)

// Damage returns the first offsets, of those from offset on, that wait for a Patch. It never waits for I/O.
func (l *Log) Damage(offset int64) (logtypes.Damage, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.segments {
		for _, h := range l.segments[i].Holes {
			if h.From >= offset || h.To > offset {
				return logtypes.Damage{From: h.From, To: h.To}, true
			}
		}
	}
	return logtypes.Damage{}, false
}

// Patch puts other replicas' batches in the place of damaged ones. Offsets for which there is
// none get a batch with no records, so that they are never used again. No sound batch is touched.
func (l *Log) Patch(patch logtypes.Patch) (logtypes.Patched, error) {
	defer l.notify()
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.Err(); err != nil {
		return logtypes.Waiting, err
	}
	for i := range l.segments {
		for _, h := range l.segments[i].Holes {
			if h.From == patch.From && h.To == patch.To {
				return l.patchHole(i, h, patch)
			}
		}
	}
	return logtypes.Waiting, nil // it was truncated or deleted meanwhile
}

func (l *Log) patchHole(i int, h segment.Hole, patch logtypes.Patch) (logtypes.Patched, error) {
	l.mu.Lock()
	f := filling{
		from: h.From, below: patch.Below, start: l.start, history: l.epochs, compacted: l.Compacts() || l.compaction.mayHaveGaps.Load(),
		epochsKnown: !slices.Contains(l.damage.unreplayed, l.segments[i].Base),
	}
	l.mu.Unlock()
	if !f.choose(patch.Copies) {
		if !patch.Final {
			return logtypes.Waiting, nil
		}
		if err := l.recoverMarkers(&l.segments[i], h, &f); err != nil {
			return logtypes.Waiting, l.refuse(err)
		}
	}
	outcome, kept := logtypes.Mended, l.path(segment.Name(h.From, segment.LogSuffix+damagedEnding()))
	if !f.complete() {
		if err := l.segments[i].CopyOut(h, kept); err != nil {
			return logtypes.Waiting, l.refuse(err)
		}
		outcome = logtypes.SetAside
	}
	if err := l.fillHole(i, h, f.bytes(), patch.Below < h.To); err != nil {
		if outcome == logtypes.SetAside && l.Err() == nil { // the next attempt makes another
			err = errors.Join(err, l.fs().RemoveAll(kept))
		}
		return logtypes.Waiting, err
	}
	if outcome == logtypes.SetAside {
		l.env.Logger.Error().Str("keptAs", kept).Int64("from", h.From).Int64("below", patch.Below).
			Msg("set aside damaged records of which no replica has a sound copy; the log goes on without them")
	} else {
		l.env.Logger.Warn().Str("log", l.dir).Int64("from", h.From).Int64("below", patch.Below).Msg("mended damaged records")
	}
	return outcome, nil
}

// recoverMarkers saves what it can of transaction markers, since the loss of one would change what readers see of sound records.
func (l *Log) recoverMarkers(s *segment.Segment, h segment.Hole, f *filling) error {
	if damaged := make([]byte, min(h.End-h.Position, 2*batch.HeaderSize)); h.To == h.From+1 && s.Data.Read(damaged, h.Position) == nil {
		if marker, ok := batch.RecoverMarker(damaged); ok {
			f.addOwn(marker, h.From)
		}
	}
	producers := l.Producers()
	return s.EachAbort(h.From, func(a segment.Abort) bool {
		marker := batch.Marker{ProducerID: a.ProducerID}
		if i := slices.IndexFunc(producers, func(p logtypes.ProducerInfo) bool { return p.ID == a.ProducerID }); i >= 0 {
			marker.ProducerEpoch, marker.CoordinatorEpoch = producers[i].Epoch, producers[i].CoordinatorEpoch
		}
		if a.LastOffset < f.below {
			f.addOwn(marker.Batch(s.MaxTimestamp), a.LastOffset)
		}
		return a.LastOffset < f.below
	})
}

// fillHole writes in place if it can, and else through a copy of the segment.
// If content is partial, some damaged bytes stay to mark the rest of the hole.
func (l *Log) fillHole(i int, h segment.Hole, content []byte, partial bool) error {
	end, staged := h.End, ""
	if size := int64(len(content)); partial && size < h.End-h.Position {
		end = h.Position + size
	} else if partial {
		end = h.Position
	}
	if s := &l.segments[i]; end-h.Position != int64(len(content)) {
		staged = s.Data.Path() + ".patched" + cleaner.Stage
		if err := l.env.Reserve(int(s.Size) + len(content)); errors.Is(err, logtypes.ErrDiskFull) {
			return err
		}
		if err := s.StagePatched(staged, h.Position, end, bytes.NewReader(content)); err != nil {
			return l.refuse(err)
		}
	}
	return l.rewrite(func(segments []segment.Segment) (_ []segment.Segment, err error) {
		s := &segments[i]
		if staged != "" {
			err = s.InstallPatched(staged)
		} else {
			err = s.Data.Write(content, h.Position)
		}
		if err != nil {
			return nil, err
		}
		l.mu.Lock()
		unreplayed := l.damage.unreplayed
		l.damage.emptiedBelow = max(l.damage.emptiedBelow, h.To)
		l.mu.Unlock()
		if !slices.Contains(unreplayed, s.Base) {
			_, err = l.rebuildInUse(s, s.Next)
		} else if _, err = l.rebuild(s, l.wholeBounds(s.Next)); err == nil { // the history may lack the epochs of the hole
			err = l.rederive(segments, max(unreplayed[0], segments[0].Base))
		}
		if err != nil {
			return nil, err
		}
		return segments, s.Sync()
	})
}

// A filling is the batches that will stand for the offsets from from and below below.
type filling struct {
	from, below int64
	// start is the log's. What is missing below it is no loss.
	start   int64
	history epochs.History
	// epochsKnown says that the history was made while the batches were sound.
	epochsKnown, compacted bool

	batches []batch.Batch
	// gapsMeant says that the offsets without a batch were compacted away.
	gapsMeant bool
}

// choose takes the sound batches of all copies, and reports whether no record is missing.
func (f *filling) choose(copies []logtypes.Copy) bool {
	for _, c := range copies {
		sound := true
		for rest := c.Batches; len(rest) > 0 && sound; {
			b, after, err := batch.Next(rest)
			if sound, rest = err == nil && b.VerifyCRC() == nil, after; sound && b.RecordCount() > 0 {
				sound = f.belongs(b)
			}
			if sound && b.RecordCount() > 0 {
				f.add(b)
			}
		}
		f.gapsMeant = f.gapsMeant || f.compacted && c.Whole && sound
	}
	return f.complete()
}

// belongs keeps out the batches of a log that has forked: the same epoch at the same offset means the same records.
func (f *filling) belongs(b batch.Batch) bool {
	lowest, highest := f.history.At(b.BaseOffset()), f.history.At(b.BaseOffset())
	if !f.epochsKnown {
		highest = f.history.At(f.below)
	}
	return f.from <= b.BaseOffset() && b.BaseOffset() <= b.LastOffset() && b.LastOffset() < f.below &&
		lowest <= b.LeaderEpoch() && (b.LeaderEpoch() <= highest || highest == epochs.None)
}

// add leaves out a batch whose offsets are taken.
func (f *filling) add(b batch.Batch) {
	i, _ := slices.BinarySearchFunc(f.batches, b.BaseOffset(), func(held batch.Batch, base int64) int {
		return int(held.LastOffset() - base)
	})
	if i == len(f.batches) || b.LastOffset() < f.batches[i].BaseOffset() {
		f.batches = slices.Insert(f.batches, i, b)
	}
}

func (f *filling) addOwn(b batch.Batch, offset int64) {
	b.SetBaseOffset(offset)
	b.SetLeaderEpoch(f.epochAt(offset))
	f.add(b)
}

func (f *filling) epochAt(offset int64) int32 {
	if epoch := f.history.At(offset); epoch != epochs.None {
		return epoch
	}
	return max(f.history.At(f.below), 0)
}

func (f *filling) complete() bool {
	next := max(f.from, f.start)
	for _, b := range f.batches {
		if b.BaseOffset() <= next {
			next = max(next, b.LastOffset()+1)
		}
	}
	return f.gapsMeant || next >= f.below
}

// bytes covers every offset, and keeps the place at which each epoch starts.
func (f *filling) bytes() (out []byte) {
	next, epoch := f.from, epochs.None
	fillUpTo := func(end int64) {
		for next < end {
			stop := end
			if later := f.history[len(f.history.Before(next+1)):]; len(later) > 0 {
				stop = min(stop, later[0].Start)
			}
			out, next = append(out, batch.Empty(next, int32(stop-next-1), max(epoch, f.epochAt(next)))...), stop
		}
	}
	for _, b := range f.batches {
		fillUpTo(b.BaseOffset())
		out, next, epoch = append(out, b...), b.LastOffset()+1, b.LeaderEpoch()
	}
	fillUpTo(f.below)
	return out
}
