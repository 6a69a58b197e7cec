package batch

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Test batches are written with kmsg and read with kgo, which share no code with this package.

const now = 1_700_000_000_000

func defaultRules() Rules {
	return Rules{MaxBytes: 1 << 20, MaxRecordBytes: math.MaxInt32, Now: now, BeforeMax: math.MaxInt64, AfterMax: 3_600_000}
}

// A framing is one way in which some client compresses.
type framing struct {
	name   string
	codec  Codec
	encode func([]byte) []byte
}

func streamed[W io.WriteCloser](open func(io.Writer) W) func([]byte) []byte {
	return func(src []byte) []byte {
		var out bytes.Buffer
		w := open(&out)
		_, _ = w.Write(src) // a Buffer takes everything
		_ = w.Close()
		return out.Bytes()
	}
}

func zstdStream(window int) func([]byte) []byte {
	return func(src []byte) []byte {
		var out bytes.Buffer
		w, _ := zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<17))
		_, _ = w.Write(src)
		_ = w.Flush() // so the frame states no size, as Java's do not
		_ = w.Close()
		const windowAt = 5
		out.Bytes()[windowAt] = byte(window-10) << 3
		return out.Bytes()
	}
}

var (
	plain    = framing{"none", Uncompressed, bytes.Clone}
	framings = []framing{
		plain,
		{"gzip", Gzip, streamed(func(out io.Writer) *gzip.Writer {
			w, _ := gzip.NewWriterLevel(out, gzip.BestSpeed)
			return w
		})},
		{"raw snappy", Snappy, func(src []byte) []byte { return snappy.Encode(nil, src) }},
		{"xerial snappy", Snappy, func(src []byte) []byte { return xerial.Encode(nil, src) }},
		{"lz4", Lz4, streamed(func(out io.Writer) *lz4.Writer {
			w := lz4.NewWriter(out)
			_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb))
			return w
		})},
		{"zstd", Zstd, func(src []byte) []byte {
			w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true))
			return w.EncodeAll(src, nil)
		}},
		{"zstd stream", Zstd, zstdStream(21)},
	}
)

// sample returns records with keys and headers, whose times are out of order.
func sample(count int) []kmsg.Record {
	records := make([]kmsg.Record, count)
	for i := range records {
		records[i] = kmsg.Record{
			OffsetDelta: int32(i), TimestampDelta64: int64(i%3*100 - 100),
			Key: fmt.Appendf(nil, "key %d", i), Value: bytes.Repeat([]byte{byte(i)}, i%200),
			Headers: []kmsg.Header{{Key: "a", Value: []byte{byte(i)}}, {Key: ""}},
		}
	}
	return records
}

func encodeRecords(records []kmsg.Record) (out []byte) {
	for _, r := range records {
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		out = r.AppendTo(out)
	}
	return out
}

// send returns a client's batch. Like old Sarama's, it has no greatest timestamp.
func (f framing) send(records []kmsg.Record, edits ...func(*kmsg.RecordBatch)) []byte {
	b := kmsg.RecordBatch{
		Magic: 2, Attributes: int16(f.codec), FirstTimestamp: now, MaxTimestamp: -1,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		LastOffsetDelta: int32(len(records) - 1), NumRecords: int32(len(records)), Records: f.encode(encodeRecords(records)),
	}
	for _, edit := range edits {
		edit(&b)
	}
	return withChecksum(b.AppendTo(nil))
}

func withChecksum(b []byte) []byte {
	binary.BigEndian.PutUint32(b[8:], uint32(len(b)-12))
	binary.BigEndian.PutUint32(b[17:], crc32.Checksum(b[21:], crc32.MakeTable(crc32.Castagnoli)))
	return b
}

// consume returns what a consumer makes of a batch.
func consume(t testing.TB, b []byte) []*kgo.Record {
	t.Helper()
	fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{KeepControlRecords: true},
		&kmsg.FetchResponseTopicPartition{RecordBatches: b}, kgo.DefaultDecompressor(), nil)
	if fetched.Err != nil {
		t.Fatalf("a consumer cannot read the batch: %v", fetched.Err)
	}
	return fetched.Records
}

func show(records []*kgo.Record) (lines []string) {
	for _, r := range records {
		lines = append(lines, fmt.Sprintf("%d at %d: %#v=%#v %v", r.Offset, r.Timestamp.UnixMilli(), r.Key, r.Value, r.Headers))
	}
	return lines
}
