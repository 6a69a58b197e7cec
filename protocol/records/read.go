package records

import (
	"errors"
	"fmt"
	"slices"
)

// ErrTruncated means that a log was cut while its bytes were being read.
var ErrTruncated = errors.New("log was truncated during the read")

// AppendTo appends the Region's bytes to dst. It does not release the Region.
func (r Region) AppendTo(dst []byte) ([]byte, error) {
	if r.Size == 0 {
		return dst, nil
	}
	grown := slices.Grow(dst, r.Size)[:len(dst)+r.Size]
	n, err := r.Source.ReadAt(grown[len(dst):], r.Position)
	switch {
	case !r.Intact():
		return dst, ErrTruncated
	case n < r.Size:
		return dst, fmt.Errorf("read %d bytes at position %d: %w", r.Size, r.Position, err)
	}
	return grown, nil
}
