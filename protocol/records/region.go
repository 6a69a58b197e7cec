// Package records describes stored batches on their way to a socket, so that
// storage and protocol need not know each other.
//
// # Invariants
//
//   - A Region that is not empty holds one reference on its Source. Whoever
//     receives it releases it exactly once.
//   - A Region starts at a batch boundary.
package records

import (
	"bytes"
	"io"
)

// A Source is a segment file that stays open while references remain.
type Source interface {
	io.ReaderAt
	// Descriptor returns the file for sendfile, if the operating system has its bytes below end.
	Descriptor(end int64) (fd int, ok bool)
	// Truncations counts how often the file has been cut. It rises before the cut.
	Truncations() uint64
	Release()
}

// A Region is a run of batches in one segment. The zero Region is empty.
type Region struct {
	Source   Source
	Position int64
	Size     int
	// Truncations is the Source's count when the Region was chosen.
	Truncations uint64
}

// Intact reports whether the bytes still are those that were chosen. Ask after reading them.
func (r Region) Intact() bool {
	return r.Source == nil || r.Source.Truncations() == r.Truncations
}

// Release gives up the Region's reference.
func (r Region) Release() {
	if r.Source != nil {
		r.Source.Release()
	}
}

// ReleaseAll gives up the references of all the regions.
func ReleaseAll(regions []Region) {
	for _, r := range regions {
		r.Release()
	}
}

// Descriptor returns the file from which the kernel can send the Region, if there is one.
func (r Region) Descriptor() (fd int, ok bool) {
	return r.Source.Descriptor(r.Position + int64(r.Size))
}

// RegionOf returns batches that are in memory as a Region.
func RegionOf(batches []byte) Region {
	return Region{Source: inMemory{bytes.NewReader(batches)}, Size: len(batches)}
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Descriptor(int64) (int, bool) { return 0, false }
func (inMemory) Truncations() uint64          { return 0 }
func (inMemory) Release()                     {}
