package tier

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"sazava/internal/settings"
	"sazava/protocol/records"
)

// expire raises a leader's start as retention asks, and deletes what lies below it. Only copied records ever expire.
func (r *Replica) expire(ctx context.Context, role Role) error {
	v := r.viewIn(role.Epoch)
	if v == nil {
		return nil
	}
	start, err := r.retainedFrom(v, role.Config)
	if err == nil && start > r.log.Offsets().Start {
		if role, err = r.confirm(ctx, role); err == nil {
			start, err = r.retainedFrom(v, role.Config)
		}
	}
	if err != nil {
		return err
	}
	offsets := r.log.Offsets()
	if start = min(max(start, floor(v.marks, r.log.Epochs())), offsets.LastStable); start > offsets.Start {
		if err := r.owner.RaiseStart(role.Epoch, start); err != nil {
			return err
		}
	}
	return errors.Join(r.sweep(ctx, role.Epoch, v), r.dropHalves(ctx, role.Epoch, v))
}

// retainedFrom returns the start that retention asks for, or 0 if it keeps every copy.
func (r *Replica) retainedFrom(v *view, config *settings.Topic) (int64, error) {
	copied := r.copiedEnd(v)
	uncopied, err := r.log.BytesFrom(copied)
	if err != nil || r.tier.keepsAll() {
		return 0, err
	}
	return v.chain.above(r.log.Offsets().Start).upTo(copied).expiredBelow(config, uncopied, r.tier.Now()), nil
}

// confirm returns the role with the settings that etcd has now, and fails if the replica's work is no longer the same.
// A broker that is cut off may not have heard of a longer retention, of its successor, or that tiering is on again.
func (r *Replica) confirm(ctx context.Context, was Role) (Role, error) {
	if err := r.tier.catchUp(ctx); err != nil {
		return was, fmt.Errorf("nothing is deleted until etcd confirms the topic's settings: %w", err)
	}
	now := r.owner.TierRole()
	if now.Closed || now.Epoch != was.Epoch || was.Leads && !now.Leads || now.Config.Purges() != was.Config.Purges() {
		return was, records.ErrTruncated
	}
	return now, nil
}

// confirmer is confirm for work that only needs to know whether it may go on.
func (r *Replica) confirmer(ctx context.Context, role Role) func() error {
	return func() error {
		_, err := r.confirm(ctx, role)
		return err
	}
}

// sweep deletes the objects below the start that every live replica has, whatever log they belong to.
func (r *Replica) sweep(ctx context.Context, epoch int32, v *view) error {
	role := r.owner.TierRole()
	mark := startMark{role.LowWatermark, epoch}
	swept := mark.offset <= r.sweptBelow && r.sweptAt.Equal(v.takenAt)
	if !role.Leads || role.Epoch != epoch || mark.offset <= 0 || swept || r.tier.image.Load().TierEntry(r.topicID).Name == "" {
		return nil
	}
	if err := r.log.SyncStart(); err != nil {
		return err
	}
	confirm := r.confirmer(ctx, role)
	unmarked := floor(v.marks, r.log.Epochs()) < mark.offset
	if unmarked {
		if err := confirm(); err != nil { // later leaders obey a mark
			return err
		}
		if err := putBytes(ctx, r.tier.Bucket, r.folder+mark.name(), nil); err != nil {
			r.doubt()
			return err
		}
	}
	count, err := deleteEach(ctx, r.tier.Bucket, r.keysBelow(ctx, mark), confirm)
	r.tier.counters.deletedObjects.Add(int64(count))
	var superseded []string
	var marks []startMark
	for _, m := range v.marks {
		if m.offset < mark.offset && m.epoch <= epoch {
			superseded = append(superseded, r.folder+m.name())
		} else {
			marks = append(marks, m)
		}
	}
	if unmarked {
		marks = append(marks, mark)
	}
	if err = errors.Join(err, r.tier.Bucket.Delete(ctx, superseded)); err != nil {
		r.doubt()
		return err
	}
	r.sweptBelow, r.sweptAt = mark.offset, v.takenAt
	r.editView(epoch, func(v *view) { v.chain, v.marks = v.chain.above(mark.offset), marks })
	return nil
}

// keysBelow leaves out the copies of later leaders: after an unclean election their offsets may be low, and their records new.
func (r *Replica) keysBelow(ctx context.Context, mark startMark) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for entry, err := range list(ctx, r.tier.Bucket, r.folder, "") {
			if err != nil {
				yield("", err)
			}
			if err != nil || entry.mark != nil || entry.End > mark.offset {
				return
			}
			for _, key := range entry.keys(r.folder) {
				if entry.Copier <= mark.epoch && !yield(key, nil) {
					return
				}
			}
		}
	}
}

// dropHalves deletes failed attempts. One may yet be completed and relied on, so it waits until whole copies hold its records.
func (r *Replica) dropHalves(ctx context.Context, epoch int32, v *view) error {
	var keys []string
	var left []Segment
	for _, half := range v.halves {
		if half.Copier > epoch || !v.chain.holds(half) {
			left = append(left, half)
			continue
		}
		// A listing is no snapshot. Without a second look, two leaders could each delete the copy that the other counts on.
		for entry, err := range list(ctx, r.tier.Bucket, r.folder, half.name()) {
			if err != nil {
				return err
			} else if entry.Segment == half && !entry.whole {
				keys = append(keys, half.keys(r.folder)...)
			}
			break
		}
	}
	if len(left) == len(v.halves) {
		return nil
	}
	err := r.tier.Bucket.Delete(ctx, keys)
	if err == nil {
		r.editView(epoch, func(v *view) { v.halves = left })
	}
	return err
}

// purge follows the end of tiering for a topic. Each replica gives up what it has only in the store, and the leader deletes all.
func (r *Replica) purge(ctx context.Context, role Role) error {
	offsets := r.log.Offsets()
	deletes := role.Leads && r.purgedIn != role.Epoch+1 && r.tier.image.Load().TierEntry(r.topicID).Name != ""
	if !deletes && offsets.Start == offsets.LocalStart || r.tier.held.Load() || r.tier.keepsAll() {
		return nil
	}
	confirm := r.confirmer(ctx, role)
	if err := confirm(); err != nil {
		return err
	}
	if err := r.owner.RaiseStart(role.Epoch, offsets.LocalStart); err != nil {
		return err
	}
	if err := r.log.SyncStart(); err != nil || !deletes {
		return err
	}
	count, err := deleteEach(ctx, r.tier.Bucket, keysIn(ctx, r.tier.Bucket, r.folder, func(name string) bool {
		name, _, _ = strings.Cut(name, ".")
		s, isCopy := parseSegment(name)
		m, isMark := parseStartMark(name)
		return isCopy && s.Copier <= role.Epoch || isMark && m.epoch <= role.Epoch
	}), confirm)
	r.tier.counters.deletedObjects.Add(int64(count))
	if err == nil && count == 0 { // only a listing that is empty shows that no copy was still under way
		r.purgedIn = role.Epoch + 1
	}
	return err
}
