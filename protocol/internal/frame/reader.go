package frame

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/internal/deadline"
	"sazava/protocol/internal/socket"
)

const (
	sizeBytes = 4
	// headerBytesMin is the API key, its version, the correlation id and the length of the client id.
	headerBytesMin = 10
	// stallTimeout bounds how long a silent client keeps the memory of a frame that it has begun.
	stallTimeout = 10 * time.Second
)

// ErrBad marks every fault of the client's, as against one of the network.
var ErrBad = errors.New("bad request")

// A Reader returns one connection's frames. It belongs to one goroutine.
type Reader struct {
	conn        net.Conn
	socket      syscall.RawConn
	encrypted   bool
	buffers     *Buffers
	deadline    deadline.Rolling
	idleTimeout time.Duration
	fromPeer    bool

	// The unread bytes are buffer.bytes[start:end].
	buffer     *buffer
	start, end int
	loan       loan
	allowance  *allowance
	// bulky is set while frames are too large for any read buffer, so that reading ahead would only be copying.
	bulky bool

	// tryRead is readOnce, bound once so that a read allocates nothing.
	tryRead func(fd uintptr) bool
	readErr error
	// first takes the read that waits, on an encrypted connection.
	first [sizeBytes]byte
}

// NewReader returns a Reader that gives up on a client after idleTimeout of silence.
// If encrypted, what conn's socket carries is not what conn yields.
func NewReader(conn net.Conn, socket syscall.RawConn, encrypted bool, buffers *Buffers, idleTimeout time.Duration) *Reader {
	r := &Reader{conn: conn, socket: socket, encrypted: encrypted, buffers: buffers, allowance: buffers.anyAllowance(), idleTimeout: idleTimeout}
	r.deadline.Set = conn.SetReadDeadline
	r.tryRead = r.readOnce
	return r
}

// TrustAsPeer moves the connection to the brokers' budget and lets it idle for
// ever: brokers watch idle connections to learn of one another's death.
func (r *Reader) TrustAsPeer() { r.fromPeer, r.idleTimeout = true, 0 }

// FromPeer reports whether TrustAsPeer was called.
func (r *Reader) FromPeer() bool { return r.fromPeer }

// Ready reports whether Next can return without waiting.
func (r *Reader) Ready() bool {
	unread := r.end - r.start
	return unread >= sizeBytes && unread-sizeBytes >= int(binary.BigEndian.Uint32(r.buffer.bytes[r.start:]))
}

// Peek waits for the next request's header, and returns its API.
func (r *Reader) Peek() (kmsg.Key, error) {
	key, _, err := r.header()
	return key, err
}

func (r *Reader) header() (key kmsg.Key, size int, err error) {
	if err := r.fill(sizeBytes); err != nil {
		return 0, 0, err
	}
	prefix := [sizeBytes]byte(r.buffer.bytes[r.start:])
	size = int(int32(binary.BigEndian.Uint32(prefix[:])))
	if size < headerBytesMin || size > r.buffers.produceBytesMax {
		return 0, 0, sizeError(prefix, size, r.buffers.produceBytesMax)
	}
	if err := r.fill(sizeBytes + headerBytesMin); err != nil {
		return 0, 0, err
	}
	key = kmsg.Key(binary.BigEndian.Uint16(r.buffer.bytes[r.start+sizeBytes:]))
	if limit := r.buffers.sizeMax(key); size > limit {
		return 0, 0, fmt.Errorf("%w: %s request of %d bytes is over the limit of %d", ErrBad, key.Name(), size, limit)
	}
	return key, size, nil
}

// Next returns a request without its size. The bytes are valid until Release.
func (r *Reader) Next(ctx context.Context) ([]byte, error) {
	key, size, err := r.header()
	if err != nil {
		return nil, err
	}
	r.bulky = sizeBytes+size > readBufferBytes
	if sizeBytes+size > len(r.buffer.bytes) {
		return r.readLarge(ctx, key, size)
	}
	if err := r.fill(sizeBytes + size); err != nil {
		return nil, err
	}
	r.start += sizeBytes + size
	return r.buffer.bytes[r.start-size : r.start : r.start], nil
}

func foreignProtocol(prefix [sizeBytes]byte) error {
	switch {
	case prefix[0] == 0x16 && prefix[1] == 0x03:
		return fmt.Errorf("%w: the client speaks TLS, and this listener does not", ErrBad)
	case string(prefix[:]) == "GET " || string(prefix[:]) == "POST" || string(prefix[:]) == "HEAD":
		return fmt.Errorf("%w: the client speaks HTTP, and this listener speaks Kafka's protocol", ErrBad)
	}
	return nil
}

func sizeError(prefix [sizeBytes]byte, size, limit int) error {
	if err := foreignProtocol(prefix); err != nil {
		return err
	} else if size > limit {
		return fmt.Errorf("%w: request of %d bytes is over socket.request.max.bytes (%d)", ErrBad, size, limit)
	}
	return fmt.Errorf("%w: request size %d is too small for a header", ErrBad, size)
}

// Release gives back the memory of the last frame.
func (r *Reader) Release() {
	if r.loan.bytes != nil {
		r.buffers.repay(r.loan)
		r.loan = loan{}
	}
	r.dropEmptyBuffer()
}

// Close gives back all memory.
func (r *Reader) Close() {
	r.start = r.end
	r.Release()
}

func (r *Reader) takeBuffer() {
	if !r.bulky && r.allowance.take() {
		r.buffer = r.buffers.readBuffers.get(readBufferBytes)
	} else {
		r.buffer = r.buffers.readBuffers.get(smallReadBufferBytes)
	}
}

func (r *Reader) dropEmptyBuffer() {
	if r.buffer != nil && r.start == r.end {
		if len(r.buffer.bytes) == readBufferBytes {
			r.allowance.give()
		}
		r.buffers.readBuffers.put(r.buffer)
		r.buffer, r.start, r.end = nil, 0, 0
	}
}

// fill waits until at least want bytes are unread.
func (r *Reader) fill(want int) error {
	for began := (time.Time{}); r.end-r.start < want; {
		if r.start > 0 {
			r.end = copy(r.buffer.bytes, r.buffer.bytes[r.start:r.end])
			r.start = 0
		}
		timeout := r.idleTimeout
		if r.end > 0 && !r.fromPeer {
			timeout = stallTimeout
			if began.IsZero() {
				began = time.Now()
			} else if err := r.checkPace(requiredPace(false), r.end, want, time.Since(began), 0); err != nil {
				return err
			}
		}
		if err := r.deadline.Extend(timeout); err != nil {
			return err
		}
		if r.encrypted {
			r.readErr = r.readStream()
		} else if err := r.socket.Read(r.tryRead); err != nil {
			r.readErr = err
		}
		if r.readErr != nil {
			return cutShort(r.readErr, r.end)
		}
	}
	return nil
}

// readOnce holds a buffer only for a read that finds bytes, which net.Conn's Read cannot do.
func (r *Reader) readOnce(fd uintptr) (done bool) {
	if r.buffer == nil {
		r.takeBuffer()
	}
	n, err := socket.Receive(fd, r.buffer.bytes[r.end:])
	switch {
	case errors.Is(err, syscall.EAGAIN):
		r.dropEmptyBuffer()
		return false
	case errors.Is(err, syscall.EINTR): // fill tries again
	case err != nil:
		r.readErr = err
	case n == 0:
		r.readErr = io.EOF
	default:
		r.end += n
	}
	return true
}

func cutShort(err error, have int) error {
	if errors.Is(err, io.EOF) && have > 0 {
		return fmt.Errorf("%w: the connection ended %d bytes into a request", ErrBad, have)
	} else if errors.Is(err, os.ErrDeadlineExceeded) && have > 0 {
		return fmt.Errorf("%w: nothing came for %s, %d bytes into a request", ErrBad, stallTimeout, have)
	}
	return err
}
