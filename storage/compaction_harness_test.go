package storage

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"sazava/internal/settings"
	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage/producers"
)

// A compacted is a node whose log is compacted only when the test says, at a time that the test sets.
type compacted struct {
	*node
	now       time.Time
	buffer    int64
	codec     batch.Codec
	sequences map[int64]int32
}

const day = 24 * time.Hour

func newCompacted(t tester, dir string) *compacted {
	c := &compacted{node: newNode(t, dir), now: testTime, buffer: 1 << 20, sequences: map[int64]int32{}}
	c.server.LogCleanerEnable = false
	c.config.Compact, c.config.Delete = true, false
	return c
}

func startCompacted(t *testing.T) *compacted {
	c := newCompacted(t, t.TempDir())
	c.start()
	return c
}

// write appends and commits a batch of records such as "a=1", where "a" alone is a tombstone.
func (c *compacted) write(producer *batch.Producer, text string) {
	c.t.Helper()
	var builder batch.Builder
	for record := range strings.FieldsSeq(text) {
		if key, value, ok := strings.Cut(record, "="); ok {
			builder.Add(c.now.UnixMilli(), []byte(key), []byte(value))
		} else {
			builder.Add(c.now.UnixMilli(), []byte(key), nil)
		}
	}
	options := producers.AppendOptions{Now: c.now}
	if producer != nil {
		producer.BaseSequence = c.sequences[producer.ID]
		c.sequences[producer.ID] += int32(len(strings.Fields(text)))
		var err error
		options.Guard, _, err = c.log.BeginVerification(producer.ID, 0, producer.BaseSequence, c.now)
		check(c.t, err)
	}
	b, err := builder.Finish(producer).Recompress(batch.Compression{Codec: c.codec})
	check(c.t, err)
	c.append(b, options)
}

func (c *compacted) append(b batch.Batch, options producers.AppendOptions) {
	c.t.Helper()
	_, err := c.log.Append(b, options)
	check(c.t, err)
	c.log.SetHighWatermark(math.MaxInt64)
}

func (c *compacted) put(batches ...string) {
	c.t.Helper()
	for _, text := range batches {
		c.write(nil, text)
	}
}

func (c *compacted) transact(id int64, text string) {
	c.write(&batch.Producer{ID: id, Transactional: true}, text)
}

func (c *compacted) end(id int64, commit bool) {
	c.append(batch.Marker{ProducerID: id, Commit: commit}.Batch(c.now.UnixMilli()), producers.AppendOptions{Origin: producers.Coordinator, Now: c.now})
}

// roll seals the active segment, as a maximum lag does.
func (c *compacted) roll() {
	c.t.Helper()
	lag := c.config.MaxCompactionLagMs
	c.configure(func(topic *settings.Topic) { topic.MaxCompactionLagMs = 1 })
	_, _, err := c.log.CompactionDue(c.now.Add(time.Second), false)
	check(c.t, err)
	c.configure(func(topic *settings.Topic) { topic.MaxCompactionLagMs = lag })
}

func (c *compacted) tryCompact() error {
	_, err := c.log.Compact(context.Background(), CompactOptions{BufferBytes: c.buffer, BytesPerSecond: math.MaxFloat64, Now: c.now})
	return err
}

// compact makes a pass as the only replica.
func (c *compacted) compact() {
	c.t.Helper()
	c.log.SetRemovalBound(c.log.CleanedThrough())
	check(c.t, c.tryCompact())
}

func (c *compacted) wantDue(want bool) {
	c.t.Helper()
	if due, _, err := c.log.CompactionDue(c.now, false); due != want || err != nil {
		c.t.Fatalf("due: %t, %v", due, err)
	}
}

// dump shows batches as "0:a=1 1:b", with "2:()" for an emptied one and "3:commit" for a marker.
func dump(t tester, batches []batch.Batch) string {
	var words []string
	for _, b := range batches {
		if b.RecordCount() == 0 {
			words = append(words, fmt.Sprintf("%d:()", b.BaseOffset()))
		}
		for r, err := range b.Records() {
			check(t, err)
			word := fmt.Sprintf("%d:%s", r.Offset, r.Key)
			if marker, err := b.Marker(); err == nil {
				word = fmt.Sprintf("%d:%s", r.Offset, map[bool]string{true: "commit", false: "abort"}[marker.Commit])
			} else if r.Value != nil {
				word += "=" + string(r.Value)
			}
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func (c *compacted) batches() []batch.Batch {
	c.t.Helper()
	batches, err := readBatches(c.log, c.log.Offsets().Start, 1<<20)
	check(c.t, err)
	return batches
}

func (c *compacted) want(want string) {
	c.t.Helper()
	if got := dump(c.t, c.batches()); got != want {
		c.t.Fatalf("the log holds\n%s\nwant\n%s", got, want)
	}
}

// committed drops markers and aborted batches, the way a read_committed consumer does.
func committed(batches []batch.Batch, aborted []records.AbortedTransaction) (kept []batch.Batch) {
	aborting := map[int64]bool{}
	for _, b := range batches {
		for ; len(aborted) > 0 && aborted[0].FirstOffset <= b.LastOffset(); aborted = aborted[1:] {
			aborting[aborted[0].ProducerID] = true
		}
		if marker, err := b.Marker(); err == nil && !marker.Commit {
			delete(aborting, b.ProducerID())
		} else if !b.IsControl() && (!b.IsTransactional() || !aborting[b.ProducerID()]) {
			kept = append(kept, b)
		}
	}
	return kept
}

// table returns what a read_committed consumer builds from the log.
func (c *compacted) table() map[string]string {
	c.t.Helper()
	offsets := c.log.Offsets()
	aborted, err := c.log.Aborted(offsets.Start, offsets.End)
	check(c.t, err)
	table := map[string]string{}
	for _, b := range committed(slices.DeleteFunc(c.batches(), func(b batch.Batch) bool { return b.BaseOffset() >= offsets.LastStable }), aborted) {
		for r, err := range b.Records() {
			check(c.t, err)
			if table[string(r.Key)] = string(r.Value); r.Value == nil {
				delete(table, string(r.Key))
			}
		}
	}
	return table
}
