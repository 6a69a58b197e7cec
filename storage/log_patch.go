package storage

import (
	"bytes"
	"errors"
	"slices"
	"syscall"
	"time"

	"sazava/storage/internal/cleaner"
	"sazava/storage/internal/segment"
	"sazava/storage/vfs"
)

const (
	// rereadBytesMax is how much of a hole is read once more before it is given up.
	rereadBytesMax = 16 << 20
	// unreadableWait is how long a sector must stay unreadable to count as lost.
	unreadableWait = time.Minute
)

// Damage returns the first offsets, of those from offset on, that wait for a Patch. It never waits for I/O.
func (l *Log) Damage(offset int64) (Damage, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.segments {
		for _, h := range l.segments[i].Holes {
			if h.From >= offset || h.To > offset {
				return Damage{From: h.From, To: h.To}, true
			}
		}
	}
	return Damage{}, false
}

// Patch puts other replicas' batches in the place of damaged ones. Offsets for which there is
// none get a batch with no records, so that they are never used again. No sound batch is touched.
func (l *Log) Patch(patch Patch) (Patched, error) {
	defer l.notify()
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.Err(); err != nil {
		return Waiting, err
	}
	for i := range l.segments {
		for _, h := range l.segments[i].Holes {
			if h.From == patch.From && h.To == patch.To {
				return l.patchHole(i, h, patch)
			}
		}
	}
	return Waiting, nil // it was truncated or deleted meanwhile
}

func (l *Log) patchHole(i int, h segment.Hole, patch Patch) (Patched, error) {
	l.mu.Lock()
	f := filling{
		from: h.From, below: patch.Below, start: l.localStartLocked(), history: l.epochs, compacted: l.Compacts() || l.compaction.mayHaveGaps.Load(),
		epochsKnown: !slices.Contains(l.damage.unreplayed, l.segments[i].Base),
	}
	l.mu.Unlock()
	if !f.choose(patch.Copies) {
		if !patch.Final {
			return Waiting, nil
		}
		own, err := l.segments[i].ReadHole(h, rereadBytesMax)
		if err := l.awaitReadable(err); err != nil {
			return Waiting, err
		}
		if !f.compacted { // where there are gaps, an offset cannot be believed
			f.choose([]Copy{{Batches: own}})
		}
		if err := l.recoverMarkers(&l.segments[i], h, own, &f); err != nil {
			return Waiting, l.refuse(err)
		}
	}
	outcome, kept := Mended, l.path(segment.Name(h.From, segment.LogSuffix+damagedEnding()))
	if !f.complete() {
		if err := l.segments[i].CopyOut(h, kept); err != nil {
			return Waiting, l.refuse(err)
		}
		outcome = SetAside
	}
	if err := l.fillHole(i, h, f.bytes(), patch.Below < h.To); err != nil {
		if outcome == SetAside && l.Err() == nil { // the next attempt makes another
			err = errors.Join(err, l.fs().RemoveAll(kept))
		}
		return Waiting, err
	}
	if outcome == SetAside {
		l.env.Logger.Error().Str("keptAs", kept).Int64("from", h.From).Int64("below", patch.Below).
			Msg("set aside damaged records of which no replica has a sound copy; the log goes on without them")
	} else {
		l.env.Logger.Warn().Str("log", l.dir).Int64("from", h.From).Int64("below", patch.Below).Msg("mended damaged records")
	}
	return outcome, nil
}

// awaitReadable holds back the loss of bytes that could not be read, since the error may pass. The caller holds writing.
func (l *Log) awaitReadable(readErr error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	since := &l.damage.unreadableSince
	if !errors.Is(readErr, syscall.EIO) {
		*since = time.Time{}
		return readErr
	}
	if since.IsZero() {
		*since = time.Now()
	}
	if time.Since(*since) < unreadableWait {
		return readErr
	}
	*since = time.Time{}
	return nil
}

// fillHole writes in place if it can, and else through a copy of the segment.
// If content is partial, some damaged bytes stay to mark the rest of the hole.
func (l *Log) fillHole(i int, h segment.Hole, content []byte, partial bool) error {
	if err := l.leaveJournal(); err != nil {
		return err
	}
	end, staged := h.End, ""
	if size := int64(len(content)); partial && size < h.End-h.Position {
		end = h.Position + size
	} else if partial {
		end = h.Position
	}
	if s := &l.segments[i]; end-h.Position != int64(len(content)) {
		staged = s.Data.Path() + ".patched" + cleaner.Stage
		if err := l.env.Reserve(int(s.Size) + len(content)); errors.Is(err, vfs.ErrDiskFull) {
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

// Damage is the offsets, from From and below To, whose batches a log cannot read.
type Damage struct{ From, To int64 }

// A Copy is what another replica holds of the offsets of some Damage.
type Copy struct {
	// Batches are as they were received, and may be damaged too.
	Batches []byte
	// Whole says that the replica left out nothing that it knows of, so that a gap is compaction's.
	Whole bool
}

// A Patch is what the other replicas have answered.
type Patch struct {
	Damage
	// Below is To, or less if the copies were too large to fetch at once.
	Below  int64
	Copies []Copy
	// Final says that every replica has answered, so that what none holds is lost.
	Final bool
}

// Patched is the outcome of a Patch.
type Patched int8

const (
	// Waiting means that nothing has changed, since a replica that did not answer may have the records.
	Waiting Patched = iota
	// Mended means that the records are back.
	Mended
	// SetAside means that some have no sound copy, and that the log goes on without them.
	SetAside
)
