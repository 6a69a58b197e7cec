package tier

import (
	"errors"
	"fmt"
)

// run makes a download, and leaves each of its items finished or abandoned.
func (c *cache) run(d download) {
	t, first := c.tier, d.items[0]
	if first.block == indexBlock {
		x, err := getIndex(t.life, t.Bucket, first.replica.folder, first.segment)
		if err == nil {
			x.Epochs, x.Producers = nil, nil // only a new replica needs them
		}
		c.finish(first, nil, x, err)
		return
	}
	err := t.fetchPace.take(t.life, int(d.end()-d.blocks[0].Position), t.Settings().FetchBytesPerSecond, t.Now())
	if err == nil {
		var again bool
		if again, err = c.receive(&d, int64(first.segment.Size)); again {
			_, err = c.receive(&d, d.end())
		}
	}
	for i, it := range d.items {
		if i > 0 && errors.Is(err, ErrDamaged) { // the damage of one block says nothing of the next
			c.abandon(it)
		} else {
			c.finish(it, nil, nil, err)
		}
	}
}

func (d download) end() int64 {
	last := d.blocks[len(d.blocks)-1]
	return last.Position + int64(last.Size)
}

// receive finishes blocks and takes them off d, with one request that may reach to limit. It says whether
// a request for just the rest could do better: after a body that broke off, or an object that is too short.
func (c *cache) receive(d *download, limit int64) (again bool, _ error) {
	segment := d.items[0].segment
	object := d.items[0].replica.folder + segment.name() + logSuffix
	in, err := c.streams.open(streamKey{object, d.blocks[0].Position}, d.end(), limit)
	if err != nil {
		return errors.Is(err, ErrDamaged) && limit > d.end(), err
	}
	for ; len(d.blocks) > 0; d.items, d.blocks = d.items[1:], d.blocks[1:] {
		buf := c.buffer(d.blocks[0].Size)
		if err := d.blocks[0].readFrom(in, buf, segment.Epoch); err != nil {
			c.streams.close(in)
			return !errors.Is(err, ErrDamaged), fmt.Errorf("read %q: %w", object, err)
		}
		if len(d.blocks) == 1 { // The reader asks for more as soon as it has this block.
			c.streams.pause(in)
		}
		c.tier.counters.fetchedBytes.Add(int64(len(buf)))
		c.finish(d.items[0], buf, nil, nil)
	}
	return false, nil
}
