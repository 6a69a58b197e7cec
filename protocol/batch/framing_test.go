package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/pierrec/lz4/v4"

	"sazava/protocol/batch/internal/codec"
)

const skippableFrame = "\x50\x2a\x4d\x18\x01\x00\x00\x00x"

func (f framing) followedBy(tail string) framing {
	return framing{f.name, f.codec, func(src []byte) []byte { return append(f.encode(src), tail...) }}
}

func (f framing) inTwoFrames() framing {
	return framing{f.name, f.codec, func(src []byte) []byte { return append(f.encode(src[:len(src)/2]), f.encode(src[len(src)/2:])...) }}
}

// lz4Blocks frames the blocks that split makes, each with its length.
func lz4Blocks(name string, split func(src []byte) [][]byte) framing {
	return framing{name, Lz4, func(src []byte) []byte {
		out := []byte("\x04\x22\x4d\x18\x60\x40\x82")
		for _, block := range split(src) {
			out = append(binary.LittleEndian.AppendUint32(out, uint32(len(block))), block...)
		}
		return append(out, 0, 0, 0, 0)
	}}
}

// lz4Literals starts a sequence, whose match has the least length.
func lz4Literals(src []byte) []byte {
	if len(src) < 15 {
		return append([]byte{byte(len(src) << 4)}, src...)
	}
	return slices.Concat([]byte{0xf0}, bytes.Repeat([]byte{0xff}, (len(src)-15)/255), []byte{byte((len(src) - 15) % 255)}, src)
}

// lz4EndingIn has one match, in the run of equal bytes that is a sample's last value, and then that many literals.
func lz4EndingIn(literals int) framing {
	return lz4Blocks("lz4 with few last literals", func(src []byte) [][]byte {
		end := len(src) - 20
		return [][]byte{slices.Concat(lz4Literals(src[:end-literals-4]), []byte{1, 0}, lz4Literals(src[end-literals:end])), lz4Literals(src[end:])}
	})
}

func unreadableFramings() []framing {
	plainLz4 := framings[4]
	all := []framing{
		plainLz4.inTwoFrames(), plainLz4.followedBy(string(plainLz4.encode(nil))), plainLz4.followedBy(skippableFrame),
		framings[2].inTwoFrames(), lz4EndingIn(0), lz4EndingIn(4),
		lz4Blocks("lz4 with an empty block", func(src []byte) [][]byte { return [][]byte{lz4Literals(src[:9]), {0}, lz4Literals(src[9:])} }),
	}
	for _, f := range framings[1:] {
		for _, tail := range []string{"\x00", "\x28\xb5\x2f", "\x00\x00\x00\x00", "trailing bytes of some length"} {
			all = append(all, f.followedBy(tail))
		}
	}
	return all
}

func readableFramings() []framing {
	return []framing{
		framings[1].inTwoFrames(), framings[5].inTwoFrames(), framings[6].inTwoFrames(), framings[5].followedBy(skippableFrame), lz4EndingIn(5),
		{"lz4 with every checksum", Lz4, streamed(func(out io.Writer) *lz4.Writer {
			w := lz4.NewWriter(out)
			_ = w.Apply(lz4.BlockChecksumOption(true), lz4.ChecksumOption(true), lz4.SizeOption(uint64(len(encodeRecords(sample(100))))))
			return w
		})},
	}
}

func TestCheckRefusesFramesThatConsumersStopAt(t *testing.T) {
	for i, f := range unreadableFramings() {
		if _, err := Check(f.send(sample(100)), defaultRules()); !errors.Is(err, ErrInvalid) {
			t.Errorf("case %d, %s: %v", i, f.name, err)
		}
	}
}

func TestCheckStoresOneFrame(t *testing.T) {
	want := show(consume(t, plain.send(sample(100))))
	work := codec.Get()
	defer work.Release()
	for _, f := range readableFramings() {
		b, err := Check(f.send(sample(100)), defaultRules())
		if err != nil || b.Codec() != f.codec || !slices.Equal(show(consume(t, b)), want) {
			t.Fatalf("%s: wrong records, or %v", f.name, err)
		}
		_, _ = b.decompress(work, codec.PooledBytes)
		if several, err := b.checkFraming(work); several || err != nil {
			t.Errorf("%s is stored in several frames, or %v", f.name, err)
		}
	}
}

func TestAStoredBatchOfTwoFramesIsStillRead(t *testing.T) {
	if _, err := Batch(framings[4].inTwoFrames().send(sample(100))).Recompress(Compression{Codec: Gzip}); err != nil {
		t.Error(err)
	}
}
