package frame

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// sending returns a connection that yields stream, written in pieces, and then ends.
func sending(t *testing.T, stream []byte, pieceBytes int) (net.Conn, syscall.RawConn) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	near, far := os.NewFile(uintptr(ends[0]), "near"), os.NewFile(uintptr(ends[1]), "far")
	conn, err := net.FileConn(near)
	if err = errors.Join(err, near.Close()); err != nil {
		t.Fatal(err)
	}
	var writer sync.WaitGroup
	writer.Go(func() {
		defer far.Close()
		for piece := range slices.Chunk(stream, pieceBytes) {
			if _, err := far.Write(piece); err != nil {
				return
			}
		}
	})
	t.Cleanup(func() { conn.Close(); writer.Wait() })
	socket, _ := conn.(syscall.Conn)
	raw, err := socket.SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	return conn, raw
}

// FuzzReader checks that a stream is cut at its sizes and nowhere else, and that all memory comes back.
func FuzzReader(f *testing.F) {
	const sizeMax, smallMax = 3 << 20, 1 << 10
	request := kbin.AppendBytes(nil, encode(kmsg.NewPtrMetadataRequest()))
	for _, encrypted := range []bool{false, true} {
		f.Add(bytes.Repeat(request, 300), uint32(0), uint8(7), uint8(2), encrypted)
		f.Add([]byte("GET / HTTP/1.1\r\n"), uint32(0), uint8(0), uint8(0), encrypted)
		for _, size := range []uint32{smallReadBufferBytes, readBufferBytes - sizeBytes, readBufferBytes, ordinaryProduceBytesMax + 1} {
			f.Add(binary.BigEndian.AppendUint32(slices.Clip(request), size), size, uint8(200), uint8(0), encrypted)
		}
	}
	buffers := NewBuffers(Limits{ProduceBytesMax: sizeMax})
	f.Fuzz(func(t *testing.T, stream []byte, zeros uint32, piece, beforeLogin uint8, encrypted bool) {
		stream = append(slices.Clip(stream), make([]byte, zeros%sizeMax)...)
		conn, raw := sending(t, stream, 1+int(piece)+len(stream)/64)
		r := NewReader(conn, raw, encrypted, buffers, time.Minute)
		for count := 0; ; count++ {
			rest := kbin.Reader{Src: stream}
			want := rest.Span(int(rest.Int32()))
			var got []byte
			var err error
			valid := rest.Ok() && len(want) <= smallMax
			if count < int(beforeLogin%4) {
				got, err = r.NextSmall(smallMax)
			} else {
				valid = len(want) >= headerBytesMin && len(want) <= buffers.sizeMax(kmsg.Key(binary.BigEndian.Uint16(want)))
				got, err = r.Next(t.Context())
			}
			if len(stream) == 0 && errors.Is(err, io.EOF) || !valid && errors.Is(err, ErrBad) {
				break
			} else if !valid || err != nil || !bytes.Equal(got, want) {
				t.Fatalf("frame %d has %d bytes and the error %v; sent were %d (valid: %v)", count, len(got), err, len(want), valid)
			}
			stream = rest.Src
			r.Release()
		}
		r.Close()
		if held := r.allowance.held.Load(); held != 0 || r.loan.bytes != nil {
			t.Fatalf("%d read buffers and %d bytes were not given back", held, len(r.loan.bytes))
		}
	})
}
