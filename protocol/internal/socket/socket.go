// Package socket makes the system calls of the data path on sockets.
//
// # Invariants
//
//   - Every socket given here is non-blocking, so no call sleeps. That lets
//     Linux's skip Go's scheduler, which would hand the thread's work to another
//     whenever a call takes 20 µs, as any that wakes a local client does.
package socket

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// A Conn is a TCP connection whose Read and Write use this package's calls.
// Each of the two belongs to one goroutine at a time.
type Conn struct {
	net.Conn
	raw     syscall.RawConn
	in, out transfer
}

// A transfer holds one direction's progress between the times that the socket is ready.
type transfer struct {
	bytes []byte
	done  int
	err   error
	// try is bound once, so that a transfer allocates nothing.
	try func(fd uintptr) bool
}

// New returns conn with faster calls. raw is its socket.
func New(conn net.Conn, raw syscall.RawConn) *Conn {
	c := &Conn{Conn: conn, raw: raw}
	c.in.try, c.out.try = c.in.receive, c.out.send
	return c
}

func (c *Conn) Read(p []byte) (int, error) {
	c.in.begin(p)
	return c.in.end("read", c.raw.Read(c.in.try))
}

func (c *Conn) Write(p []byte) (int, error) {
	c.out.begin(p)
	return c.out.end("write", c.raw.Write(c.out.try))
}

func (t *transfer) begin(p []byte) { t.bytes, t.done, t.err = p, 0, nil }

func (t *transfer) end(op string, waitErr error) (int, error) {
	t.bytes = nil
	switch {
	case waitErr != nil:
		return t.done, waitErr
	case t.err == nil || errors.Is(t.err, io.EOF):
		return t.done, t.err
	}
	return t.done, &net.OpError{Op: op, Net: "tcp", Err: os.NewSyscallError(op, t.err)}
}

func (t *transfer) receive(fd uintptr) (done bool) {
	for t.done == 0 && len(t.bytes) > 0 && t.err == nil {
		n, err := Receive(fd, t.bytes)
		if t.note(n, err) {
			return false
		} else if n == 0 && err == nil {
			t.err = io.EOF
		}
	}
	return true
}

func (t *transfer) send(fd uintptr) (done bool) {
	for t.done < len(t.bytes) && t.err == nil {
		if t.note(Send(fd, t.bytes[t.done:], false)) {
			return false
		}
	}
	return true
}

func (t *transfer) note(n int, err error) (mustWait bool) {
	switch {
	case err == nil:
		t.done += n
	case errors.Is(err, syscall.EAGAIN):
		return true
	case !errors.Is(err, syscall.EINTR):
		t.err = err
	}
	return false
}
