package producers

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
)

// A snapshot is Kafka's: a version, a checksum of the rest, and a counted array of entries.
const (
	snapshotVersion = 1
	checksumAt      = 2
	countAt         = 6
	entriesAt       = 10
	entrySize       = 46
)

// ErrSnapshot means that a snapshot is damaged or of a newer format. The log
// holds the same facts.
var ErrSnapshot = errors.New("unreadable producer snapshot")

// Snapshot returns the contents of a .snapshot file. Kafka writes one entry for
// a producer's last batch. This writes one for each recent batch, oldest first,
// so that all are recognised after a restart; Kafka would keep the last.
func (s *State) Snapshot() []byte {
	out := make([]byte, entriesAt, entriesAt+len(s.producers)*entrySize)
	for _, id := range slices.Sorted(maps.Keys(s.producers)) {
		p := s.producers[id]
		for _, w := range p.recent[:max(p.count-1, 0)] {
			out = p.appendEntry(out, id, w)
		}
		last := p.last()
		last.timestamp = p.lastTimestamp
		out = p.appendEntry(out, id, last)
	}
	binary.BigEndian.PutUint16(out, snapshotVersion)
	binary.BigEndian.PutUint32(out[countAt:], uint32((len(out)-entriesAt)/entrySize))
	binary.BigEndian.PutUint32(out[checksumAt:], checksum(out))
	return out
}

func (p *producer) appendEntry(out []byte, id int64, w written) []byte {
	out = kbin.AppendInt64(out, id)
	out = kbin.AppendInt16(out, p.epoch)
	out = kbin.AppendInt32(out, w.lastSequence)
	out = kbin.AppendInt64(out, w.lastOffset)
	out = kbin.AppendInt32(out, w.offsetDelta)
	out = kbin.AppendInt64(out, w.timestamp)
	out = kbin.AppendInt32(out, p.coordinatorEpoch)
	return kbin.AppendInt64(out, p.transactionStart)
}

// Restore returns the State that a snapshot holds.
func Restore(snapshot []byte, now time.Time) (*State, error) {
	r := kbin.Reader{Src: snapshot}
	version, stored, count := r.Int16(), r.Uint32(), int(r.Int32())
	switch {
	case r.Ok() && version != snapshotVersion:
		return nil, fmt.Errorf("%w: version %d", ErrSnapshot, version)
	case !r.Ok() || len(r.Src) != count*entrySize || stored != checksum(snapshot):
		return nil, fmt.Errorf("%w: its length or checksum is wrong", ErrSnapshot)
	}
	s := new(State)
	for range count {
		p := s.enter(r.Int64(), r.Int16())
		w := written{lastSequence: r.Int32(), lastOffset: r.Int64(), offsetDelta: r.Int32(), timestamp: r.Int64()}
		p.coordinatorEpoch, p.transactionStart = r.Int32(), r.Int64()
		p.lastTimestamp, p.lastSeen = w.timestamp, min(w.timestamp, now.UnixMilli())
		if w.lastOffset != none {
			p.remember(w)
		}
	}
	for _, p := range s.producers {
		if p.transactionStart != none {
			s.transactions.begin(p.transactionStart)
		}
	}
	slices.Sort(s.transactions.open)
	s.listIdle()
	return s, nil
}

func checksum(snapshot []byte) uint32 {
	return crc32.Checksum(snapshot[countAt:], crc32.MakeTable(crc32.Castagnoli))
}
