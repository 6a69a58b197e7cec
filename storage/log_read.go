package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sort"

	"sazava/protocol/records"
	"sazava/storage/internal/openfile"
	"sazava/storage/internal/segment"
)

// readAttemptsMax bounds how often one read starts again because the log changed under it.
const readAttemptsMax = 8

// attempt runs read, which works on copies of segments, until the log stood
// still meanwhile. If read finds damage, it names the segment by its base.
func (l *Log) attempt(read func() (base int64, err error), undo func()) error {
	for range readAttemptsMax {
		generation, err := l.currentGeneration()
		if err != nil {
			return err
		}
		if generation%2 == 0 {
			base, err := read()
			switch after, _ := l.currentGeneration(); {
			case after != generation || errors.Is(err, openfile.ErrRetired):
				undo()
			case isDamage(err):
				undo()
				if err := l.examine(base, generation, err); err != nil {
					return err
				}
			case isFileError(err):
				return l.refuse(err)
			default:
				return err
			}
		}
		l.awaitWriter()
	}
	return fmt.Errorf("read %s: %w", l.dir, records.ErrTruncated)
}

func isFileError(err error) bool {
	_, ok := errors.AsType[*fs.PathError](err)
	return ok
}

func (l *Log) currentGeneration() (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.generation, l.err
}

func (l *Log) awaitWriter() {
	l.writing.Lock()
	defer l.writing.Unlock()
}

// indexLocked returns the index of the first segment that ends after offset, or their number.
func (l *Log) indexLocked(offset int64) int {
	i := sort.Search(len(l.segments), func(i int) bool { return l.segments[i].Next > offset })
	for i < len(l.segments) && l.segments[i].Size == 0 {
		i++
	}
	return i
}

// Read returns whole batches of one segment, from the one that holds offset
// and below limit. With atLeastOne, the first may be larger than maxBytes.
// It stops before damage, and fails with ErrDamaged at it.
func (l *Log) Read(offset, limit int64, maxBytes int, atLeastOne bool) (read Read, err error) {
	err = l.attempt(func() (int64, error) {
		read = Read{Next: offset}
		plan, err := l.planRead(offset, limit)
		if err == nil && plan.segment.Size > 0 {
			read, err = l.carryOut(&plan, max(maxBytes, 0), atLeastOne)
		}
		return plan.segment.Base, err
	}, func() { read.Region.Release() })
	if err != nil {
		return Read{Next: offset}, err
	}
	return read, nil
}

// A readPlan is what a read can learn without I/O.
type readPlan struct {
	segment            segment.Segment
	truncations        uint64
	generation         uint64
	offset, limit      int64
	freshFrom          int64
	from, to           segment.Mark
	knowsFrom, knowsTo bool
}

func (l *Log) planRead(offset, limit int64) (plan readPlan, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	end := l.active().Next
	if offset < l.start || offset > end {
		return plan, fmt.Errorf("%w: %d is outside %d to %d", ErrOutOfRange, offset, l.start, end)
	}
	if offset < l.segments[0].Base {
		return plan, ErrOffloaded
	}
	plan.offset, plan.limit = offset, min(limit, end)
	if i := l.indexLocked(offset); offset < plan.limit && i < len(l.segments) {
		plan.segment, plan.truncations = l.segments[i], l.segments[i].Data.Truncations()
		plan.from, plan.knowsFrom = l.marks.find(&plan.segment, offset)
		plan.to, plan.knowsTo = l.marks.find(&plan.segment, plan.limit)
	}
	plan.generation, plan.freshFrom = l.generation, l.damage.checked.freshFrom
	return plan, plan.avoidHoles()
}

func (l *Log) carryOut(p *readPlan, maxBytes int, atLeastOne bool) (read Read, err error) {
	if !p.knowsFrom {
		p.from, err = p.segment.Find(p.offset)
	}
	if err == nil && !p.knowsTo {
		p.to, err = p.segment.Find(p.limit)
	}
	cut := err == nil && p.to.Position-p.from.Position > int64(maxBytes)
	if cut {
		if p.to, err = p.segment.Cut(p.from, maxBytes, atLeastOne); err == nil && p.to.Position <= p.from.Position {
			return Read{Next: p.offset, More: true}, nil
		}
	}
	if err == nil {
		err = l.checkOnce(p)
	}
	if err != nil || p.to.Position <= p.from.Position {
		return Read{Next: p.offset}, err
	}
	if cut {
		l.remember(p)
	}
	if err := p.segment.Data.Acquire(); err != nil {
		return read, err
	}
	region := records.Region{
		Source: p.segment.Data, Position: p.from.Position, Size: int(p.to.Position - p.from.Position), Truncations: p.truncations,
	}
	return Read{Region: region, Next: p.to.Offset, More: p.to.Offset < p.limit}, nil
}

func (l *Log) remember(p *readPlan) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.generation%2 == 0 && p.segment.Data.Truncations() == p.truncations {
		l.marks.add(&p.segment, p.to)
	}
}

// eachSegment calls visit with a copy of each segment from the one that holds offset, until it returns false.
// It ends with the copy that it takes of the active one: going on would visit that again, if it grew meanwhile.
func (l *Log) eachSegment(offset int64, visit func(*segment.Segment) (more bool, err error)) (base int64, err error) {
	for more := true; more && err == nil; {
		l.mu.Lock()
		i := l.indexLocked(offset)
		if i == len(l.segments) {
			l.mu.Unlock()
			break
		}
		s, sealed := l.segments[i], i < len(l.segments)-1
		l.mu.Unlock()
		base, offset = s.Base, s.Next
		more, err = visit(&s)
		more = more && sealed
	}
	return base, err
}

// Aborted returns the aborted transactions that overlap the offsets from from and below to, by first offset.
func (l *Log) Aborted(from, to int64) (found []records.AbortedTransaction, err error) {
	aborts, err := l.aborts(from, to)
	for _, a := range aborts {
		found = append(found, records.AbortedTransaction{ProducerID: a.ProducerID, FirstOffset: a.FirstOffset})
	}
	return found, err
}

func (l *Log) aborts(from, to int64) (found []Abort, err error) {
	if decided := l.decidedBelow(from); decided < to {
		return nil, fmt.Errorf("%w: the marker of a transaction at offset %d may be among them", records.ErrDamaged, decided)
	}
	err = l.attempt(func() (int64, error) {
		return l.eachSegment(from, func(s *segment.Segment) (bool, error) {
			if err := l.auditOnce(s); err != nil {
				return false, err
			}
			more := true
			err := s.EachAbort(from, func(a segment.Abort) bool {
				if a.FirstOffset < to {
					found = append(found, Abort{a.ProducerID, a.FirstOffset, a.LastOffset})
				}
				more = a.LastStable < to
				return more
			})
			return more, err
		})
	}, func() { found = nil })
	if now := l.Offsets(); err == nil && from < now.Start { // retention may have taken some of the aborts
		return nil, fmt.Errorf("%w: %d is below %d", ErrOutOfRange, from, now.Start)
	} else if err == nil && from < now.LocalStart {
		return nil, ErrOffloaded
	}
	slices.SortFunc(found, func(a, b Abort) int { return int(a.FirstOffset - b.FirstOffset) })
	return found, err
}

// OffsetForTime returns the first record below limit whose timestamp is at least the given one.
func (l *Log) OffsetForTime(timestamp, limit int64) (found records.TimedOffset, err error) {
	err = l.attempt(func() (int64, error) {
		found = records.TimedOffset{Offset: -1, Timestamp: -1}
		start := l.Offsets().Start
		return l.eachSegment(start, func(s *segment.Segment) (bool, error) {
			if s.MaxTimestamp < timestamp {
				return true, nil
			}
			record, ok, err := s.FindTime(timestamp, start, limit)
			if ok {
				found = record
			}
			return !ok && s.Next < limit, err
		})
	}, func() {})
	return found, err
}

// MaxTimestampOffset returns the first of the records below limit that have the highest timestamp.
func (l *Log) MaxTimestampOffset(limit int64) (records.TimedOffset, error) {
	var highest int64
	err := l.attempt(func() (int64, error) {
		highest = -1
		start := l.Offsets().Start
		return l.eachSegment(start, func(s *segment.Segment) (bool, error) {
			timestamp, err := s.MaxTimestampIn(start, limit)
			highest = max(highest, timestamp)
			return s.Next < limit, err
		})
	}, func() {})
	if err != nil || highest < 0 {
		return records.TimedOffset{Offset: -1, Timestamp: -1}, err
	}
	return l.OffsetForTime(highest, limit)
}

// rewrite changes stored batches or indexes while readers wait. The caller holds syncing and writing.
func (l *Log) rewrite(change func([]segment.Segment) ([]segment.Segment, error)) error {
	l.mu.Lock()
	l.generation++
	segments := slices.Clone(l.segments)
	l.mu.Unlock()

	segments, err := change(segments)
	if err != nil {
		err = l.fail(err)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.generation++
	if err == nil {
		l.segments, l.marks, l.damage.checked.runs = segments, recentMarks{}, nil
	}
	return err
}

// A Read is a run of whole batches.
type Read struct {
	Region records.Region
	// Next is the offset to read from after Region.
	Next int64
	// More reports that records below the limit were left out.
	More bool
}
