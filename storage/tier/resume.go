package tier

import (
	"context"
	"fmt"
	"math"

	"sazava/internal/metadata"
	"sazava/storage"
	"sazava/storage/epochs"
	"sazava/storage/producers"
)

// HasObjects reports whether the metadata knows of objects of a topic. It never waits.
func (t *Tier) HasObjects(id metadata.TopicID) bool { return t.image.Load().TierEntry(id).Name != "" }

// resume has an elected replica whose log is empty begin above what the bucket has of its partition.
// From offset 0 it would give those offsets out again, and its retention would delete their records.
func (r *Replica) resume(ctx context.Context, role Role) error {
	last, mark, err := newestIn(ctx, r.tier.Bucket, r.folder)
	if err != nil {
		return fmt.Errorf("its log is empty, and it cannot lead until it knows what the bucket has: %w", err)
	}
	allDeleted := mark.epoch >= last.Epoch && mark.offset >= last.End
	prefix := storage.Prefix{End: last.End}
	if allDeleted {
		prefix = storage.Prefix{Start: mark.offset, End: mark.offset, Producers: new(producers.State).Snapshot()}
	}
	switch restoresTo := r.tier.image.Load().Restoration(r.topicID, r.name.Partition).End; {
	case restoresTo > 0 && prefix.End <= restoresTo:
		return r.restore(ctx, role)
	case prefix.End == 0:
		return r.owner.Seed(role.Epoch, prefix)
	case max(last.Epoch, mark.epoch) > role.Epoch:
		return fmt.Errorf("its log is empty, and %q has records of a leader epoch above its own, %d: restore the topic under another name", r.folder, role.Epoch)
	case !allDeleted:
		if prefix, err = r.prefixAbove(ctx, role, last); err != nil {
			return fmt.Errorf("its log is empty, and it cannot begin above its copies: %w", err)
		}
	}
	r.tier.Logger.Warn().Stringer("partition", r.name).Int64("from", prefix.Start).Int64("to", prefix.End).
		Msg("the elected replica's log is empty, so it goes on from the object store; records that were not copied are lost")
	return r.owner.Seed(role.Epoch, prefix)
}

// newestIn returns the copy whose last record has the highest epoch, and then offset, as an election would choose. So it does with the marks.
func newestIn(ctx context.Context, bucket Bucket, folder string) (last Segment, mark startMark, _ error) {
	for entry, err := range list(ctx, bucket, folder, "") {
		switch {
		case err != nil:
			return last, mark, err
		case entry.mark != nil && entry.mark.epoch >= mark.epoch:
			mark = *entry.mark
		case entry.whole && entry.Epoch >= last.Epoch:
			last = entry.Segment
		}
	}
	return last, mark, nil
}

func (r *Replica) prefixAbove(ctx context.Context, role Role, last Segment) (storage.Prefix, error) {
	bucket := r.tier.Bucket
	x, err := findIndex(ctx, bucket, r.folder, epochs.Entry{Epoch: last.Epoch, Start: last.End - 1})
	if err != nil {
		return storage.Prefix{}, err
	}
	found, err := takeSurvey(ctx, bucket, r.folder, startPrefix, nil)
	if err != nil {
		return storage.Prefix{}, err
	}
	state, err := producers.Restore(x.Producers, r.tier.Now())
	if err != nil {
		return storage.Prefix{}, err
	}
	// The marker of a transaction that is open here was lost with the disks, and the last stable offset would wait for ever.
	// Followers take their producers from the index too, so the segment gets a newer copy that has none.
	if state.FirstOpen(math.MaxInt64) < last.End {
		again := last
		again.Copier, again.ID = role.Epoch, r.tier.NewID()
		if x, err = getIndex(ctx, bucket, r.folder, last); err != nil {
			return storage.Prefix{}, err
		}
		x.Name, x.Producers = again.name(), new(producers.State).Snapshot()
		if err = putDocument(ctx, bucket, r.folder+x.Name+indexSuffix, x); err == nil {
			err = bucket.Copy(ctx, r.folder+last.name()+logSuffix, r.folder+x.Name+logSuffix)
		}
	}
	return storage.Prefix{Start: min(max(x.Start, floor(found.marks, x.Epochs)), last.End), End: last.End, Epochs: x.Epochs, Producers: x.Producers}, err
}
