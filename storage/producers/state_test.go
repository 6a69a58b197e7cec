package producers

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sazava/protocol/batch"
)

func TestAKnownProducerAppendsWithoutAllocating(t *testing.T) {
	var s State
	now := time.UnixMilli(1e12)
	var batches []batch.Batch
	for i := range int32(101) {
		batches = append(batches, data(batch.Producer{ID: 1, BaseSequence: i, Transactional: true}, 1, now),
			batch.Marker{ProducerID: 1, Commit: true}.Batch(now.UnixMilli()))
	}
	end := int64(0)
	allocations := testing.AllocsPerRun(100, func() {
		guard, _, _ := s.BeginVerification(1, 0, batches[end].BaseSequence(), now)
		for range 2 {
			b, options := batches[end], AppendOptions{Guard: guard, Now: now}
			_, refused := s.Check(b, options, end)
			b.SetBaseOffset(end)
			if _, err := s.Appended(b, options); err != nil || refused != nil {
				t.Fatal(err, refused)
			}
			end++
			s.LastStable(end)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations a transaction", allocations)
	}
}

func TestAProducerOfOldRecordsIsNotIdle(t *testing.T) {
	var s State
	now := time.UnixMilli(1e12)
	if _, err := s.Appended(data(batch.Producer{ID: 1}, 1, time.UnixMilli(5)), AppendOptions{Now: now}); err != nil {
		t.Fatal(err)
	}
	if s.Expire(now.Add(time.Minute), time.Hour); len(s.Describe()) != 1 {
		t.Error("it expired by its records' time")
	}
}

func TestSnapshotFormat(t *testing.T) {
	var s State
	b := data(batch.Producer{ID: 1, Epoch: 2, BaseSequence: 3, Transactional: true}, 5, time.UnixMilli(6))
	b.SetBaseOffset(16)
	if _, err := s.Replay(b, time.Time{}); err != nil {
		t.Fatal(err)
	}
	snapshot := s.Snapshot()
	const want = "0001" + "8a8b28a8" + "00000001" +
		"0000000000000001" + "0002" + "00000007" + "0000000000000014" + "00000004" + "0000000000000006" + "ffffffff" + "0000000000000010"
	if got := hex.EncodeToString(snapshot); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for i := range snapshot {
		flipped := bytes.Clone(snapshot)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, snapshot[:i]} {
			if _, err := Restore(damaged, time.Time{}); !errors.Is(err, ErrSnapshot) {
				t.Errorf("%x: %v", damaged, err)
			}
		}
	}
}

func TestLastStableMatchesItsDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const stillOpen = 1 << 40
		var s State
		var spans []span
		open, highWatermark := map[int64]int{}, int64(0)
		for offset, id := range rapid.SliceOf(rapid.Int64Range(0, 4)).Draw(t, "producers") {
			b := data(batch.Producer{ID: id, Transactional: true}, 1, time.Time{})
			if i, ok := open[id]; ok {
				b, spans[i].marker = batch.Marker{ProducerID: id}.Batch(0), int64(offset)
				delete(open, id)
			} else {
				open[id], spans = len(spans), append(spans, span{int64(offset), stillOpen})
			}
			b.SetBaseOffset(int64(offset))
			if _, err := s.Replay(b, time.Time{}); err != nil {
				t.Fatal(err)
			}
			highWatermark = rapid.Int64Range(highWatermark, int64(offset)+1).Draw(t, "high watermark")
			want := highWatermark
			if i := slices.IndexFunc(spans, func(s span) bool { return s.marker >= highWatermark }); i >= 0 {
				want = min(want, spans[i].first)
			}
			if got := s.LastStable(highWatermark); got != want {
				t.Fatalf("got %d, want %d, for %v", got, want, spans)
			}
		}
	})
}
