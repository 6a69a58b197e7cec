package cleaner

import "sazava/protocol/batch"

// rules decides what becomes of each batch. It must see them in order.
type rules struct {
	view      *View
	needs     func(batch.Batch) bool
	survivors *merger[int64]
	filter    batch.Filter

	// unmarked is the producers of which a batch has been kept since their last marker.
	unmarked map[int64]bool
	// firstHorizon and heldAt describe the tombstones and markers that were kept.
	firstHorizon, heldAt int64
}

// horizon is when what this pass stamps may go.
func (r *rules) horizon() int64 { return saturatingAdd(r.view.Now, r.view.Topic.DeleteRetentionMs) }

// clean returns what is left of b, or nil. A last batch always leaves something.
func (r *rules) clean(b batch.Batch, last bool) (batch.Batch, error) {
	if b.IsControl() {
		return r.cleanMarker(b, last)
	}
	pinned := last || b.ProducerID() >= 0 && r.needs(b)
	first, err := r.nextSurvivor(b.BaseOffset())
	if err != nil || first > b.LastOffset() && !pinned {
		return nil, err
	}
	kept, filterErr := r.filter.Apply(b, func(record batch.Record) bool {
		if err == nil {
			first, err = r.nextSurvivor(record.Offset)
		}
		return first == record.Offset && (record.Value != nil || !r.expires(b, record.Offset))
	}, r.horizon(), r.level(b.Codec()))
	switch {
	case err != nil:
		return nil, err
	case filterErr != nil || kept.RecordCount() == 0 && !pinned:
		return nil, filterErr
	case b.IsTransactional():
		r.unmarked[b.ProducerID()] = true
	}
	return kept, nil
}

// cleanMarker keeps a marker whole or not at all, as some clients fail on an emptied one.
func (r *rules) cleanMarker(b batch.Batch, last bool) (batch.Batch, error) {
	if r.unmarked[b.ProducerID()] {
		delete(r.unmarked, b.ProducerID())
		return b, nil
	}
	if r.expires(b, b.BaseOffset()) && !last && !r.needs(b) {
		return nil, nil
	}
	return r.filter.Apply(b, func(batch.Record) bool { return true }, r.horizon(), 0)
}

// expires reports whether a tombstone or spent marker may go now, and otherwise notes what it waits for.
func (r *rules) expires(b batch.Batch, offset int64) bool {
	switch horizon, stamped := b.DeleteHorizon(); {
	case !stamped:
		r.firstHorizon = min(r.firstHorizon, r.horizon())
	case horizon > r.view.Now:
		r.firstHorizon = min(r.firstHorizon, horizon)
	case offset >= r.view.bound():
		r.heldAt = min(r.heldAt, offset)
	default:
		return true
	}
	return false
}

// progress puts the revisit a whole delete.retention.ms away. Were it at the
// first horizon, every pass would breed another, until they never stopped.
func (r *rules) progress() Progress {
	return Progress{RevisitAt: max(r.firstHorizon, r.horizon()), HeldAt: r.heldAt}
}

// nextSurvivor returns the first offset from the given one on that is its key's newest.
func (r *rules) nextSurvivor(offset int64) (int64, error) {
	for r.survivors.more() {
		if r.survivors.head() >= offset {
			return r.survivors.head(), nil
		}
		if err := r.survivors.advance(); err != nil {
			return never, err
		}
	}
	return never, nil
}

func (r *rules) level(codec batch.Codec) int32 {
	switch codec {
	case batch.Gzip:
		return r.view.Topic.GzipLevel
	case batch.Lz4:
		return r.view.Topic.Lz4Level
	case batch.Zstd:
		return r.view.Topic.ZstdLevel
	}
	return 0
}
