package cleaner

import (
	"cmp"
	"hash/maphash"
	"sort"

	"sazava/protocol/batch"
	"sazava/storage/internal/segment"
)

// A keyed is a record's offset under 128 bits of its key's hash. The seeds are
// secret and new in each pass, so nobody can choose keys that collide.
type keyed struct {
	high, low uint64
	offset    int64
}

// compareKeys puts a key's newest record first.
func compareKeys(a, b keyed) int {
	switch {
	case a.high != b.high:
		return cmp.Compare(a.high, b.high)
	case a.low != b.low:
		return cmp.Compare(a.low, b.low)
	}
	return cmp.Compare(b.offset, a.offset)
}

func sameKey(a, b keyed) bool { return a.high == b.high && a.low == b.low }

// A source is a segment and what the survey found in it.
type source struct {
	segment.Segment
	records, survivors int64
	// oldest is the time of its first batch.
	oldest int64
	// transient is set if it holds anything that may go though no newer record replaces it.
	transient bool
}

func (s *source) unchanged() bool { return !s.transient && s.survivors == s.records }

// sizeAfter guesses the size of what survives.
func (s *source) sizeAfter() int64 {
	return int64(float64(s.Size) * float64(s.survivors) / float64(max(s.records, 1)))
}

// survey leaves in offsets those of each key's newest committed record.
func (p *Pass) survey(segments []segment.Segment, keys *sorter[keyed], offsets *sorter[int64]) ([]source, error) {
	sources := make([]source, len(segments))
	v := surveyor{keys: keys, aborts: abortWindow{segments: p.Segments}, high: maphash.MakeSeed(), low: maphash.MakeSeed()}
	for i := range sources {
		s := &sources[i]
		s.Segment = segments[i]
		if err := p.eachBatch(&s.Segment, func(b batch.Batch) error { return v.visit(s, b) }); err != nil {
			return nil, err
		}
	}
	newest, err := keys.sorted()
	for ; err == nil && newest.more(); err = newest.advance() {
		offset := newest.head().offset
		sources[sort.Search(len(sources), func(i int) bool { return sources[i].Next > offset })].survivors++
		if err := offsets.add(offset); err != nil {
			return nil, err
		}
	}
	if err != nil {
		return nil, err
	}
	return sources, keys.close()
}

type surveyor struct {
	keys      *sorter[keyed]
	aborts    abortWindow
	high, low maphash.Seed
}

func (v *surveyor) visit(s *source, b batch.Batch) error {
	if s.records == 0 {
		s.oldest = b.MaxTimestamp()
	}
	s.records += int64(b.RecordCount())
	s.transient = s.transient || b.IsTransactional() || b.RecordCount() == 0 && b.LastOffset()+1 < s.Next
	if b.IsControl() {
		return nil
	}
	if _, aborted, err := v.aborts.find(b); aborted || err != nil {
		return err
	}
	for r, err := range b.Records() {
		if err == nil && r.Key != nil {
			err = v.keys.add(keyed{maphash.Bytes(v.high, r.Key), maphash.Bytes(v.low, r.Key), r.Offset})
		}
		if err != nil {
			return err
		}
		s.transient = s.transient || r.Value == nil
	}
	return nil
}
