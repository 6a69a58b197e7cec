package controller

import (
	"context"

	"sazava/controller/keys"
)

// producerIDBlock is part of the stored format: block n starts at n times this.
const producerIDBlock = 1000

// producerIDs is what is left of this broker's block.
type producerIDs struct {
	turn      chan struct{}
	next, end int64
}

// NextProducerID returns an id that no broker of the cluster ever returns again.
// A block's number is the revision of the write that reserved it, so a backup
// that is restored with a raised revision cannot hand ids out twice.
func (c *Controller) NextProducerID(ctx context.Context) (int64, error) {
	ctx, cancel := c.bound(ctx, etcdTimeout)
	defer cancel()
	ids := &c.producerIDs
	release, err := takeTurn(ctx, ids.turn)
	if err != nil {
		return -1, unavailable(err)
	}
	defer release()
	if ids.next == ids.end {
		block, err := c.store.Stamp(ctx, keys.Op{Key: keys.ProducerIDsKey, Value: keys.Signature(c.static.NodeID)})
		if err == nil {
			err = c.moveBookmark(ctx, block)
		}
		if err != nil {
			return -1, unavailable(err)
		}
		ids.next, ids.end = block*producerIDBlock, (block+1)*producerIDBlock
	}
	ids.next++
	return ids.next - 1, nil
}

// ReservedAt returns the revision at which a producer id's block was reserved.
func ReservedAt(producerID int64) int64 { return producerID / producerIDBlock }
