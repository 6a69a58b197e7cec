package segment

import (
	"slices"
	"sort"

	"sazava/storage/internal/openfile"
)

// pageBytes is how much of an index is gathered for one write, or searched in one read.
const pageBytes = 4096

// A table is a file of sorted entries of one width. Its newest entries wait in
// memory, which is safe because every index can be rebuilt.
type table struct {
	file   *openfile.File
	width  int
	stored int
	// tail is only ever appended to, or replaced, so copies of the table stay valid.
	tail []byte
}

func (t *table) len() int { return t.stored + len(t.tail)/t.width }

func (t *table) add(entry []byte) { t.tail = append(t.tail, entry...) }

func (t *table) flushIfFull() error {
	if len(t.tail) < pageBytes {
		return nil
	}
	return t.flush()
}

func (t *table) flush() error {
	if len(t.tail) == 0 {
		return nil
	}
	if err := t.file.Write(t.tail, int64(t.stored*t.width)); err != nil {
		return err
	}
	t.stored, t.tail = t.len(), nil
	return nil
}

// read returns stored entries from up to to, in scratch.
func (t *table) read(from, to int, scratch []byte) ([]byte, error) {
	entries := slices.Grow(scratch[:0], (to-from)*t.width)[:(to-from)*t.width]
	if len(entries) == 0 {
		return entries, nil
	}
	return entries, t.file.Read(entries, int64(from*t.width))
}

// floor returns how many entries come before the first that is beyond, and the last of them.
func (t *table) floor(scratch []byte, beyond func(entry []byte) bool) (count int, last []byte, err error) {
	if n, last := t.floorIn(t.tail, beyond); n > 0 {
		return t.stored + n, last, nil
	}
	low, high := 0, t.stored
	for (high-low)*t.width > pageBytes {
		middle := (low + high) / 2
		entry, err := t.read(middle, middle+1, scratch)
		if err != nil {
			return 0, nil, err
		}
		if beyond(entry) {
			high = middle
		} else {
			low = middle
		}
	}
	page, err := t.read(low, high, scratch)
	if err != nil {
		return 0, nil, err
	}
	count, last = t.floorIn(page, beyond)
	return low + count, last, nil
}

func (t *table) floorIn(entries []byte, beyond func([]byte) bool) (int, []byte) {
	n := sort.Search(len(entries)/t.width, func(i int) bool { return beyond(entries[i*t.width:]) })
	if n == 0 {
		return 0, nil
	}
	return n, entries[(n-1)*t.width : n*t.width]
}

// cut drops the first entry that is beyond, and all after it.
func (t *table) cut(beyond func(entry []byte) bool) error {
	if err := t.flush(); err != nil {
		return err
	}
	kept, _, err := t.floor(nil, beyond)
	if err != nil {
		return err
	}
	t.stored = kept
	return t.file.Truncate(int64(kept * t.width))
}

// load counts the file's entries, and returns the last. It reports a file
// that is cut within an entry, or whose last page is not in order.
func (t *table) load(ordered func(earlier, later []byte) bool) (last []byte, err error) {
	info, err := t.file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size()%int64(t.width) != 0 {
		return nil, ErrBadIndex
	}
	t.stored, t.tail = int(info.Size())/t.width, nil
	page, err := t.read(max(0, t.stored-pageBytes/t.width), t.stored, nil)
	if err != nil {
		return nil, err
	}
	for entry := range slices.Chunk(page, t.width) {
		if last != nil && !ordered(last, entry) {
			return nil, ErrBadIndex
		}
		last = entry
	}
	return last, nil
}
