package tier

import (
	"errors"
	"fmt"
	"time"

	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage"
)

const (
	// aheadBytes is how far downloads run ahead of a reader, and aheadBlocks how many blocks one of them takes.
	aheadBytes  = 16 << 20
	aheadBlocks = 4
	// aheadItemsMax bounds the look-ups of one read where segments are tiny.
	aheadItemsMax = 64
)

// A Query asks a leader for the batches from the one that holds Offset and below Limit.
type Query struct {
	Epoch         int32
	Offset, Limit int64
	MaxBytes      int
	// AtLeastOne lets the first batch be larger than MaxBytes.
	AtLeastOne, ReadCommitted bool
}

// Read never waits. If it has nothing yet, the Owner is told once it is worth asking again.
// A read that is empty and whose Next is above the Offset has found that the store has no record before Next.
func (r *Replica) Read(q Query) (storage.Read, []records.AbortedTransaction, error) {
	// The view is never older than the disk's start if it is taken second.
	nothing, localStart := storage.Read{Next: q.Offset}, r.log.Offsets().LocalStart
	v := r.viewIn(q.Epoch)
	if v == nil {
		return nothing, nil, r.loadSoon(q.Epoch)
	}
	read, aborted, err := r.readCached(q, v.chain.above(q.Offset), localStart)
	if errors.Is(err, ErrMissing) {
		return nothing, nil, r.missing(q.Epoch, v, err)
	}
	return read, aborted, err
}

// missing judges a copy that is not where the view has it. Another leader may have deleted it, or made it, so only a new listing tells.
func (r *Replica) missing(epoch int32, v *view, cause error) error {
	if r.tier.Now().Sub(v.takenAt).Abs() < r.tier.Settings().TaskInterval {
		r.tier.noteRead(r, cause)
		return cause
	}
	r.doubt()
	return errors.Join(cause, r.loadSoon(epoch))
}

// failRead follows a failed download. One that retention has overtaken is no trouble.
func (r *Replica) failRead(s Segment, err error) {
	if errors.Is(err, ErrMissing) {
		r.doubt()
		if role := r.owner.TierRole(); role.Leads {
			_, _ = r.currentView(r.tier.life, role.Epoch, true) // the read has failed whatever this finds
		}
	}
	if s.End > r.log.Offsets().Start && !r.owner.TierRole().Closed {
		r.tier.noteRead(r, err)
	}
}

func errHole(folder string, from, to int64) error {
	return fmt.Errorf("offsets %d to %d of %q are %w", from, to, folder, ErrMissing)
}

func (r *Replica) readCached(q Query, copies chain, localStart int64) (storage.Read, []records.AbortedTransaction, error) {
	c, now, nothing := &r.tier.cache, r.tier.Now(), storage.Read{Next: q.Offset}
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.dispatch(now)
	from := q.Offset
	for ; from < min(localStart, q.Limit); from, copies = copies[0].End, copies[1:] {
		if len(copies) == 0 {
			return nothing, nil, errHole(r.folder, from, localStart)
		} else if copies[0].Base > from {
			return nothing, nil, errHole(r.folder, from, min(copies[0].Base, localStart))
		}
		indexed, err := c.demand(itemKey{r, copies[0], indexBlock}, nil, now)
		if indexed == nil {
			return nothing, nil, err
		}
		x := indexed.index
		number := x.find(from)
		if number == len(x.Blocks) { // compaction has emptied the rest
			continue
		}
		if q.MaxBytes < batch.HeaderSize && !q.AtLeastOne {
			return storage.Read{Next: q.Offset, More: true}, nil, nil
		}
		it, err := c.demand(itemKey{r, copies[0], number}, x, now)
		read := nothing
		if it != nil {
			read = it.cut(from, q) // before the room that is made below can take the block
		}
		if c.dispatch(now); err != nil {
			return nothing, nil, err
		}
		r.readAhead(copies, number+1, localStart, now)
		if read.Region.Size == 0 || !q.ReadCommitted {
			return read, nil, nil
		}
		return read, x.abortedIn(from, read.Next), nil
	}
	return storage.Read{Next: from}, nil, nil
}

// cut returns the batches of a block that a query asks for. It needs the cache's lock held.
func (it *item) cut(from int64, q Query) storage.Read {
	read := storage.Read{Next: q.Offset}
	for position := 0; position < len(it.data); {
		b := batch.Batch(it.data[position:])
		switch size := read.Region.Size; {
		case b.LastOffset() < from:
			read.Region.Position += int64(b.Size())
		case b.LastOffset() >= q.Limit:
			return it.lend(read)
		case size+b.Size() > q.MaxBytes && (size > 0 || !q.AtLeastOne):
			read.More = true
			return it.lend(read)
		default:
			read.Region.Size, read.Next = size+b.Size(), b.LastOffset()+1
		}
		position += b.Size()
	}
	read.More = read.Next < q.Limit
	return it.lend(read)
}

func (it *item) lend(read storage.Read) storage.Read {
	if read.Region.Size == 0 {
		return storage.Read{Next: read.Next, More: read.More}
	}
	it.holders++
	read.Region.Source = it
	return read
}

// readAhead starts the downloads that follow a block of the first copy. It needs the cache's lock held.
func (r *Replica) readAhead(copies chain, number int, localStart int64, now time.Time) {
	c, left := &r.tier.cache, min(aheadBytes, r.tier.cache.budget/4)
	for looks := 0; len(copies) > 0 && copies[0].Base < localStart && left > 0 && looks < aheadItemsMax; copies, number = copies[1:], 0 {
		looks++
		key := itemKey{r, copies[0], indexBlock}
		indexed := c.items[key]
		if indexed == nil && !c.readAhead(c.plan(key, nil, 1), now) {
			return
		}
		if indexed == nil || indexed.index == nil {
			left -= int64(copies[0].Size)
			continue
		}
		blocks := indexed.index.Blocks
		// A copy has one download at a time, so that the next can go on with its stream.
		busy := number > 0 && c.items[itemKey{r, copies[0], number - 1}].isAwaited()
		for key.block = number; key.block < len(blocks) && blocks[key.block].Base < localStart && left > 0 && looks < aheadItemsMax; key.block++ {
			if !busy && c.items[key] == nil && !c.readAhead(c.plan(key, indexed.index, int(min(aheadBlocks, c.budget/4/blockBytes))), now) {
				return
			}
			busy = busy || c.items[key].isAwaited()
			left, looks = left-int64(blocks[key.block].Size), looks+1
		}
	}
}
