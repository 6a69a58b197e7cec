package tier

import (
	"context"
	"math"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"sazava/internal/settings"
	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage"
)

func TestAChainHoldsJustTheOffsetsOfItsCopies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var v view
		var held [40]bool
		for range rapid.IntRange(0, 12).Draw(t, "copies") {
			s := Segment{Base: rapid.Int64Range(0, 30).Draw(t, "base"), Time: rapid.Int64().Draw(t, "time"), ID: rapid.Uint64().Draw(t, "id")}
			s.End = s.Base + rapid.Int64Range(1, 8).Draw(t, "records")
			s.Size = uint32(s.End - s.Base)
			if parsed, ok := parseSegment(s.name()); !ok || parsed != s {
				t.Fatalf("%+v is read back as %+v", s, parsed)
			}
			before := v.chain
			saved := slices.Clone(before)
			if v.extend(s); !slices.Equal(before, saved) {
				t.Fatalf("adding %+v changed the chain under its readers", s)
			}
			for offset := s.Base; offset < s.End; offset++ {
				held[offset] = true
			}
		}
		var count int64
		for offset := range int64(len(held)) {
			want := offset + int64(slices.Index(held[offset:], false))
			if got := v.chain.reach(offset); got != want || v.chain.holds(Segment{Base: offset, End: offset + 3}) != (want >= offset+3) {
				t.Fatalf("%+v reaches from %d to %d, want %d", v.chain, offset, got, want)
			}
			count += min(want-offset, 1)
		}
		if v.chain.bytes() > count {
			t.Fatalf("%+v counts %d bytes of %d", v.chain, v.chain.bytes(), count)
		}
	})
}

func TestASegmentIsCopiedOnceEitherLagIsMet(t *testing.T) {
	s, _, err := settings.FromMap(nil)
	if err != nil {
		t.Fatal(err)
	}
	segments := []storage.SegmentInfo{{End: 5, Size: 10, NewestMs: 900}, {Base: 5, End: 9, Size: 50}}
	for _, test := range []struct {
		ms, bytes int
		stable    int64
		due       bool
	}{{0, -1, 5, true}, {0, -1, 4, false}, {100, -1, 9, true}, {101, -1, 9, false}, {101, 50, 9, true}, {101, 51, 9, false}, {-1, -1, 9, false}} {
		config := s.Topic(map[string]string{"remote.copy.lag.ms": strconv.Itoa(test.ms), "remote.copy.lag.bytes": strconv.Itoa(test.bytes)})
		if _, due := nextCopy(segments, 0, test.stable, config, time.UnixMilli(1000)); due != test.due {
			t.Errorf("%+v: due is %t", test, due)
		}
	}
}

func TestAScanPassesOverEmptiedBatchesAndStopsAtDamage(t *testing.T) {
	at := func(offset int64, size int) []byte {
		var builder batch.Builder
		builder.Add(offset, nil, make([]byte, size))
		b := builder.Finish(nil)
		b.SetBaseOffset(offset)
		b.SetLeaderEpoch(0)
		return b
	}
	segment := slices.Concat(batch.Empty(0, 1, 0), at(2, 10), at(5, 10), batch.Empty(6, 0, 0), at(9, 2*blockBytes), at(10, 10))
	found, err := scanRegion(records.RegionOf(segment))
	var ends []int64
	for _, b := range found.blocks {
		ends = append(ends, b.End)
	}
	if err != nil || !slices.Equal(ends, []int64{6, 10, 11}) || found.blocks[0].Base != 2 {
		t.Fatalf("got %+v, %v", found.blocks, err)
	}
	segment[len(segment)-1] ^= 1
	for _, bad := range [][]byte{segment, segment[:len(segment)-1]} {
		if found, err := scanRegion(records.RegionOf(bad)); err == nil || found.next != 10 {
			t.Fatalf("got up to %d, %v", found.next, err)
		}
	}
}

func TestAPaceHoldsToItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pace
		began := time.Now()
		for _, rate := range []int64{100, 100, 100, math.MaxInt64} {
			if err := p.take(context.Background(), 50, rate, time.Now()); err != nil {
				t.Fatal(err)
			}
		}
		if took := time.Since(began); took != time.Second {
			t.Fatalf("it took %s", took)
		}
	})
}
