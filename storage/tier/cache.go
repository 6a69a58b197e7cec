package tier

import (
	"bytes"
	linked "container/list"
	"sync"
	"time"
)

const (
	// holdTime is how long a download is safe from eviction while its reader has not come for it.
	holdTime = 3 * time.Second
	// idleTime is how long the cache keeps what nobody reads.
	idleTime = time.Minute
	// itemBytesMin is the least that an item counts for, which bounds their number.
	itemBytesMin = 16 << 10

	cacheBytesMin, cacheBytesMax = 4 << 20, 256 << 20
	// indexBlock stands for the index among the numbers of a copy's blocks.
	indexBlock = -1
)

// An itemKey names a block or an index.
type itemKey struct {
	replica *Replica
	segment Segment
	block   int
}

// An item is a download that is due, under way or done. It is a records.Source once it is ready.
type item struct {
	itemKey
	cache *cache
	// These never change once ready is set.
	ready bool
	data  []byte
	index *index
	err   error

	charge int64
	// place is nil until the item counts against the budget, and again after its eviction.
	place *linked.Element
	// usedAt is when it became ready or was last read. unread is set for a block until then.
	usedAt time.Time
	unread bool
	// holders counts the cache itself and every Region.
	holders int
}

func (it *item) isAwaited() bool { return it != nil && !it.ready }

// A download is of an index, or of blocks that follow one another.
type download struct {
	items  []*item
	blocks []block
}

// A cache holds downloads within a budget of memory. A reader whose download finds no room waits its turn, so readers
// do not evict one another's records before those are read. It has no timer: readers that ask again move it on.
type cache struct {
	tier    *Tier
	budget  int64
	buffers sync.Pool
	streams streams

	mu    sync.Mutex
	items map[itemKey]*item
	// recent has the items that count against the budget, the least recently used first.
	recent                linked.List
	used, unread, indexes int64
	queue                 []download
	running               int32
}

func (c *cache) init(t *Tier) {
	c.tier, c.items, c.budget = t, map[itemKey]*item{}, min(t.MemoryLimit/8, cacheBytesMax)
	if asked := t.Settings().CacheBytes; asked >= 0 {
		c.budget = min(c.budget, asked)
	}
	c.budget = max(c.budget, cacheBytesMin)
	c.streams.tier, c.streams.paused = t, map[streamKey]*stream{}
	c.buffers.New = func() any { return new([blockBytes]byte) }
}

func (c *cache) size() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used
}

// demand returns the item if it is ready, and otherwise sees to it that it will be. It needs mu held.
func (c *cache) demand(key itemKey, of *index, now time.Time) (*item, error) {
	it := c.items[key]
	if it != nil && it.err != nil && now.Sub(it.usedAt).Abs() >= retryWait {
		c.evict(it)
		it = nil
	}
	switch {
	case it == nil && len(c.queue) < int(c.tier.Settings().PendingReadsMax):
		c.queue = append(c.queue, c.enter(c.plan(key, of, 1)))
	case it == nil, !it.ready:
	case it.err != nil:
		return nil, it.err
	default:
		it.usedAt = now
		c.recent.MoveToBack(it.place)
		c.markRead(it)
		return it, nil
	}
	return nil, nil
}

func (c *cache) markRead(it *item) {
	if it.unread {
		it.unread, c.unread = false, c.unread-it.charge
	}
}

// plan returns the download of an index, or of up to count blocks that abut and are not known yet.
func (c *cache) plan(key itemKey, of *index, count int) (d download) {
	if key.block == indexBlock {
		return download{items: []*item{{itemKey: key, cache: c, charge: itemBytesMin}}}
	}
	first := key.block
	for ; key.block < min(first+count, len(of.Blocks)) && c.items[key] == nil; key.block++ {
		b := of.Blocks[key.block]
		if key.block > first && b.Position != of.Blocks[key.block-1].Position+int64(of.Blocks[key.block-1].Size) {
			break
		}
		charge := max(b.Size, itemBytesMin)
		if isPooled(b.Size) {
			charge = blockBytes
		}
		d.items = append(d.items, &item{itemKey: key, cache: c, charge: int64(charge)})
	}
	d.blocks = of.Blocks[first:key.block]
	return d
}

func isPooled(size int) bool { return blockBytes/2 < size && size <= blockBytes }

func (c *cache) enter(d download) download {
	for _, it := range d.items {
		c.items[it.itemKey] = it
	}
	return d
}

func (d download) charge() (total int64) {
	for _, it := range d.items {
		total += it.charge
	}
	return total
}

// readAhead starts a download that nobody waits for yet, unless it would be in the way of one that somebody does.
func (c *cache) readAhead(d download, now time.Time) (started bool) {
	if len(c.queue) > 0 || c.running >= c.tier.Settings().Readers {
		return false
	}
	if c.unread+d.charge() > c.budget/2 {
		c.evictWhile(func() bool { return true }, func(it *item) bool { return it.unread && now.Sub(it.usedAt).Abs() >= holdTime })
	}
	if c.unread+d.charge() > c.budget/2 || !c.makeRoom(d.charge(), now) {
		return false
	}
	c.start(c.enter(d))
	return true
}

// dispatch starts the downloads that have waited longest, as far as there is room.
func (c *cache) dispatch(now time.Time) {
	for len(c.queue) > 0 && c.running < c.tier.Settings().Readers && c.makeRoom(c.queue[0].charge(), now) {
		c.start(c.queue[0])
		c.queue[0], c.queue = download{}, c.queue[1:]
	}
}

// makeRoom admits what is larger than the whole budget once nothing else waits to be read.
func (c *cache) makeRoom(charge int64, now time.Time) bool {
	lacking := func() bool { return c.used+charge > c.budget }
	c.evictWhile(lacking, func(it *item) bool {
		// A reader that lost its index while its block was in a long queue would lose the block while it waited for the index.
		if it.block == indexBlock {
			return c.indexes > c.budget/4
		}
		return !it.unread || now.Sub(it.usedAt).Abs() >= holdTime
	})
	return !lacking() || c.unread == 0 && c.running == 0
}

func (c *cache) evictWhile(goOn func() bool, may func(*item) bool) {
	for place := c.recent.Front(); place != nil && goOn(); {
		it, _ := place.Value.(*item)
		if place = place.Next(); it.ready && may(it) {
			c.evict(it)
		}
	}
}

// evict does not wait for a Region that is being sent, so a consumer that stalls holds up no other.
func (c *cache) evict(it *item) {
	c.markRead(it)
	c.recharge(it, 0)
	c.recent.Remove(it.place)
	delete(c.items, it.itemKey)
	it.place = nil
	it.release()
}

func (c *cache) recharge(it *item, charge int64) {
	if c.used += charge - it.charge; it.block == indexBlock {
		c.indexes += charge - it.charge
	}
	it.charge = charge
}

func (c *cache) dropIdle() {
	c.streams.closeIdle()
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.tier.Now()
	c.evictWhile(func() bool { return true }, func(it *item) bool { return now.Sub(it.usedAt).Abs() >= idleTime })
	c.dispatch(now)
}

func (c *cache) start(d download) {
	for _, it := range d.items {
		charge := it.charge
		it.charge, it.place, it.holders = 0, c.recent.PushBack(it), 1
		if c.recharge(it, charge); it.block != indexBlock {
			it.unread, c.unread = true, c.unread+charge
		}
	}
	c.running++
	c.tier.Go(func() {
		c.run(d)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running--
		c.dispatch(c.tier.Now())
	})
}

func (c *cache) buffer(size int) []byte {
	if !isPooled(size) {
		return make([]byte, size)
	}
	pooled, _ := c.buffers.Get().(*[blockBytes]byte)
	return pooled[:size]
}

func (c *cache) abandon(it *item) {
	c.mu.Lock()
	c.evict(it)
	c.mu.Unlock()
	it.replica.owner.TierChanged()
}

func (c *cache) finish(it *item, data []byte, x *index, err error) {
	if err != nil {
		it.replica.failRead(it.segment, err)
	}
	c.mu.Lock()
	it.ready, it.data, it.index, it.err, it.usedAt = true, data, x, err, c.tier.Now()
	if x != nil {
		const blockEntryBytes, abortEntryBytes = 48, 24
		c.recharge(it, it.charge+int64(len(x.Blocks)*blockEntryBytes+len(x.Aborts)*abortEntryBytes))
	} else if err != nil {
		c.markRead(it)
		c.recharge(it, itemBytesMin)
	}
	c.mu.Unlock()
	it.replica.owner.TierChanged()
}

func (it *item) release() {
	if it.holders--; it.holders == 0 && isPooled(len(it.data)) {
		it.cache.buffers.Put((*[blockBytes]byte)(it.data[:blockBytes]))
	}
}

// Release implements records.Source.
func (it *item) Release() {
	it.cache.mu.Lock()
	defer it.cache.mu.Unlock()
	it.release()
}

// ReadAt implements records.Source.
func (it *item) ReadAt(p []byte, position int64) (int, error) {
	return bytes.NewReader(it.data).ReadAt(p, position)
}

// Descriptor implements records.Source.
func (*item) Descriptor(int64) (int, bool) { return 0, false }

// Truncations implements records.Source.
func (*item) Truncations() uint64 { return 0 }
