package storage

import (
	"bytes"
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sazava/internal/settings"
	"sazava/protocol/batch"
	"sazava/storage/producers"
)

// A machine does the same to a log and to its model. Each exported method but Check is a step.
type machine struct {
	*node
	model model
	epoch int32
	clock int64
}

func TestLogFollowsModel(t *testing.T) {
	if checks := flag.Lookup("rapid.checks"); checks.Value.String() == checks.DefValue {
		check(t, checks.Value.Set("30"))
		defer func() { check(t, checks.Value.Set(checks.DefValue)) }()
	}
	rapid.Check(t, func(rt *rapid.T) {
		m := &machine{node: newNode(rt, t.TempDir()), clock: testTime.UnixMilli()}
		m.config.SegmentBytes = rapid.Int32Range(300, 2000).Draw(rt, "segment.bytes")
		m.config.SegmentMs = rapid.SampledFrom([]int64{1 << 40, 100}).Draw(rt, "segment.ms")
		m.config.SegmentIndexBytes = rapid.SampledFrom([]int32{1 << 20, 48}).Draw(rt, "segment.index.bytes")
		m.config.IndexIntervalBytes = rapid.Int32Range(0, 300).Draw(rt, "index.interval.bytes")
		m.journaled = rapid.Bool().Draw(rt, "journal")
		m.startQuiet()
		rt.Repeat(rapid.StateMachineActions(m))
	})
}

func (m *machine) drawBatch(t *rapid.T, producer *batch.Producer) batch.Batch {
	var builder batch.Builder
	for range rapid.IntRange(1, 3).Draw(t, "records") {
		m.clock += rapid.Int64Range(-10, 20).Draw(t, "step")
		value := rapid.SampledFrom([][]byte{valueAt(m.clock % 1000), {}, nil}).Draw(t, "value")
		builder.Add(m.clock, []byte{rapid.ByteRange('a', 'e').Draw(t, "key")}, value)
	}
	return builder.Finish(producer)
}

func (m *machine) append(t *rapid.T, b batch.Batch, options producers.AppendOptions) {
	options.LeaderEpoch, options.Now = m.epoch, time.Now()
	at, err := m.log.Append(b, options)
	if check(t, err); at.Duplicate || at.BaseOffset != m.model.end {
		t.Fatalf("appended %+v at the end %d", at, m.model.end)
	}
	m.model.add(b)
}

func (m *machine) Append(t *rapid.T) {
	for range rapid.IntRange(1, 12).Draw(t, "batches") {
		m.append(t, m.drawBatch(t, nil), producers.AppendOptions{})
	}
}

func (m *machine) Transact(t *rapid.T) {
	for range rapid.IntRange(1, 6).Draw(t, "batches") {
		producer := batch.Producer{ID: rapid.Int64Range(1, 3).Draw(t, "producer"), Transactional: true}
		if last := m.model.lastOf(producer.ID); last != nil {
			producer.BaseSequence = last.BaseSequence() + last.LastOffsetDelta() + 1
		}
		guard, _, err := m.log.BeginVerification(producer.ID, 0, producer.BaseSequence, time.Now())
		check(t, err)
		m.append(t, m.drawBatch(t, &producer), producers.AppendOptions{Guard: guard})
		if rapid.Bool().Draw(t, "end") {
			marker := batch.Marker{ProducerID: producer.ID, Commit: rapid.Bool().Draw(t, "commit")}
			m.append(t, marker.Batch(m.clock), producers.AppendOptions{Origin: producers.Coordinator})
		}
	}
}

// Replicate appends as the follower of a compacted log does, with gaps.
func (m *machine) Replicate(t *rapid.T) {
	var buf []byte
	for range rapid.IntRange(1, 8).Draw(t, "batches") {
		b := m.drawBatch(t, nil)
		b.SetBaseOffset(m.model.end + rapid.Int64Range(0, 2).Draw(t, "gap"))
		b.SetLeaderEpoch(m.epoch)
		buf = append(buf, b...)
		m.model.add(b)
	}
	check(t, m.log.AppendReplicated(append(buf, buf[:30]...), m.epoch, time.Now()))
}

func (m *machine) Elect(t *rapid.T) {
	m.epoch++
	start, err := m.log.BeginEpoch(m.epoch)
	if check(t, err); start != m.model.end {
		t.Fatalf("the epoch starts at %d, want %d", start, m.model.end)
	}
}

func (m *machine) Commit(t *rapid.T) {
	m.model.highWatermark = m.model.end - rapid.Int64Range(0, m.model.end-m.model.highWatermark).Draw(t, "uncommitted")
	m.log.SetHighWatermark(m.model.highWatermark)
}

func (m *machine) Tend(t *rapid.T) { check(t, m.log.Tend(time.Now())) }

func (m *machine) Checkpoint(t *rapid.T) { check(t, m.store.dirs[0].checkpoint()) }

func (m *machine) Sync(t *rapid.T) {
	if check(t, m.log.Sync()); m.log.Offsets().Synced != m.model.end {
		t.Fatalf("synced to %d, want %d", m.log.Offsets().Synced, m.model.end)
	}
}

func (m *machine) DeleteRecords(t *rapid.T) {
	m.model.start = rapid.Int64Range(m.model.start, m.model.highWatermark).Draw(t, "start")
	check(t, m.log.AdvanceStart(m.model.start))
}

func (m *machine) Truncate(t *rapid.T) {
	offset := m.model.end - rapid.Int64Range(0, m.model.end).Draw(t, "dropped")
	if offset >= m.model.start { // what compaction did on the strength of committed records cannot be undone
		offset = max(offset, m.model.settled)
	}
	check(t, m.log.TruncateTo(offset))
	if offset < m.model.start {
		m.model = model{start: offset, highWatermark: offset, end: offset}
		return
	}
	// Where the log ends within a gap depends on where its segments start.
	end, kept := m.log.Offsets().End, m.model.batches[:len(m.model.batches)-len(m.model.from(offset))]
	if end > offset || len(kept) > 0 && end <= kept[len(kept)-1].LastOffset() {
		t.Fatalf("the log ends at %d after a truncation to %d", end, offset)
	}
	m.model.endAt(end)
}

func (m *machine) Retain(t *rapid.T) {
	age, size := rapid.Int64Range(-1, 300).Draw(t, "retention.ms"), rapid.SampledFrom([]int64{-1, 0, 1000}).Draw(t, "retention.bytes")
	m.configure(func(c *settings.Topic) { c.RetentionMs, c.RetentionBytes = age, size })
	check(t, m.log.Retain(time.UnixMilli(m.clock)))
	start := m.log.Offsets().Start
	if start < m.model.start || start > m.model.lastStable(m.model.end) {
		t.Fatalf("retention moved the start from %d to %d", m.model.start, start)
	}
	for _, r := range m.model.times(start) {
		if (age < 0 || m.clock-r.Timestamp <= age) && (size < 0 || m.log.Size() < size) {
			t.Fatalf("retention took offset %d, which was due to stay", r.Offset)
		}
	}
	m.model.start = start
}

// Restart stops cleanly, and may then spoil files that can be rebuilt.
func (m *machine) Restart(t *rapid.T) {
	m.stop()
	derived := append(m.files("*index"), m.files("leader-epoch-checkpoint")...)
	for range rapid.IntRange(0, 2).Draw(t, "spoilt") {
		if len(derived) == 0 {
			break
		}
		i := rapid.IntRange(0, 1000).Draw(t, "file") % len(derived)
		if rapid.Bool().Draw(t, "removed") {
			check(t, os.Remove(derived[i]))
		} else {
			editFile(t, derived[i], func([]byte) []byte { return bytes.Repeat([]byte{0x7f}, 408) })
		}
		derived = slices.Delete(derived, i, i+1)
	}
	m.startQuiet()
}

// Kill may leave half a batch behind. The start and the high watermark may fall back.
func (m *machine) Kill(t *rapid.T) {
	check(t, m.store.dirs[0].journal.Sync()) // as a follower does before it acknowledges
	deferred := m.log.active().Data.HasTail()
	m.kill()
	segments := m.files("*.log")
	torn := m.drawBatch(t, nil)
	torn.SetBaseOffset(m.model.end)
	torn = torn[:rapid.IntRange(0, len(torn)-1).Draw(t, "torn")]
	if !deferred { // else the file may end earlier than the log
		editFile(t, segments[len(segments)-1], func(content []byte) []byte { return append(content, torn...) })
	}
	m.startQuiet()
	got := m.log.Offsets()
	if got.Start > m.model.start || got.HighWatermark > m.model.highWatermark || len(m.files("*.damaged")) > 0 {
		t.Fatalf("recovered %+v and set aside %q, from the start %d and the high watermark %d",
			got, m.files("*.damaged"), m.model.start, m.model.highWatermark)
	}
	m.model.start, m.model.highWatermark = got.Start, got.HighWatermark
}

func (m *machine) Check(t *rapid.T) {
	got, want := m.log.Offsets(), &m.model
	if got.Start != want.start || got.HighWatermark != want.highWatermark || got.End != want.end || m.log.LostRecords() {
		t.Fatalf("the log has %+v and lost records: %t; want %d, %d, %d", got, m.log.LostRecords(), want.start, want.highWatermark, want.end)
	}
	// A snapshot forgets transactions that have ended, so a reopened log may be stable sooner.
	if low, high := want.lastStable(want.highWatermark), want.lastStable(want.end); got.LastStable < low || got.LastStable > high {
		t.Fatalf("the last stable offset is %d, want %d to %d", got.LastStable, low, high)
	}
	from := rapid.Int64Range(want.start, want.end).Draw(t, "from")
	limit := want.end - rapid.Int64Range(0, want.end-from).Draw(t, "hidden")
	m.checkReads(t, from, limit)
	m.checkLookups(t, from, limit)
}

func (m *machine) checkReads(t *rapid.T, from, limit int64) {
	maxBytes, want := rapid.IntRange(0, 1500).Draw(t, "maxBytes"), m.model.from(from)
	got, err := readBatches(m.log, from, maxBytes)
	if check(t, err); !slices.EqualFunc(got, want, func(a, b batch.Batch) bool { return bytes.Equal(a, b) }) {
		t.Fatalf("the %d batches read from %d are not the %d appended", len(got), from, len(want))
	}
	for _, b := range want {
		if epoch := m.log.EpochAt(b.LastOffset()); epoch != b.LeaderEpoch() {
			t.Fatalf("offset %d has the epoch %d, want %d", b.LastOffset(), epoch, b.LeaderEpoch())
		}
	}
	read, err := m.log.Read(from, limit, maxBytes, false)
	check(t, err)
	defer read.Region.Release()
	size := 0
	for _, b := range want {
		if b.LastOffset() < min(read.Next, limit) {
			size += len(b)
		}
	}
	due := len(want) > 0 && want[0].LastOffset() < limit && len(want[0]) <= maxBytes
	if read.Region.Size != size || size > maxBytes || due && size == 0 {
		t.Fatalf("read %d bytes up to %d from %d, below %d and within %d bytes", read.Region.Size, read.Next, from, limit, maxBytes)
	}
}

func (m *machine) checkLookups(t *rapid.T, from, limit int64) {
	timestamp := m.clock - rapid.Int64Range(-10, 500).Draw(t, "age")
	found, err := m.log.OffsetForTime(timestamp, limit)
	if check(t, err); found != m.model.offsetForTime(timestamp, limit) {
		t.Fatalf("time %d below %d gave %+v, want %+v", timestamp, limit, found, m.model.offsetForTime(timestamp, limit))
	}
	found, err = m.log.MaxTimestampOffset(limit)
	if check(t, err); found != m.model.maxTimestampOffset(limit) {
		t.Fatalf("the highest time below %d is %+v, want %+v", limit, found, m.model.maxTimestampOffset(limit))
	}
	aborted, err := m.log.Aborted(from, limit)
	if check(t, err); from < limit && !m.model.sameAborts(aborted, from, limit) {
		t.Fatalf("aborted from %d to %d: %+v, want %+v", from, limit, aborted, m.model.aborted(from, limit))
	}
}
