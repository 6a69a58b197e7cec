// Package secure is TLS with few system calls. Left to itself, crypto/tls makes
// one for every 16 KiB in each direction.
//
// # Invariants
//
//   - When Write returns, all of its bytes have been handed to the kernel.
//   - A Conn holds a pooled buffer only while that has bytes in it.
//   - Stalled clients cannot pin more than lentMax buffers. Without one, a Conn
//     only makes more system calls.
package secure

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"sazava/protocol/internal/socket"
)

const (
	// recordBytes is the most that one record of TLS holds.
	recordBytes = 16 << 10
	// bufferBytes holds 16 records with their overhead.
	bufferBytes = 260 << 10
	lentMax     = 64
)

type buffer [bufferBytes]byte

// Buffers is the memory that Conns share. The zero Buffers is ready.
type Buffers struct {
	pool sync.Pool
	lent atomic.Int32
}

// get returns nil if all are lent.
func (b *Buffers) get() *buffer {
	if b.lent.Add(1) > lentMax {
		b.lent.Add(-1)
		return nil
	}
	if pooled, ok := b.pool.Get().(*buffer); ok {
		return pooled
	}
	return new(buffer)
}

func (b *Buffers) put(lent *buffer) {
	if lent != nil {
		b.pool.Put(lent)
		b.lent.Add(-1)
	}
}

// A Conn may be read by one goroutine while another writes it.
type Conn struct {
	*tls.Conn
	wire *wire
}

// New returns the side, tls.Server or tls.Client, of a connection whose handshake is yet to come.
func New(side func(net.Conn, *tls.Config) *tls.Conn, plain net.Conn, raw syscall.RawConn, config *tls.Config, buffers *Buffers) *Conn {
	w := &wire{Conn: plain, raw: raw, buffers: buffers}
	w.tryRead = w.readOnce
	return &Conn{side(w, config), w}
}

func (c *Conn) Write(p []byte) (int, error) {
	if err := c.Handshake(); err != nil { // it waits for answers, so it cannot be corked
		return 0, err
	}
	if len(p) <= recordBytes || !c.wire.cork() {
		return c.Conn.Write(p)
	}
	n, err := c.Conn.Write(p)
	if flushErr := c.wire.uncork(); err == nil {
		err = flushErr
	}
	return n, err
}

// Close belongs to the goroutine that reads.
func (c *Conn) Close() error {
	c.wire.dropUnread()
	return c.Conn.Close()
}

// A wire is the socket as crypto/tls sees it.
type wire struct {
	net.Conn
	raw     syscall.RawConn
	buffers *Buffers

	// The unread bytes are in[start:end].
	in         *buffer
	start, end int
	// tryRead is readOnce, bound once so that a read allocates nothing.
	tryRead func(fd uintptr) bool
	readErr error

	// writing is needed because a read may write an alert or a change of keys.
	writing sync.Mutex
	// out is nil unless corked.
	out    *buffer
	unsent int
}

func (w *wire) Read(p []byte) (int, error) {
	if w.in == nil {
		if err := w.raw.Read(w.tryRead); err != nil {
			return 0, err
		} else if w.readErr != nil {
			return 0, w.readErr
		} else if w.in == nil {
			return w.Conn.Read(p)
		}
	}
	n := copy(p, w.in[w.start:w.end])
	w.start += n
	if w.start == w.end {
		w.dropUnread()
	}
	return n, nil
}

func (w *wire) dropUnread() {
	w.buffers.put(w.in)
	w.in = nil
}

func (w *wire) readOnce(fd uintptr) (done bool) {
	in := w.buffers.get()
	if in == nil {
		return true
	}
	n, err := socket.Receive(fd, in[:])
	if n > 0 {
		w.in, w.start, w.end = in, 0, n
		return true
	}
	w.buffers.put(in)
	switch {
	case errors.Is(err, syscall.EAGAIN):
		return false
	case err == nil:
		w.readErr = io.EOF
	case !errors.Is(err, syscall.EINTR):
		w.readErr = err
	}
	return true
}

// Write takes one record while corked.
func (w *wire) Write(p []byte) (int, error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.out != nil && w.unsent+len(p) > bufferBytes {
		if err := w.flush(); err != nil {
			return 0, err
		}
	}
	if w.out == nil || len(p) > bufferBytes {
		return w.Conn.Write(p)
	}
	w.unsent += copy(w.out[w.unsent:], p)
	return len(p), nil
}

func (w *wire) cork() (corked bool) {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.out = w.buffers.get()
	return w.out != nil
}

func (w *wire) uncork() error {
	w.writing.Lock()
	defer w.writing.Unlock()
	err := w.flush()
	w.buffers.put(w.out)
	w.out = nil
	return err
}

func (w *wire) flush() error {
	_, err := w.Conn.Write(w.out[:w.unsent])
	w.unsent = 0
	return err
}
