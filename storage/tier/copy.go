package tier

import (
	"context"
	"errors"
	"fmt"
	"io"

	"sazava/protocol/records"
	"sazava/storage"
	"sazava/storage/epochs"
)

// copyNext reports whether it made a copy.
func (r *Replica) copyNext(ctx context.Context, role Role, v *view) (copied bool, _ error) {
	if !role.Config.Copies() {
		return false, nil
	}
	from, now := r.copiedEnd(v), r.tier.Now()
	segments, err := r.log.Segments(now)
	if err != nil {
		return false, err
	}
	local, due := nextCopy(segments, from, r.log.Offsets().LastStable, role.Config, now)
	if due || len(v.chain) > 0 {
		err = r.tier.describe(ctx, r.topicID, role.Config)
	}
	if err != nil || !due {
		return false, err
	}
	x, err := r.log.Extract(from, local.End)
	if err != nil {
		return false, err
	}
	defer x.Region.Release()
	found, err := scanRegion(x.Region)
	switch now := r.owner.TierRole(); {
	case !x.Region.Intact() || now.Epoch != role.Epoch || !now.Leads: // the log may have been cut and filled again
		return false, records.ErrTruncated
	case errors.Is(err, records.ErrCorrupt) || err == nil && (found.next != x.End || found.epoch != x.Epochs.Last()):
		r.log.Suspect(max(from, found.next))
		return false, fmt.Errorf("cannot copy offset %d: %w", max(from, found.next), records.ErrDamaged)
	case err != nil:
		return false, err
	}
	s := Segment{Base: min(from, found.base), End: x.End, Size: uint32(x.Region.Size), Time: -1, Epoch: found.epoch, Copier: role.Epoch, ID: r.tier.NewID()}
	for _, b := range found.blocks {
		s.Time = max(s.Time, b.Time)
	}
	if s.Time < 0 {
		s.Time = -local.NewestMs
	}
	if err := r.upload(ctx, s, x, found); err != nil {
		r.doubt() // the copy may have landed, or half of it
		return false, err
	}
	r.tier.counters.copiedBytes.Add(int64(s.Size))
	r.editView(role.Epoch, func(v *view) { v.extend(s) })
	return true, nil
}

// upload writes the index first, so that what a failure leaves behind is small.
func (r *Replica) upload(ctx context.Context, s Segment, x storage.Extract, found scan) error {
	bucket, key := r.tier.Bucket, r.folder+s.name()
	err := putDocument(ctx, bucket, key+indexSuffix, &index{
		Name: s.name(), Start: x.Start, Blocks: found.blocks, Aborts: x.Aborts, Epochs: x.Epochs, Producers: x.Producers,
	})
	if err == nil {
		err = bucket.Put(ctx, key+logSuffix, io.NewSectionReader(pacedSource{ctx, r, x.Region}, x.Region.Position, int64(s.Size)), found.md5)
	}
	if r.tier.image.Load().TopicByID(r.topicID) == nil { // the topic's objects may have been swept meanwhile
		err = errors.Join(err, bucket.Delete(ctx, s.keys(r.folder)))
	}
	return err
}

// A pacedSource is a segment that is read within the quota. It fails once the segment is cut, for stores that check no MD5.
type pacedSource struct {
	ctx    context.Context
	r      *Replica
	region records.Region
}

func (s pacedSource) ReadAt(p []byte, position int64) (int, error) {
	t := s.r.tier
	if err := t.copyPace.take(s.ctx, len(p), t.Settings().CopyBytesPerSecond, t.Now()); err != nil {
		return 0, err
	}
	n, err := s.region.Source.ReadAt(p, position)
	if !s.region.Intact() || t.image.Load().TopicByID(s.r.topicID) == nil {
		return 0, records.ErrTruncated
	}
	return n, err
}

// offload deletes the segments that are past the local retention and whose records it finds in the store just then.
func (r *Replica) offload(ctx context.Context, role Role) error {
	segments, err := r.log.Segments(r.tier.Now())
	if err != nil {
		return err
	}
	from, history := r.log.Offsets().LocalStart, r.log.Epochs()
	count := min(pastLocalRetention(segments, role.Config, r.tier.Now()), len(segments)-1)
	if count == 0 || segments[count].Base <= from {
		return nil
	}
	found, err := takeSurvey(ctx, r.tier.Bucket, r.folder, endingAbove(from), history)
	if err != nil {
		return err
	}
	run := found.chain.run(from)
	if v := r.viewIn(role.Epoch); v != nil && v.chain.reach(from) > run.reach(from) {
		r.doubt() // a copy has vanished, and is made again while the disk has its records
	}
	// A replica that lags could be elected, and would then disown a copy that reaches past its end.
	if run = run.upTo(r.log.Offsets().HighWatermark); len(run) == 0 {
		return nil
	}
	r.editView(role.Epoch, func(v *view) { // a deposed leader may have made some of them
		for _, s := range run.above(v.chain.reach(from)) {
			v.extend(s)
		}
	})
	// The fewer copies it relies on, the fewer cuts of the log make it begin again.
	tip := run[min(len(run.upTo(segments[count].Base-1)), len(run)-1)]
	return r.log.Offload(segments[count].Base, epochs.Entry{Epoch: tip.Epoch, Start: tip.End - 1})
}
