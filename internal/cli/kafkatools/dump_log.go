package kafkatools

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

// The parts of a batch's header, and the bits of its attributes.
const (
	batchLengthEnd  = 12
	batchMagicAt    = 16
	batchChecksumAt = 21
	batchHeaderSize = 61

	codecBits        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
	deleteHorizonBit = 0x40
)

// A dumper reads the files by itself, since it must show what the broker's own reader would refuse.
type dumper struct {
	*run
	lines        *bufio.Writer
	decompressor kgo.Decompressor
	maxBytes     int64
	deep         bool
	// contents is nil unless keys and values are shown.
	contents contentDecoder
	// onTerminal escapes what records hold.
	onTerminal bool
}

func dumpLog(ctx context.Context, r *run) error {
	d := dumper{run: r, lines: bufio.NewWriter(r.out), decompressor: kgo.DefaultDecompressor(), onTerminal: isTerminal(r.out)}
	files := r.String("files", "", "segments, indexes and snapshots, as `a.log,a.index`")
	r.Int64Var(&d.maxBytes, "max-bytes", math.MaxInt32, "read only so many `bytes` of each segment")
	r.Int64("max-message-size", 0, "has no effect")
	r.Bool("deep-iteration", false, "show each record, and not only each batch")
	r.Bool("skip-record-metadata", false, "show only the keys and values of records")
	r.Bool("verify-index-only", false, "check indexes against their segment, and show no entries")
	r.Bool("index-sanity-check", false, "only check the size and the last entry of indexes")
	contents := r.contentFlags()
	if err := cmp.Or(r.parse("Show what the files of a log hold."), r.required("files")); err != nil {
		return err
	}
	var err error
	if d.contents, err = contents(); err != nil {
		return err
	}
	d.deep = d.contents != nil || r.Changed("deep-iteration")
	for path := range strings.SplitSeq(*files, ",") {
		d.writef("Dumping %s\n", filepath.Clean(path))
		if err := errors.Join(d.dump(ctx, filepath.Clean(path)), d.lines.Flush()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (d *dumper) writef(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if d.onTerminal {
		text = client.Printable(text, "\t\n")
	}
	_, _ = d.lines.WriteString(text) // Flush returns the error.
}

func (d *dumper) dump(ctx context.Context, path string) error {
	dump, known := map[string]func(context.Context, string, int64) error{
		".log": d.dumpSegment, ".index": d.dumpIndex, ".timeindex": d.dumpTimeIndex, ".txnindex": d.dumpAborts, ".snapshot": d.dumpProducers,
	}[filepath.Ext(path)]
	if !known {
		d.warnf("Ignoring unknown file %s\n", path)
		return nil
	}
	digits, _, _ := strings.Cut(filepath.Base(path), ".")
	base, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return errors.New("the name does not start with an offset")
	}
	return dump(ctx, path, base)
}

// A segment is a .log file, or its first bytes.
type segment struct {
	*os.File
	size int64
}

func openSegment(path string) (segment, error) {
	file, err := os.Open(path)
	if err != nil {
		return segment{}, err
	}
	info, err := file.Stat()
	if err != nil {
		return segment{}, errors.Join(err, file.Close())
	}
	return segment{file, info.Size()}, nil
}

// batchAt returns the batch at a position with its bytes, or io.EOF if no whole one is there.
func (s segment) batchAt(position int64) (b kmsg.RecordBatch, raw []byte, err error) {
	head := make([]byte, batchMagicAt+1)
	if _, err := s.ReadAt(head, position); err != nil {
		return b, nil, err
	}
	size := batchLengthEnd + int64(binary.BigEndian.Uint32(head[8:]))
	switch {
	case size == batchLengthEnd || position+size > s.size:
		return b, nil, io.EOF
	case size < batchHeaderSize || head[batchMagicAt] != 2:
		return b, nil, fmt.Errorf("no batch of format 2 starts at position %d: its size is %d, and its magic %d", position, size, head[batchMagicAt])
	}
	raw = make([]byte, size)
	if _, err := s.ReadAt(raw, position); err != nil {
		return b, nil, err
	}
	return b, raw, b.ReadFrom(raw)
}

func lastOffset(b kmsg.RecordBatch) int64 { return b.FirstOffset + int64(b.LastOffsetDelta) }

// sequence is that of the record at an offset within the batch.
func sequence(b kmsg.RecordBatch, delta int32) int32 {
	if b.FirstSequence < 0 {
		return -1
	}
	return (b.FirstSequence + delta) & math.MaxInt32
}

func timeName(b kmsg.RecordBatch) string {
	if b.Attributes&appendTimeBit != 0 {
		return "LogAppendTime"
	}
	return "CreateTime"
}

func optionalLong(present bool, n int64) string {
	if !present {
		return "OptionalLong.empty"
	}
	return fmt.Sprintf("OptionalLong[%d]", n)
}

func castagnoli(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func (d *dumper) dumpSegment(ctx context.Context, path string, base int64) error {
	d.writef("Log starting offset: %d\n", base)
	s, err := openSegment(path)
	if err != nil {
		return err
	}
	defer s.Close()
	s.size = min(s.size, d.maxBytes)
	var position int64
	for ctx.Err() == nil {
		b, raw, err := s.batchAt(position)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		codec := []string{"none", "gzip", "snappy", "lz4", "zstd", "unknown", "unknown", "unknown"}[b.Attributes&codecBits]
		d.writef("baseOffset: %d lastOffset: %d count: %d baseSequence: %d lastSequence: %d producerId: %d producerEpoch: %d partitionLeaderEpoch: %d",
			b.FirstOffset, lastOffset(b), b.NumRecords, b.FirstSequence, sequence(b, b.LastOffsetDelta), b.ProducerID, b.ProducerEpoch, b.PartitionLeaderEpoch)
		d.writef(" isTransactional: %t isControl: %t deleteHorizonMs: %s position: %d %s: %d size: %d magic: 2 compresscodec: %s crc: %d isvalid: %t\n",
			b.Attributes&transactionalBit != 0, b.Attributes&controlBit != 0, optionalLong(b.Attributes&deleteHorizonBit != 0, b.FirstTimestamp),
			position, timeName(b), b.MaxTimestamp, len(raw), codec, uint32(b.CRC), uint32(b.CRC) == castagnoli(raw[batchChecksumAt:]))
		if d.deep {
			if err := d.dumpRecords(b); err != nil {
				return fmt.Errorf("the batch at position %d: %w", position, err)
			}
		}
		position += int64(len(raw))
	}
	if position < s.size && !d.Changed("max-bytes") && ctx.Err() == nil {
		d.writef("Found %d invalid bytes at the end of %s\n", s.size-position, filepath.Base(path))
	}
	return ctx.Err()
}

func (d *dumper) dumpRecords(b kmsg.RecordBatch) (err error) {
	records := kbin.Reader{Src: b.Records}
	if codec := b.Attributes & codecBits; codec != 0 && b.NumRecords > 0 {
		if records.Src, err = d.decompressor.Decompress(b.Records, kgo.CompressionCodecType(codec)); err != nil {
			return err
		}
	}
	for i := range b.NumRecords {
		var record kmsg.Record
		rest := records.Src
		if records.Span(int(records.Varint())); !records.Ok() || record.ReadFrom(rest[:len(rest)-len(records.Src)]) != nil {
			return fmt.Errorf("record %d is malformed", i)
		}
		offset, prefix := b.FirstOffset+int64(record.OffsetDelta), "| "
		if !d.Changed("skip-record-metadata") {
			d.describeRecord(b, record, offset)
			prefix = " "
		}
		if d.contents != nil && b.Attributes&controlBit == 0 {
			key, value, err := d.contents(record.Key, record.Value, offset)
			if err != nil {
				return fmt.Errorf("offset %d: %w", offset, err)
			}
			if key != nil {
				d.writef("%skey: %s", prefix, key)
				prefix = " "
			}
			if value != nil {
				d.writef("%spayload: %s", prefix, value)
			}
		}
		d.writef("\n")
	}
	return nil
}

func (d *dumper) describeRecord(b kmsg.RecordBatch, record kmsg.Record, offset int64) {
	size := func(data []byte) int {
		if data == nil {
			return -1
		}
		return len(data)
	}
	timestamp := b.FirstTimestamp + record.TimestampDelta64
	if b.Attributes&appendTimeBit != 0 {
		timestamp = b.MaxTimestamp
	}
	var keys []string
	for _, header := range record.Headers {
		keys = append(keys, header.Key)
	}
	d.writef("| offset: %d %s: %d keySize: %d valueSize: %d sequence: %d headerKeys: [%s]",
		offset, timeName(b), timestamp, size(record.Key), size(record.Value), sequence(b, record.OffsetDelta), strings.Join(keys, ","))
	if b.Attributes&controlBit == 0 {
		return
	}
	key, value := kbin.Reader{Src: record.Key}, kbin.Reader{Src: record.Value}
	key.Int16() // Both start with a version.
	value.Int16()
	kind := key.Int16()
	if outcome, ends := map[int16]string{0: "ABORT", 1: "COMMIT"}[kind]; ends && key.Ok() {
		d.writef(" endTxnMarker: %s coordinatorEpoch: %d", outcome, value.Int32())
	} else {
		d.writef(" controlType: UNKNOWN(%d)", kind)
	}
}
