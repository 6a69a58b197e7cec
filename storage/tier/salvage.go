package tier

import (
	"context"
	"errors"

	"sazava/protocol/batch"
)

// Salvage returns the batches that the store has of the offsets from from and below end, for a replica in any role whose own are damaged.
// It also returns end, which it lowers once it has bytesMax. An object that is bad too is no error: it only adds nothing.
func (r *Replica) Salvage(ctx context.Context, from, end int64, bytesMax int) (batches []byte, below int64, _ error) {
	found, err := takeSurvey(ctx, r.tier.Bucket, r.folder, endingAbove(from), r.log.Epochs())
	if err != nil {
		return nil, end, err
	}
	for _, c := range found.chain {
		if max(c.Base, from) >= end {
			break
		}
		x, err := getIndex(ctx, r.tier.Bucket, r.folder, c)
		if isBadObject(err) {
			continue
		} else if err != nil {
			return nil, end, err
		}
		for _, held := range x.Blocks[x.find(from):] {
			if held.Base >= end {
				break
			} else if len(batches) >= bytesMax && from < end {
				return batches, from, nil
			}
			buf, err := r.getBlock(ctx, c, held)
			if err != nil && !isBadObject(err) {
				return nil, end, err
			}
			for b, rest, err := batch.Next(buf); err == nil; b, rest, err = batch.Next(rest) {
				if from <= b.BaseOffset() && b.LastOffset() < end {
					batches, from = append(batches, b...), b.LastOffset()+1
				}
			}
		}
	}
	return batches, end, nil
}

func isBadObject(err error) bool { return errors.Is(err, ErrMissing) || errors.Is(err, ErrDamaged) }
