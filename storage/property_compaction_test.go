package storage

import (
	"bytes"
	"context"
	"math"
	"os"
	"slices"
	"time"

	"pgregory.net/rapid"

	"sazava/internal/settings"
	"sazava/protocol/batch"
	"sazava/protocol/records"
)

// Compact checks what a pass leaves against what it must and may, and then takes that into the model.
func (m *machine) Compact(t *rapid.T) {
	m.Commit(t)
	keep := rapid.SampledFrom([]int64{0, 100}).Draw(t, "delete.retention.ms")
	m.configure(func(c *settings.Topic) {
		c.Compact, c.DeleteRetentionMs, c.RetentionMs, c.RetentionBytes = true, keep, -1, -1
	})
	defer m.configure(func(c *settings.Topic) { c.Compact = false })
	options := CompactOptions{BytesPerSecond: math.MaxFloat64, Now: time.UnixMilli(m.clock)}
	options.BufferBytes = rapid.SampledFrom([]int64{1, 1 << 20}).Draw(t, "buffer")
	for range rapid.IntRange(1, 2).Draw(t, "passes") {
		cleaned := m.log.CleanedThrough()
		bound := cleaned - rapid.Int64Range(0, cleaned).Draw(t, "slowest replica")
		m.log.SetRemovalBound(bound)
		check(t, m.log.Retain(options.Now))
		before, stable := m.storedBatches(), m.log.Offsets().LastStable
		result, err := m.log.Compact(context.Background(), options)
		if check(t, err); result.Through > max(stable, cleaned) {
			t.Fatalf("cleaned through %d with the last stable offset at %d", result.Through, stable)
		}
		after := m.storedBatches()
		if stable >= cleaned { // else the pass covered less than earlier ones
			m.checkCompaction(t, before, after, result.Through, bound)
		}
		m.model.replace(before, after)
	}
}

// storedBatches reads the files, which also hold batches below the log's start.
func (m *machine) storedBatches() (batches []batch.Batch) {
	check(m.t, m.log.active().Data.Flush())
	for _, path := range m.files("*.log") {
		content, err := os.ReadFile(path)
		check(m.t, err)
		batches = append(batches, split(m.t, content)...)
	}
	return batches
}

func (m *machine) checkCompaction(t *rapid.T, before, after []batch.Batch, through, bound int64) {
	newest := map[string]int64{}
	for _, b := range committed(before, nil) {
		for r := range b.Records() {
			if r.Offset < through && !m.model.isAborted(b) {
				newest[string(r.Key)] = r.Offset
			}
		}
	}
	var want []batch.Batch
	for _, b := range slices.DeleteFunc(slices.Clone(before), batch.Batch.IsControl) {
		horizon, stamped := b.DeleteHorizon()
		kept, err := new(batch.Filter).Apply(b, func(r batch.Record) bool {
			offset, ok := newest[string(r.Key)]
			expired := r.Value == nil && stamped && horizon <= m.clock && r.Offset < bound
			return r.Offset >= through || ok && offset == r.Offset && !expired
		}, 0, 0)
		check(t, err)
		want = append(want, kept)
	}
	noData := func(b batch.Batch) bool { return b.IsControl() || b.RecordCount() == 0 }
	if got, want := dump(t, slices.DeleteFunc(slices.Clone(after), noData)), dump(t, slices.DeleteFunc(want, noData)); got != want {
		t.Fatalf("through %d, compaction left\n%s\nwant\n%s", through, got, want)
	}
	for _, txn := range m.model.transactions() {
		hasData := slices.ContainsFunc(after, txn.holds)
		if hasData && txn.marker != math.MaxInt64 && !slices.ContainsFunc(after, func(b batch.Batch) bool { return b.BaseOffset() == txn.marker }) {
			t.Fatalf("%+v lost its marker before its batches", txn)
		}
	}
}

func (t transaction) holds(b batch.Batch) bool {
	return b.ProducerID() == t.producerID && t.first <= b.BaseOffset() && b.BaseOffset() < t.marker
}

func (m *model) isAborted(b batch.Batch) bool {
	return b.IsTransactional() && slices.ContainsFunc(m.transactions(), func(t transaction) bool { return t.aborted && t.holds(b) })
}

func (m *model) replace(before, after []batch.Batch) {
	for _, b := range before {
		if !slices.ContainsFunc(after, func(kept batch.Batch) bool { return kept.BaseOffset() == b.BaseOffset() }) {
			m.removed = append(m.removed, b)
		}
	}
	m.batches, m.settled = append(m.batches[:len(m.batches)-len(before)], after...), max(m.settled, m.highWatermark)
}

// sameAborts goes by what a consumer makes of the list once compaction has been
// at work: a transaction may then start later, or be gone.
func (m *model) sameAborts(got []records.AbortedTransaction, from, limit int64) bool {
	want := m.aborted(from, limit)
	if m.settled == 0 {
		return slices.Equal(got, want)
	}
	read := slices.DeleteFunc(slices.Clone(m.from(from)), func(b batch.Batch) bool { return b.LastOffset() >= limit })
	return slices.EqualFunc(committed(read, got), slices.DeleteFunc(committed(read, nil), m.isAborted), func(a, b batch.Batch) bool { return bytes.Equal(a, b) })
}
