package cleaner

import (
	"errors"
	"fmt"
	"math"

	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage/internal/openfile"
	"sazava/storage/internal/segment"
	"sazava/storage/reserve"
	"sazava/storage/vfs"
)

// Stage ends the names of files that are not yet part of the log.
const Stage = ".cleaned"

// stepBytes is how much is read or written between two calls of Log.Pace.
const stepBytes = 256 << 10

// A Log is what a pass needs of the log that it compacts.
type Log interface {
	// Needs reports whether the state of a live producer rests on the batch.
	Needs(header batch.Batch) bool
	// Pace hears of bytes read or written. It may wait, and an error ends the pass.
	Pace(bytes int) error
	// Swap puts synced, staged segments in the place of old ones.
	Swap(old, staged []segment.Segment) error
}

// A Pass is one compaction of one log.
type Pass struct {
	View
	Log         Log
	Files       *openfile.Cache
	Dir         string
	BufferBytes int64

	unpaced int
}

// A Result is what a pass has done.
type Result struct {
	Progress
	Records, Keys           int64
	BytesBefore, BytesAfter int64
}

// Run compacts the log. After an error it may have swapped some groups, and
// leaves staged files for the caller to remove.
func (p *Pass) Run() (result Result, err error) {
	segments, _ := p.cleanable()
	if len(segments) == 0 {
		return Result{Progress: p.Progress}, nil
	}
	memory, err := newBuffer(p.BufferBytes)
	if err != nil {
		return result, err
	}
	keys := newSorter(memory.keys, compareKeys, sameKey, p.spillFile("keys"))
	offsets := newOffsetSorter(memory.offsets, p.spillFile("offsets"))
	defer func() { err = errors.Join(err, keys.close(), offsets.close(), memory.free()) }()

	sources, err := p.survey(segments, keys, offsets)
	if err != nil {
		return result, err
	}
	survivors, err := offsets.sorted()
	if err != nil {
		return result, err
	}
	r := newRewriter(p, survivors)
	if err := r.rewrite(sources); err != nil {
		return result, err
	}
	result = Result{Progress: r.rules.progress(), BytesBefore: size(segments), BytesAfter: r.bytesAfter}
	result.Through = max(p.Progress.Through, segments[len(segments)-1].Next)
	for _, s := range sources {
		result.Records, result.Keys = result.Records+s.records, result.Keys+s.survivors
	}
	return result, nil
}

// eachBatch visits a segment's batches, which it checks first: a rewrite would
// give damaged bytes a good checksum.
func (p *Pass) eachBatch(s *segment.Segment, visit func(batch.Batch) error) error {
	c := s.Scan(0)
	for next := s.Base; c.Next(); {
		b, err := c.Batch()
		if err != nil {
			return err
		}
		if err = b.VerifyCRC(); err == nil && (b.BaseOffset() < next || b.LastOffset() >= s.Next) {
			err = fmt.Errorf("%w: offset %d is out of order", batch.ErrCorrupt, b.BaseOffset())
		}
		if next = b.LastOffset() + 1; err == nil {
			err = errors.Join(visit(b), p.account(len(b)))
		}
		if errors.Is(err, batch.ErrCorrupt) || errors.Is(err, batch.ErrInvalid) {
			return fmt.Errorf("%w: position %d of %s: %w", records.ErrCorrupt, c.Position, s.Data.Path(), err)
		} else if err != nil {
			return err
		}
	}
	return c.Err
}

func (p *Pass) account(bytes int) error {
	p.unpaced += bytes
	if p.unpaced < stepBytes {
		return nil
	}
	bytes, p.unpaced = p.unpaced, 0
	return p.Log.Pace(bytes)
}

// reserve comes before a write.
func (p *Pass) reserve(bytes int) error {
	total, usable, err := p.Files.FS().Space(p.Dir)
	if err != nil {
		return err
	}
	if floor := reserve.CompactionFloor(total); total > 0 && usable-int64(bytes) < floor {
		return fmt.Errorf("%w: compaction leaves %d MB free", vfs.ErrDiskFull, floor>>20)
	}
	return p.account(bytes)
}

func saturatingAdd(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }
