package segment

import (
	"bytes"
	"math"
	"slices"

	"sazava/protocol/batch"
	"sazava/storage/epochs"
)

// lostWriteZeros is more zeros in a row than a header has. A write that never reached the disk reads as such.
const lostWriteZeros = 32

// Bounds is what is known of a segment from outside its file.
type Bounds struct {
	// Ceiling is above every offset.
	Ceiling int64
	// Reaches is an offset at which the batches once ended.
	Reaches int64
	// No write below Synced is torn, and the records below Committed were acknowledged.
	Synced, Committed int64
	// Gapless says that no batch was ever compacted away.
	Gapless bool
	// History is the log's epochs, if they are known without the batches.
	History epochs.History
	// EpochAfter is that of the next segment's first batch, or epochs.None.
	EpochAfter int32
	// BadSectors makes a few unreadable pages count as damage, and not as an error.
	BadSectors bool
}

// Findings is what Rebuild met besides holes.
type Findings struct {
	// Torn says that a crash cut the batches short. The bytes from Size on are still in the file.
	Torn bool
	// Repaired counts the batches whose offset, length, epoch or format was put right.
	Repaired int
	// Disputed says that the History is wrong.
	Disputed bool
}

// Rebuild checks every batch and makes the offset and time indexes anew. It
// repairs the fields that no checksum covers, and notes other damage in Holes.
func (s *Segment) Rebuild(bounds Bounds, interval int32) (Findings, error) {
	info, err := s.Data.Stat()
	if err != nil {
		return Findings{}, err
	}
	if err := s.dropLinkedIndexes(); err != nil {
		return Findings{}, err
	}
	// New handles make the copies that count on the old entries fail, and not misread.
	for _, t := range []*table{&s.offsets, &s.times} {
		t.file.Retire()
		t.file = s.files.File(t.file.Path())
	}
	if err := s.createIndexes(); err != nil {
		return Findings{}, err
	}
	if err := s.Data.Acquire(); err != nil {
		return Findings{}, err
	}
	defer s.Data.Release()
	s.forget()
	s.Holes = nil
	r := rebuilder{
		s: s, interval: interval, window: newWindow(s.Data, info.Size(), info.Size()),
		place: place{Bounds: &bounds, segmentBase: s.Base, next: s.Base, epoch: epochs.None},
	}
	defer r.release()
	if bounds.BadSectors {
		r.file = patientReader{s.Data, new(int)}
	}
	if err := r.run(); err != nil {
		return Findings{}, err
	}
	return r.Findings, s.sealTimes()
}

// A rebuilder walks a file. The bytes between the segment's Size and its position are damaged.
type rebuilder struct {
	window
	place
	Findings
	s        *Segment
	interval int32
	headers  [2]header
}

func (r *rebuilder) run() error {
	for position := int64(0); position < r.size; {
		h, end, sound := r.delimit(position)
		stored, _ := r.header(position)
		r.afterHole = position > r.s.Size
		if sound {
			sound = r.settle(&h, end)
		}
		if sound && r.afterHole {
			r.Torn = r.next >= r.Synced && h.base() >= r.Committed && r.looksUnwritten(position)
		}
		if r.err != nil || r.Torn {
			return r.err
		}
		if sound {
			if err := r.take(&h, position, h != stored); err != nil {
				return err
			}
		}
		position = end
	}
	return r.finish()
}

// delimit returns where the batch at position ends, or else where the next one
// starts. If the checksum is good, the header that it returns has the right length.
func (r *rebuilder) delimit(position int64) (h header, end int64, sound bool) {
	if h, sound = r.sound(position); sound {
		return h, position + h.size(), true
	}
	if r.size-position < batch.HeaderSize {
		return h, r.size, false
	}
	endsAt := func(end int64) bool {
		reframed := h
		reframed.batch().SetFrame(int(end - position))
		if !reframed.batch().Plausible() || r.checksum(position, end) != h.batch().CRC() {
			return false
		}
		h = reframed
		return true
	}
	const lengthFrom = 12
	for bit := range 32 {
		end := position + lengthFrom + int64(uint32(h.size()-lengthFrom)^1<<bit)
		if end-position >= batch.HeaderSize && r.isBoundary(end) && endsAt(end) {
			return h, end, true
		}
	}
	// The stated length is tried before a search, which could find a batch inside a record's value.
	if end = position + h.size(); h.size() < batch.HeaderSize || !r.isBoundary(end) {
		end = r.search(position + 1)
	}
	sound = endsAt(end)
	return h, end, sound
}

func (r *rebuilder) isBoundary(position int64) bool {
	h, plausible := r.header(position)
	return position == r.size || plausible && r.fits(h.base(), h.span())
}

// search returns the position of the next sound batch, or the file's size.
func (r *rebuilder) search(position int64) int64 {
	for ; position+batch.HeaderSize <= r.size && r.err == nil; position++ {
		if batch.Batch(r.bytes(position, batch.HeaderSize)).Plausible() && r.isBoundary(position) {
			if _, sound := r.sound(position); sound {
				return position
			}
		}
	}
	return r.size
}

// settle gives a batch its offset and epoch, and reports whether it has a place in the log.
func (r *rebuilder) settle(h *header, end int64) bool {
	r.later = r.headers[:0]
	if h.base() != r.next || !r.fits(r.next, h.span()) || h.epoch() != r.epoch || len(r.History) > 0 {
		for len(r.later) < len(r.headers) {
			following, plausible := r.header(end)
			if !plausible {
				break
			}
			r.later, end = append(r.later, following), end+following.size()
		}
	}
	base, ok := r.baseOffset(h)
	if ok {
		epoch, disputed := r.leaderEpoch(h, base)
		r.Disputed = r.Disputed || disputed
		h.batch().SetBaseOffset(base)
		h.batch().SetLeaderEpoch(epoch)
	}
	return ok
}

func (r *rebuilder) take(h *header, position int64, repaired bool) error {
	if r.afterHole {
		r.addHole(h.base(), position)
	}
	if repaired {
		r.Repaired++
		if err := r.s.Data.Write(slices.Clone(h[:batch.ChecksumFrom]), position); err != nil {
			return err
		}
	}
	r.s.note(h.batch(), r.interval)
	r.next, r.epoch = r.s.Next, h.epoch()
	return r.s.flushFullIndexes()
}

func (r *rebuilder) addHole(to, end int64) {
	r.s.Holes = append(r.s.Holes, Hole{From: r.next, To: to, Position: r.s.Size, End: end})
	r.s.Next, r.s.Size = to, end
}

// looksUnwritten tells damaged bytes, up to end, that a crash could have left from those that changed afterwards.
func (r *rebuilder) looksUnwritten(end int64) bool {
	start := r.s.Size
	for start < end { // Records may hold zeros too, so batches that one flipped bit explains are passed over.
		h, plausible := r.header(start)
		if !plausible || start+h.size() > end || !h.batch().OneBitOff(int(h.size()), r.checksum(start, start+h.size())) {
			break
		}
		start += h.size()
	}
	return r.hasZeros(start, end, lostWriteZeros)
}

// finish judges what follows the last sound batch.
func (r *rebuilder) finish() error {
	// Segments abut, unless an index's 32 bits could not span the gap.
	reaches := r.next
	if r.Reaches > r.next && r.Reaches-r.next < math.MaxInt32/2 {
		reaches = r.Reaches
	}
	if r.s.Size == r.size && reaches == r.next {
		return r.err
	}
	claimed, whole := r.claimedEnd()
	followed := r.Ceiling < r.Committed // acknowledged records are in the next segment
	acknowledged := whole && claimed <= r.Committed && r.Committed != math.MaxInt64
	r.Torn = r.next >= r.Synced && !followed && !acknowledged &&
		(!whole && (r.next >= r.Committed || r.endsEarly()) || r.looksUnwritten(r.size))
	if r.err != nil || r.Torn {
		return r.err
	}
	if r.Ceiling == math.MaxInt64 {
		reaches = max(reaches, claimed)
		if !whole && r.Committed != math.MaxInt64 {
			reaches = max(reaches, r.Committed)
		}
	}
	if r.s.Size == r.size { // bytes that are no batch mark the place, or it would pass for a gap after a restart
		if err := r.s.Data.Write(bytes.Repeat([]byte{0xff}, batch.HeaderSize), r.size); err != nil {
			return err
		}
		r.size += batch.HeaderSize
	}
	r.addHole(min(reaches, r.s.Base+math.MaxInt32), r.size)
	return nil
}

// endsEarly reports whether the file ends at or within the batch after the last sound one.
func (r *rebuilder) endsEarly() bool {
	h, _ := r.header(r.s.Size)
	return r.size-r.s.Size < batch.HeaderSize || h.batch().Plausible() && h.size() > r.size-r.s.Size
}

// claimedEnd returns the offset at which the damaged batches after the last sound one say that they end,
// and whether at least the first of them is all there.
func (r *rebuilder) claimedEnd() (next int64, whole bool) {
	next = r.next
	for position := r.s.Size; r.size-position >= batch.HeaderSize; whole = true {
		h, _ := r.header(position)
		if h.size() < batch.HeaderSize || h.size() > r.size-position || h.base() != next {
			break
		}
		next, position = next+r.claimedSpan(h, position), position+h.size()
	}
	return next, whole
}

// claimedSpan returns how many offsets a damaged batch took. Its header says so twice, and
// if the two differ, the checksum may tell which is right. If not, the larger is safe.
func (r *rebuilder) claimedSpan(h header, position int64) int64 {
	const spanMax = 1 << 24 // more is no count of records
	span, count := h.span(), int64(h.batch().RecordCount())
	for _, candidate := range []int64{span, count} {
		h.batch().SetCount(int32(candidate))
		if span != count && r.checksumAs(h, position) == h.batch().CRC() {
			return candidate
		}
	}
	if max(span, count) > spanMax {
		return max(min(span, count, spanMax), 1)
	}
	return max(span, count, 1)
}
