package tier

import (
	"context"
	"fmt"

	"sazava/storage"
	"sazava/storage/epochs"
)

// A restart is a follower's download of what it needs to begin above its leader's copies.
type restart struct {
	attempt
	epoch  int32
	prefix *storage.Prefix
}

// RestartPoint tells a leader after which copy a follower is to begin: the first that reaches the leader's disk, or else the last.
// It returns that copy's last offset and epoch, and never waits.
func (r *Replica) RestartPoint(epoch int32, last bool) (_ epochs.Entry, known bool) {
	v := r.viewIn(epoch)
	if v == nil {
		_ = r.loadSoon(epoch) // a failure is reported where it happens, and the follower asks again
		return epochs.Entry{}, false
	}
	offsets := r.log.Offsets()
	// One that ends at the log's start is about to be deleted.
	candidates := v.chain.above(max(offsets.LocalStart-1, offsets.Start)).upTo(offsets.HighWatermark)
	if len(candidates) == 0 {
		return epochs.Entry{}, false
	}
	s := candidates[0]
	if last {
		s = candidates[len(candidates)-1]
	}
	return epochs.Entry{Epoch: s.Epoch, Start: s.End - 1}, true
}

// TakePrefix gives a follower the state at a restart point of the leader of an epoch. Until it has that it returns nil, and never waits.
func (r *Replica) TakePrefix(epoch int32, point epochs.Entry) (*storage.Prefix, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if prefix := r.restart.prefix; prefix != nil && r.restart.epoch == epoch {
		r.restart.prefix = nil
		return prefix, nil
	}
	if r.restart.begin(r.tier.Now()) {
		r.tier.Go(func() {
			prefix, err := r.downloadPrefix(r.tier.life, point)
			if err != nil {
				r.tier.noteRead(r, err)
			}
			r.mu.Lock()
			r.restart = restart{attempt{err: err, endedAt: r.tier.Now()}, epoch, prefix}
			r.mu.Unlock()
			r.owner.TierChanged()
		})
	}
	return nil, r.restart.err
}

func (r *Replica) downloadPrefix(ctx context.Context, point epochs.Entry) (*storage.Prefix, error) {
	select {
	case r.tier.restarts <- struct{}{}:
		defer func() { <-r.tier.restarts }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	x, err := findIndex(ctx, r.tier.Bucket, r.folder, point)
	if err != nil {
		return nil, err
	}
	return &storage.Prefix{Start: min(x.Start, point.Start+1), End: point.Start + 1, Epochs: x.Epochs, Producers: x.Producers}, nil
}

// findIndex returns that of a copy whose last record is the given one: of several, the latest leader's.
func findIndex(ctx context.Context, bucket Bucket, folder string, last epochs.Entry) (*index, error) {
	var found Segment
	for entry, err := range list(ctx, bucket, folder, endingAbove(last.Start)) {
		if err != nil {
			return nil, err
		} else if entry.End != last.Start+1 {
			break
		}
		if entry.whole && entry.Epoch == last.Epoch && entry.Copier >= found.Copier {
			found = entry.Segment
		}
	}
	if found.End > 0 {
		return getIndex(ctx, bucket, folder, found)
	}
	return nil, fmt.Errorf("the segment of %q that ends with offset %d is %w", folder, last.Start, ErrMissing)
}
