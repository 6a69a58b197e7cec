package storage

import (
	"slices"

	"sazava/protocol/batch"
	"sazava/storage/epochs"
)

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
func (f *filling) choose(copies []Copy) bool {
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

// lastFreeBelow returns the highest offset below end that no batch takes.
func (f *filling) lastFreeBelow(end int64) int64 {
	for _, b := range slices.Backward(f.batches) {
		if b.BaseOffset() < end && end-1 <= b.LastOffset() {
			end = b.BaseOffset()
		}
	}
	return end - 1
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
