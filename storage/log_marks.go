package storage

import (
	"sazava/storage/internal/openfile"
	"sazava/storage/internal/segment"
)

// marksKept covers a few producers' batches in flight, and the places of a few readers.
const marksKept = 32

// recentMarks remembers where the last appends and reads ended. That is where
// the next reads start, which so need no index.
type recentMarks struct {
	ring   []fileMark
	oldest int
}

type fileMark struct {
	file *openfile.File
	segment.Mark
}

func (r *recentMarks) add(s *segment.Segment, mark segment.Mark) {
	if len(r.ring) < marksKept {
		r.ring = append(r.ring, fileMark{s.Data, mark})
		return
	}
	r.ring[r.oldest] = fileMark{s.Data, mark}
	r.oldest = (r.oldest + 1) % marksKept
}

// find returns where offset starts in s, if that is known without I/O.
func (r *recentMarks) find(s *segment.Segment, offset int64) (segment.Mark, bool) {
	switch {
	case offset <= s.Base:
		return segment.Mark{Offset: s.Base}, true
	case offset >= s.Next:
		return s.End(), true
	}
	for i := range r.ring {
		if m := &r.ring[i]; m.Offset == offset && m.file == s.Data {
			return m.Mark, true
		}
	}
	return segment.Mark{}, false
}
