// Package epochs records where each leader epoch starts in a log.
//
// # Invariants
//
//   - Epochs and their start offsets both rise strictly.
//   - A History never changes: its methods return new ones.
package epochs

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sort"
)

// None is the epoch of a log that has no history.
const None int32 = -1

// An Entry is the first offset of an epoch.
type Entry struct {
	Epoch int32
	Start int64
}

// A History is a log's epochs, oldest first.
type History []Entry

// Last returns the newest epoch.
func (h History) Last() int32 {
	if len(h) == 0 {
		return None
	}
	return h[len(h)-1].Epoch
}

// Begin notes that epoch starts at start, dropping an earlier one that got no record.
func (h History) Begin(epoch int32, start int64) History {
	if epoch <= h.Last() {
		return h
	}
	return append(slices.Clone(h.Before(start)), Entry{epoch, start})
}

// Before returns the epochs that start below offset.
func (h History) Before(offset int64) History {
	return h[:sort.Search(len(h), func(i int) bool { return h[i].Start >= offset })]
}

// From returns the history of a log that now starts at offset.
func (h History) From(offset int64) History {
	started := len(h.Before(offset + 1))
	if started == 0 || h[0].Start == offset {
		return h
	}
	return append(History{{h[started-1].Epoch, offset}}, h[started:]...)
}

// At returns the epoch of an offset.
func (h History) At(offset int64) int32 { return h.Before(offset + 1).Last() }

// End returns the largest epoch not above the given one, and the offset at
// which it ends. For an epoch newer than all, both are -1.
func (h History) End(epoch int32, logEnd int64) (int32, int64) {
	next := sort.Search(len(h), func(i int) bool { return h[i].Epoch > epoch })
	switch {
	case epoch == None || epoch > h.Last():
		return None, -1
	case next == len(h):
		return epoch, logEnd
	case next == 0:
		return epoch, h[0].Start
	}
	return h[next-1].Epoch, h[next].Start
}

// EndFrom is End for a log that serves nothing below start.
func (h History) EndFrom(epoch int32, start, logEnd int64) (int32, int64) {
	found, end := h.End(epoch, logEnd)
	if found != None && end < start {
		return epoch, start
	}
	return found, end
}

// Encode returns the text of a leader-epoch-checkpoint file.
func (h History) Encode() []byte {
	text := fmt.Appendf(nil, "0\n%d\n", len(h))
	for _, e := range h {
		text = fmt.Appendf(text, "%d %d\n", e.Epoch, e.Start)
	}
	return text
}

// Decode is the inverse of Encode.
func Decode(text []byte) (History, error) {
	in := bytes.NewReader(text)
	var count int
	if _, err := fmt.Fscanf(in, "0\n%d\n", &count); err != nil {
		return nil, err
	}
	var h History
	for range count {
		var e Entry
		if _, err := fmt.Fscanf(in, "%d %d\n", &e.Epoch, &e.Start); err != nil {
			return nil, err
		}
		if e.Epoch <= h.Last() || len(h.Before(e.Start)) < len(h) {
			return nil, errors.New("epochs are out of order")
		}
		h = append(h, e)
	}
	return h, nil
}
