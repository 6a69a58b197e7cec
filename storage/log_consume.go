package storage

import (
	"fmt"
	"sync"

	"sazava/protocol/batch"
	"sazava/protocol/records"
)

// emptiedReadsMax bounds the reads that one call spends on finding a record.
const emptiedReadsMax = 64

// ReadForConsumer is Read, but passes over the batches that compaction or damage has
// emptied where they would come first or two in a row: some clients stall on
// the one and crash on the other. It serves one alone only if it is the last
// below limit, which is how a reader gets there. Followers need them all.
func (l *Log) ReadForConsumer(offset, limit int64, maxBytes int, atLeastOne bool) (Read, error) {
	for from, reads := offset, 1; ; reads++ {
		mayHoldEmptied := l.mayHoldEmptied(from)
		read, err := l.Read(from, limit, maxBytes, atLeastOne)
		if err != nil || read.Region.Size == 0 {
			return Read{Next: offset, More: read.More}, err
		}
		if !mayHoldEmptied && !l.mayHoldEmptied(from) { // the read may have met the first
			return read, nil
		}
		holdsRecords, err := narrow(&read)
		if err != nil {
			read.Region.Release()
			if isDamage(err) {
				l.Suspect(from)
			}
			return Read{Next: offset}, err
		}
		if holdsRecords || !read.More || reads == emptiedReadsMax {
			return read, nil
		}
		read.Region.Release()
		from = read.Next
	}
}

func (l *Log) mayHoldEmptied(offset int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return offset < max(l.compaction.progress.Through, l.damage.emptiedBelow) || l.Compacts() && offset < l.active().Base
}

// narrow cuts a read down to batches that start with records and have no two
// emptied ones in a row, or else to its last batch.
func narrow(read *Read) (holdsRecords bool, err error) {
	whole, afterEmptied := *read, false
	err = EachHeader(whole.Region, func(b batch.Batch, at int) bool {
		emptied := b.RecordCount() == 0
		switch {
		case !holdsRecords:
			read.Region.Position, read.Region.Size = whole.Region.Position+int64(at), whole.Region.Size-at
		case emptied && afterEmptied:
			read.Region.Size -= whole.Region.Size - at
			read.Next, read.More = b.BaseOffset(), true
			return false
		}
		holdsRecords, afterEmptied = holdsRecords || !emptied, emptied
		return true
	})
	if !whole.Region.Intact() {
		return false, records.ErrTruncated
	}
	return holdsRecords, err
}

type headerWindow [8 << 10]byte

var headerWindows = sync.Pool{New: func() any { return new(headerWindow) }}

// EachHeader visits the batches of a region, with where each starts in it, until visit returns false. Ask Intact afterwards.
func EachHeader(region records.Region, visit func(header batch.Batch, at int) bool) error {
	scratch, _ := headerWindows.Get().(*headerWindow)
	defer headerWindows.Put(scratch)
	var window []byte // the bytes from at on
	for at := 0; at < region.Size; {
		if len(window) < batch.HeaderSize {
			window = scratch[:max(min(len(scratch), region.Size-at), batch.HeaderSize)]
			if _, err := region.Source.ReadAt(window, region.Position+int64(at)); err != nil {
				return err
			}
		}
		header := batch.Batch(window)
		if err := header.CheckHeader(); err != nil {
			return fmt.Errorf("%w: %w", records.ErrCorrupt, err)
		}
		if !visit(header, at) {
			break
		}
		at, window = at+header.Size(), window[min(header.Size(), len(window)):]
	}
	return nil
}
