package batch

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestNextSplitsBatchesAndTellsACutTail(t *testing.T) {
	first, second := plain.send(sample(1)), plain.send(sample(2))
	for cut := range second {
		b, rest, err := Next(slices.Concat(first, second[:cut]))
		if err != nil || !bytes.Equal(b, first) {
			t.Fatalf("first batch: %v", err)
		}
		if _, _, err := Next(rest); !errors.Is(err, ErrIncomplete) {
			t.Fatalf("%d bytes of the second: %v", cut, err)
		}
	}
	if _, _, err := Next(make([]byte, 100)); !errors.Is(err, ErrCorrupt) {
		t.Errorf("zeros: %v", err)
	}
}

func TestBuilderWritesWhatAClientWould(t *testing.T) {
	records := []kmsg.Record{
		{Key: []byte("k"), Value: make([]byte, 64)},
		{OffsetDelta: 1, TimestampDelta64: 1 << 33, Key: []byte{}},
		{OffsetDelta: 2, TimestampDelta64: -65, Value: []byte{}},
	}
	want := plain.send(records, func(b *kmsg.RecordBatch) {
		b.FirstOffset, b.PartitionLeaderEpoch, b.Attributes, b.MaxTimestamp = 40, 3, transactionalBit, now+1<<33
		b.ProducerID, b.ProducerEpoch, b.FirstSequence = 7, 8, 9
	})
	var w Builder
	for range 2 { // the second time in used memory
		for _, r := range records {
			w.Add(now+r.TimestampDelta64, r.Key, r.Value)
		}
		b := w.Finish(&Producer{ID: 7, Epoch: 8, BaseSequence: 9, Transactional: true})
		b.SetBaseOffset(40)
		b.SetLeaderEpoch(3)
		if !bytes.Equal(b, want) {
			t.Fatalf("got  %x\nwant %x", b, want)
		}
		h := b[:HeaderSize]
		if h.LastOffset() != 42 || h.LeaderEpoch() != 3 || h.ProducerID() != 7 || h.ProducerEpoch() != 8 ||
			h.BaseSequence() != 9 || h.Size() != len(want) || !h.IsTransactional() || h.IsControl() {
			t.Errorf("the header is misread: %x", h)
		}
	}
}

func TestMarkers(t *testing.T) {
	for key, commit := range map[string]bool{"\x00\x00\x00\x00": false, "\x00\x00\x00\x01": true} {
		want := Marker{ProducerID: 5, ProducerEpoch: 6, CoordinatorEpoch: 7, Commit: commit}
		rules := defaultRules()
		rules.Coordinator, rules.RequireKeys, rules.Recompress, rules.Compression.Codec = true, true, true, Gzip
		b, err := Check(want.Batch(now), rules)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := b.Marker(); got != want || err != nil {
			t.Errorf("got %+v, %v", got, err)
		}
		r := consume(t, b)[0]
		if string(r.Key) != key || string(r.Value) != "\x00\x00\x00\x00\x00\x07" || !r.Attrs.IsControl() || !r.Attrs.IsTransactional() {
			t.Errorf("a consumer sees %+v", r)
		}
	}
	if _, err := Batch(plain.send(sample(1))).Marker(); !errors.Is(err, ErrInvalid) {
		t.Errorf("data read as a marker: %v", err)
	}
}

func TestFilterKeepsOffsetsTimesAndHeaders(t *testing.T) {
	odd := func(r Record) bool { return r.Offset%2 == 1 }
	var filter Filter
	for _, f := range framings {
		for _, horizon := range []int64{0, now + 1<<30, math.MaxInt64} {
			records := sample(4)
			records[3].Value = nil
			b := Batch(f.send(records))
			want := slices.DeleteFunc(consume(t, b), func(r *kgo.Record) bool { return r.Offset%2 == 0 })
			got, err := filter.Apply(b, odd, horizon, 0)
			if err != nil || !slices.Equal(show(consume(t, got)), show(want)) {
				t.Fatalf("%s: got %q, %v", f.name, show(consume(t, got)), err)
			}
			if got.Codec() != f.codec || got.BaseOffset() != 0 || got.LastOffset() != 3 || got.MaxTimestamp() != now {
				t.Errorf("%s: header %x", f.name, got[:HeaderSize])
			}
			if at, ok := got.DeleteHorizon(); !ok || at != horizon {
				t.Errorf("%s: horizon %d, %v; want %d", f.name, at, ok, horizon)
			}
			if again, _ := new(Filter).Apply(got, odd, 1, 0); &again[0] != &got[0] {
				t.Errorf("%s: a second pass changed the batch", f.name)
			}
		}
	}
}

func TestFilterLeavesAHeaderOfAnEmptiedBatch(t *testing.T) {
	b := Batch(framings[1].send(sample(4), func(b *kmsg.RecordBatch) { b.ProducerID, b.MaxTimestamp = 9, now }))
	got, err := new(Filter).Apply(b, func(Record) bool { return false }, now, 0)
	if err != nil || len(got) != HeaderSize || len(consume(t, got)) != 0 ||
		got.LastOffset() != 3 || got.ProducerID() != 9 || got.MaxTimestamp() != now || got.Codec() != Uncompressed {
		t.Errorf("got %x, %v", got, err)
	}
}
