package cleaner

import (
	"cmp"
	"container/heap"
	"slices"
)

const (
	// firstWindow is how many entries are gathered before the first sort. The
	// window doubles only as distinct entries fill it, so few keys use little memory.
	firstWindow = 4096
	// readEntries is the least that a merge would like to read of a run at once.
	readEntries = 128
)

// A sorter sorts any number of entries in fixed memory. Of entries that are the
// same, it keeps the one that sorts first.
type sorter[T entry] struct {
	memory  []T
	window  []T // a prefix of memory
	compare func(a, b T) int
	same    func(a, b T) bool

	file *spillFile
	runs []run
}

// A run is a sorted stretch of the spill file.
type run struct{ from, to int64 }

func newSorter[T entry](memory []T, compare func(a, b T) int, same func(a, b T) bool, file *spillFile) *sorter[T] {
	return &sorter[T]{memory: memory, window: memory[:0:min(firstWindow, len(memory))], compare: compare, same: same, file: file}
}

func newOffsetSorter(memory []int64, file *spillFile) *sorter[int64] {
	s := newSorter(memory, cmp.Compare[int64], func(a, b int64) bool { return a == b }, file)
	s.window = memory[:0] // offsets are distinct, so sorting early would free nothing
	return s
}

func (s *sorter[T]) add(e T) error {
	s.window = append(s.window, e)
	if len(s.window) < cap(s.window) {
		return nil
	}
	s.sort()
	switch {
	case len(s.window) <= cap(s.window)/2:
	case cap(s.window) < len(s.memory):
		s.window = s.memory[:len(s.window):min(2*cap(s.window), len(s.memory))]
	default:
		return s.spill()
	}
	return nil
}

func (s *sorter[T]) sort() {
	slices.SortFunc(s.window, s.compare)
	s.window = slices.CompactFunc(s.window, s.same)
}

func (s *sorter[T]) spill() error {
	from := s.file.size
	err := s.file.append(bytesOf(s.window))
	s.runs, s.window = append(s.runs, run{from, s.file.size}), s.window[:0]
	return err
}

// sorted ends the adding, and returns the entries in order.
func (s *sorter[T]) sorted() (*merger[T], error) {
	if s.sort(); len(s.runs) == 0 {
		m := &merger[T]{sorter: s, readers: []*runReader[T]{{entries: s.window}}}
		m.start()
		return m, nil
	}
	if err := s.spill(); err != nil {
		return nil, err
	}
	for width := max(len(s.memory)/readEntries, 2); len(s.runs) > width; {
		if err := s.combine(width); err != nil {
			return nil, err
		}
	}
	return s.merge(s.runs, s.memory)
}

// combine replaces the oldest runs with one.
func (s *sorter[T]) combine(count int) error {
	share := len(s.memory) / (count + 1)
	m, err := s.merge(s.runs[:count], s.memory[share:])
	from, out := s.file.size, s.memory[:0:share]
	for err == nil && m.more() {
		out, err = append(out, m.head()), m.advance()
		if err == nil && (len(out) == share || !m.more()) {
			out, err = out[:0], s.file.append(bytesOf(out))
		}
	}
	s.runs = append(s.runs[count:], run{from, s.file.size})
	return err
}

func (s *sorter[T]) merge(runs []run, memory []T) (*merger[T], error) {
	m, share := &merger[T]{sorter: s}, len(memory)/len(runs)
	for i, r := range runs {
		reader := &runReader[T]{unread: r, memory: memory[i*share:][:share]}
		if err := reader.fill(s.file); err != nil {
			return nil, err
		}
		m.readers = append(m.readers, reader)
	}
	m.start()
	return m, nil
}

func (s *sorter[T]) close() error { return s.file.remove() }

type runReader[T entry] struct {
	entries []T // read and not yet passed
	memory  []T
	unread  run
}

func (r *runReader[T]) fill(file *spillFile) error {
	if r.unread.from == r.unread.to {
		return nil
	}
	entrySize := int64(len(bytesOf(r.memory[:1])))
	r.entries = r.memory[:min(int64(len(r.memory)), (r.unread.to-r.unread.from)/entrySize)]
	position := r.unread.from
	r.unread.from += int64(len(r.entries)) * entrySize
	return file.read(bytesOf(r.entries), position)
}

// A merger is a heap of the runs that have entries left.
type merger[T entry] struct {
	*sorter[T]
	readers []*runReader[T]
}

func (m *merger[T]) start() {
	m.readers = slices.DeleteFunc(m.readers, func(r *runReader[T]) bool { return len(r.entries) == 0 })
	heap.Init(m)
}

func (m *merger[T]) more() bool { return len(m.readers) > 0 }
func (m *merger[T]) head() T    { return m.readers[0].entries[0] }

// advance passes the head and all that are the same.
func (m *merger[T]) advance() error {
	for passed := m.head(); m.more() && m.same(m.head(), passed); {
		r := m.readers[0]
		r.entries = r.entries[1:]
		if len(r.entries) == 0 {
			if err := r.fill(m.file); err != nil {
				return err
			}
		}
		if len(r.entries) == 0 {
			heap.Pop(m)
		} else {
			heap.Fix(m, 0)
		}
	}
	return nil
}

func (m *merger[T]) Len() int      { return len(m.readers) }
func (m *merger[T]) Swap(i, j int) { m.readers[i], m.readers[j] = m.readers[j], m.readers[i] }
func (m *merger[T]) Less(i, j int) bool {
	return m.compare(m.readers[i].entries[0], m.readers[j].entries[0]) < 0
}
func (m *merger[T]) Push(any) { panic("no run joins a merge") }
func (m *merger[T]) Pop() any {
	m.readers = m.readers[:len(m.readers)-1]
	return nil
}
