package frame

import (
	"encoding/binary"
	"fmt"
	"io"
)

// readStream is one read of a connection that has no socket to wait on, such
// as TLS. It waits with a few bytes of its own, so that idling takes no buffer.
func (r *Reader) readStream() error {
	if r.buffer == nil {
		n, err := r.conn.Read(r.first[:])
		if n == 0 {
			return err
		}
		r.takeBuffer()
		r.end = copy(r.buffer.bytes, r.first[:n])
		return nil
	}
	n, err := r.conn.Read(r.buffer.bytes[r.end:])
	r.end += n
	if n == 0 {
		return err
	}
	return nil
}

// NextSmall is Next for a client that has proved nothing: it takes memory only
// as bytes come, and none from the budgets. The frame need not be a request.
func (r *Reader) NextSmall(limit int) ([]byte, error) {
	if err := r.deadline.Extend(r.idleTimeout); err != nil {
		return nil, err
	}
	var prefix [sizeBytes]byte
	if n, err := io.ReadFull(unread{r}, prefix[:]); n > 0 && err != nil {
		return nil, cutShort(io.EOF, n)
	} else if err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(prefix[:]))
	if size > int64(limit) {
		if err := foreignProtocol(prefix); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%w: %d bytes before a login are over sasl.server.max.receive.size (%d)", ErrBad, size, limit)
	}
	frame, err := io.ReadAll(io.LimitReader(unread{r}, size))
	if err == nil && int64(len(frame)) < size {
		err = cutShort(io.EOF, sizeBytes+len(frame))
	}
	return frame, err
}

// unread yields what a Reader has read ahead, and then reads no further than it is asked to.
type unread struct{ *Reader }

func (r unread) Read(p []byte) (int, error) {
	if r.start == r.end {
		return r.conn.Read(p)
	}
	n := copy(p, r.buffer.bytes[r.start:r.end])
	r.start += n
	r.dropEmptyBuffer()
	return n, nil
}
