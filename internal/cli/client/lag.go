package client

import (
	"context"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Lags sums, for each group, how far its offsets are from the ends. It leaves out a group
// that has no offsets, or of which any part cannot be learnt: a partial sum would look healthy.
func (c *Client) Lags(ctx context.Context, groups []string) map[string]int64 {
	lags := map[string]int64{}
	if len(groups) == 0 {
		return lags
	}
	committed, all := map[string]map[Partition]int64{}, map[Partition]bool{}
	for group, fetched := range c.Admin.FetchManyOffsets(ctx, groups...) {
		if fetched.Err != nil || fetched.Fetched.Error() != nil {
			continue
		}
		committed[group] = map[Partition]int64{}
		fetched.Fetched.Each(func(o kadm.OffsetResponse) {
			if p := (Partition{o.Topic, o.Partition}); o.At >= 0 {
				committed[group][p], all[p] = o.At, true
			}
		})
	}
	ends, _ := c.Offsets(ctx, Latest, SortedPartitions(all))
	for group, offsets := range committed {
		for p, offset := range offsets {
			end, known := ends[p]
			if !known {
				delete(lags, group)
				break
			}
			lags[group] += max(0, end-offset)
		}
	}
	return lags
}
