// Package secure is TLS with few system calls. Left to itself, crypto/tls makes
// one for every 16 KiB in each direction.
//
// # Invariants
//
//   - When Write returns, all of its bytes have been handed to the kernel.
//   - A Conn holds a pooled buffer only while that has bytes in it.
package secure

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"

	"sazava/protocol/internal/socket"
)

// bufferBytes holds 256 KiB of data with the overhead of its records.
const bufferBytes = 260 << 10

// recordBytes is the most that one record of TLS holds.
const recordBytes = 16 << 10

type buffer [bufferBytes]byte

// Buffers is the memory that Conns share. The zero Buffers is ready.
type Buffers struct{ pool sync.Pool }

func (b *Buffers) get() *buffer {
	if pooled, ok := b.pool.Get().(*buffer); ok {
		return pooled
	}
	return new(buffer)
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
	if len(p) <= recordBytes {
		return c.Conn.Write(p)
	}
	c.wire.cork()
	n, err := c.Conn.Write(p)
	if flushErr := c.wire.uncork(); err == nil {
		err = flushErr
	}
	return n, err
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
	for w.in == nil {
		if err := w.raw.Read(w.tryRead); err != nil {
			return 0, err
		} else if w.readErr != nil {
			return 0, w.readErr
		}
	}
	n := copy(p, w.in[w.start:w.end])
	if w.start += n; w.start == w.end {
		w.buffers.pool.Put(w.in)
		w.in = nil
	}
	return n, nil
}

func (w *wire) readOnce(fd uintptr) (done bool) {
	in := w.buffers.get()
	n, err := socket.Receive(fd, in[:])
	if n > 0 {
		w.in, w.start, w.end = in, 0, n
		return true
	}
	w.buffers.pool.Put(in)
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

func (w *wire) cork() {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.out = w.buffers.get()
}

func (w *wire) uncork() error {
	w.writing.Lock()
	defer w.writing.Unlock()
	err := w.flush()
	w.buffers.pool.Put(w.out)
	w.out = nil
	return err
}

func (w *wire) flush() error {
	_, err := w.Conn.Write(w.out[:w.unsent])
	w.unsent = 0
	return err
}
