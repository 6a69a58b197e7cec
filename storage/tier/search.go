package tier

import (
	"context"
	"fmt"
	"math"

	"sazava/protocol/batch"
	"sazava/protocol/records"
)

// CopiedEnd returns one more than a leader's last copied offset, or -1 if it has no copy.
func (r *Replica) CopiedEnd(ctx context.Context, epoch int32) (int64, error) {
	v, err := r.currentView(ctx, epoch, false)
	if err != nil {
		return -1, err
	}
	offsets := r.log.Offsets()
	if end := v.chain.reach(offsets.LocalStart); end > offsets.Start {
		return end, nil
	}
	return -1, nil
}

// OffsetForTime returns the first record from offset from and below limit whose timestamp is at least the given one.
func (r *Replica) OffsetForTime(ctx context.Context, epoch int32, timestamp, from, limit int64) (records.TimedOffset, error) {
	found := records.TimedOffset{Offset: -1, Timestamp: -1}
	err := r.search(ctx, epoch, from, limit, func(highest int64, _ bool) bool { return highest >= timestamp }, func(record records.TimedOffset) bool {
		if record.Timestamp >= timestamp {
			found = record
		}
		return found.Offset < 0
	})
	return found, err
}

// MaxTimestamp returns the highest among the records from offset from and below limit, or -1.
func (r *Replica) MaxTimestamp(ctx context.Context, epoch int32, from, limit int64) (int64, error) {
	found := int64(-1)
	err := r.search(ctx, epoch, from, limit, func(highest int64, within bool) bool {
		if within {
			found = max(found, highest)
		}
		return highest > found
	}, func(record records.TimedOffset) bool {
		found = max(found, record.Timestamp)
		return true
	})
	return found, err
}

// A searcher visits the records from offset from and below limit, until visit returns false. It enters a copy or a block only if
// enter says so, given its highest timestamp and whether all its records are within those offsets.
type searcher struct {
	*Replica
	from, limit int64
	enter       func(highest int64, within bool) bool
	visit       func(records.TimedOffset) bool
}

func (r *Replica) search(ctx context.Context, epoch int32, from, limit int64, enter func(int64, bool) bool, visit func(records.TimedOffset) bool) error {
	v, err := r.currentView(ctx, epoch, false)
	if err != nil {
		return err
	}
	select {
	case r.tier.searches <- struct{}{}:
		defer func() { <-r.tier.searches }()
	case <-ctx.Done():
		return ctx.Err()
	}
	s, next := searcher{r, from, limit, enter, visit}, from
	for _, c := range v.chain.run(from) {
		if next >= limit {
			break
		}
		if next = c.End; !enter(max(c.Time, -1), from <= c.Base && c.End <= limit) {
			continue
		}
		if more, err := s.inCopy(ctx, c); err != nil {
			r.failRead(c, err)
			return err
		} else if !more {
			return nil
		}
	}
	if next < limit {
		return r.missing(epoch, v, errHole(r.folder, next, limit))
	}
	return nil
}

func (s *searcher) inCopy(ctx context.Context, c Segment) (more bool, _ error) {
	x, err := getIndex(ctx, s.tier.Bucket, s.folder, c)
	if err != nil {
		return false, err
	}
	for _, b := range x.Blocks[x.find(s.from):] {
		if b.Base >= s.limit || !s.enter(b.Time, s.from <= b.Base && b.End <= s.limit) {
			continue
		}
		buf, err := s.getBlock(ctx, c, b)
		if err != nil {
			return false, err
		}
		if more, err := s.inBlock(buf); !more {
			return false, err
		}
	}
	return true, nil
}

// Download returns a leader's batches from the one that holds offset to the end of its block, and waits for them.
// Where compaction has left the copy no more records, it returns an empty batch.
func (r *Replica) Download(ctx context.Context, epoch int32, offset int64) (batches []byte, err error) {
	v, err := r.currentView(ctx, epoch, false)
	if err != nil {
		return nil, err
	}
	copies := v.chain.above(offset)
	if len(copies) == 0 || copies[0].Base > offset {
		return nil, r.missing(epoch, v, errHole(r.folder, offset, offset+1))
	}
	c := copies[0]
	x, err := getIndex(ctx, r.tier.Bucket, r.folder, c)
	if err == nil {
		number := x.find(offset)
		if number == len(x.Blocks) {
			return batch.Empty(offset, int32(min(c.End-offset-1, math.MaxInt32)), c.Epoch), nil
		}
		batches, err = r.getBlock(ctx, c, x.Blocks[number])
	}
	if err != nil {
		r.failRead(c, err)
		return nil, err
	}
	for batch.Batch(batches).LastOffset() < offset {
		batches = batches[batch.Batch(batches).Size():]
	}
	return batches, nil
}

// getBlock passes the cache by.
func (r *Replica) getBlock(ctx context.Context, c Segment, b block) ([]byte, error) {
	key, buf := r.folder+c.name()+logSuffix, make([]byte, b.Size)
	in, err := r.tier.Bucket.Get(ctx, key, b.Position, int64(b.Size))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if err := b.readFrom(in, buf, c.Epoch); err != nil {
		return nil, fmt.Errorf("read %q: %w", key, err)
	}
	return buf, nil
}

func (s *searcher) inBlock(buf []byte) (more bool, _ error) {
	for b, rest, err := batch.Next(buf); err == nil; b, rest, err = batch.Next(rest) {
		if b.LastOffset() < s.from || !s.enter(b.MaxTimestamp(), s.from <= b.BaseOffset() && b.LastOffset() < s.limit) {
			continue
		}
		for record, err := range b.Records() {
			if err != nil {
				return false, fmt.Errorf("%w: %w", ErrDamaged, err)
			}
			if s.from <= record.Offset && record.Offset < s.limit && !s.visit(records.TimedOffset{Offset: record.Offset, Timestamp: record.Timestamp}) {
				return false, nil
			}
		}
	}
	return true, nil
}
