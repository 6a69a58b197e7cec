package cleaner

import (
	"math"

	"sazava/protocol/batch"
	"sazava/storage/internal/segment"
)

// groupMax bounds the segments of one swap, whose files are all open for it.
const groupMax = 64

// A rewriter copies what survives, merging neighbours that fit one segment.
type rewriter struct {
	*Pass
	rules      rules
	aborts     abortWindow
	out        output
	bytesAfter int64
}

func newRewriter(p *Pass, survivors *merger[int64]) *rewriter {
	return &rewriter{
		Pass: p, aborts: abortWindow{segments: p.Segments}, out: output{pass: p},
		rules: rules{
			view: &p.View, needs: p.Log.Needs, survivors: survivors,
			unmarked: map[int64]bool{}, firstHorizon: never, heldAt: never,
		},
	}
}

func (r *rewriter) rewrite(sources []source) error {
	for len(sources) > 0 {
		group := sources[:r.groupSize(sources)]
		sources = sources[len(group):]
		if len(group) == 1 && group[0].unchanged() {
			r.bytesAfter += group[0].Size
		} else if err := r.replace(group); err != nil {
			return err
		}
	}
	return nil
}

// groupSize returns how many sources, from the first, become one segment.
func (v *View) groupSize(sources []source) int {
	// Copying a large segment that loses nothing is not worth one file fewer.
	settled := func(s *source) bool { return s.unchanged() && s.Size >= int64(v.Topic.SegmentBytes)/2 }
	// Retention goes by a segment's newest record, so merging without end would keep the oldest for ever.
	spanMax := int64(math.MaxInt64)
	if v.Topic.Delete && v.Topic.RetentionMs >= 0 {
		spanMax = min(v.Topic.SegmentMs, v.Topic.RetentionMs)
	}
	first := &sources[0]
	count, bytes := 1, first.sizeAfter()
	for ; count < min(len(sources), groupMax) && !settled(first); count++ {
		s := &sources[count]
		if bytes += s.sizeAfter(); settled(s) || bytes > int64(v.Topic.SegmentBytes) ||
			s.Next-1-first.Base > math.MaxInt32 || s.MaxTimestamp-first.oldest > spanMax {
			break
		}
	}
	return count
}

func (r *rewriter) replace(group []source) error {
	defer r.out.release()
	if err := r.out.begin(group[0].Base); err != nil {
		return err
	}
	old, end := make([]segment.Segment, len(group)), group[len(group)-1].Next
	for i := range group {
		old[i] = group[i].Segment
		if err := r.eachBatch(&old[i], func(b batch.Batch) error { return r.copy(b, b.LastOffset()+1 == end) }); err != nil {
			return err
		}
	}
	if err := r.out.seal(); err != nil {
		return err
	}
	r.bytesAfter += size(r.out.staged)
	return r.Log.Swap(old, r.out.staged)
}

// copy keeps an abort in the index for as long as its marker is in the log.
func (r *rewriter) copy(b batch.Batch, last bool) error {
	kept, err := r.rules.clean(b, last)
	if err != nil || kept == nil {
		return err
	}
	if err := r.out.add(kept); err != nil || !b.IsControl() {
		return err
	}
	abort, aborted, err := r.aborts.find(b)
	if err != nil || !aborted {
		return err
	}
	return r.out.current().AddAbort(abort)
}
