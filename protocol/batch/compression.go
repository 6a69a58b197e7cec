package batch

import (
	"errors"
	"fmt"
	"slices"

	"sazava/protocol/batch/internal/codec"
)

// A Codec is a compression format, by its number in a batch's attributes.
type Codec uint8

// The codecs that Kafka's protocol knows.
const (
	Uncompressed Codec = iota
	Gzip
	Snappy
	Lz4
	Zstd
)

// Compression says how to compress. Level counts as in Kafka's
// compression.<codec>.level settings, and 0 is the codec's default.
type Compression struct {
	Codec Codec
	Level int32
}

// Recompress returns a copy of b with its records compressed as asked.
func (b Batch) Recompress(to Compression) (Batch, error) {
	work := codec.Get()
	defer work.Release()
	records, err := b.decompress(work, storedBytesMax)
	if err != nil {
		return nil, err
	}
	return b.withRecords(nil, work, records, to), nil
}

// decompress returns b's encoded records, which stay valid until work is released.
func (b Batch) decompress(work *codec.Workspace, limit int) (records []byte, err error) {
	switch body := b[HeaderSize:]; b.Codec() {
	case Uncompressed:
		return body, nil
	case Gzip:
		records, err = work.DecodeGzip(body, limit)
	case Snappy:
		records, err = work.DecodeSnappy(body, limit)
	case Lz4:
		records, err = work.DecodeLz4(body, limit)
	case Zstd:
		records, err = work.DecodeZstd(body, limit)
	default:
		return nil, invalid("there is no compression codec %d", b.Codec())
	}
	switch {
	case errors.Is(err, codec.ErrLimit):
		return nil, fmt.Errorf("%w: over %d bytes once decompressed", ErrTooLarge, limit)
	case err != nil:
		return nil, invalid("its records do not decompress: %v", err)
	}
	return records, nil
}

// checkFraming follows decompress. It refuses what Java's consumer cannot read, as
// Kafka does, and reports whether there are several frames. Kafka takes those in
// gzip and zstd, but not every client reads past the first.
func (b Batch) checkFraming(work *codec.Workspace) (several bool, err error) {
	switch body := b[HeaderSize:]; b.Codec() {
	case Gzip:
		several = work.HadSeveralMembers()
	case Lz4:
		err = codec.CheckLz4(body)
	case Zstd:
		var frames int
		frames, err = codec.CountZstdFrames(body)
		several = frames > 1
	case Uncompressed, Snappy:
	}
	if err != nil {
		return false, invalid("its records do not decompress: %v", err)
	}
	return several, nil
}

// withRecords builds, in buf's memory, a batch of b's header and the given encoded records.
func (b Batch) withRecords(buf []byte, work *codec.Workspace, records []byte, to Compression) Batch {
	out := Batch(append(slices.Grow(buf[:0], len(b)), b[:HeaderSize]...))
	out.setAttributes(b.attributes()&^codecBits | uint16(to.Codec))
	switch to.Codec {
	case Uncompressed:
		out = append(out, records...)
	case Gzip:
		out = work.AppendGzip(out, records, int(to.Level))
	case Snappy:
		out = work.AppendSnappy(out, records)
	case Lz4:
		out = work.AppendLz4(out, records, int(to.Level))
	case Zstd:
		out = work.AppendZstd(out, records, int(to.Level))
	default:
		panic(fmt.Sprintf("compression with codec %d", to.Codec))
	}
	return out.seal()
}
