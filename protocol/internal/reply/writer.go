// Package reply writes responses to a connection.
//
// # Invariants
//
//   - Replies leave in the order given, and those given between two flushes
//     leave in one write unless they are large.
//   - Records from a log that was cut meanwhile never form a whole reply: the
//     Writer fails, and the connection must close.
//   - A flushed Writer holds no buffer.
package reply

import (
	"encoding/binary"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/internal/backlog"
	"sazava/protocol/internal/deadline"
)

const (
	// gatherBytesMax bounds what waits for one write.
	gatherBytesMax = 256 << 10
	// pooledBytesMax keeps the buffer of a rare huge reply from living on.
	pooledBytesMax = 4 * gatherBytesMax
)

// A Writer belongs to one goroutine at a time.
type Writer struct {
	conn     net.Conn
	raw      syscall.RawConn
	pool     *sync.Pool
	account  *backlog.Account
	deadline deadline.Rolling
	timeout  time.Duration

	buffer  *[]byte
	splices []splice
	sender  sender
	// besides is other memory that the next flush keeps alive.
	besides int
}

// NewWriter returns a Writer that gives up on a client that takes nothing for timeout. Writers share pool.
// raw is conn's socket, or nil if what that carries is encrypted.
func NewWriter(conn net.Conn, raw syscall.RawConn, pool *sync.Pool, account *backlog.Account, timeout time.Duration) *Writer {
	w := &Writer{conn: conn, raw: raw, pool: pool, account: account, timeout: timeout}
	w.deadline.Set = conn.SetWriteDeadline
	w.sender.try = w.sender.sendSome
	return w
}

// Message adds a response, whose version must be set.
func (w *Writer) Message(correlationID int32, resp kmsg.Response) error {
	w.Add(correlationID, resp)
	return w.FlushIfFull()
}

// Add is Message without the wait for the client. FlushIfFull must follow.
func (w *Writer) Add(correlationID int32, resp kmsg.Response) {
	// A client cannot know which ApiVersions it will get, so that header never changes.
	tagged := resp.IsFlexible() && resp.Key() != kmsg.ApiVersions.Int16()
	start := w.begin(correlationID, tagged)
	*w.buffer = resp.AppendTo(*w.buffer)
	w.end(start, 0)
}

// FlushIfFull sends what was added, if that is much.
func (w *Writer) FlushIfFull() error {
	if w.buffer != nil && len(*w.buffer) >= gatherBytesMax {
		return w.Flush()
	}
	return nil
}

// Bare sends a frame that has no header, as the first version of SASL does.
func (w *Writer) Bare(message []byte) error {
	if err := w.Flush(); err != nil {
		return err
	}
	return w.write(kbin.AppendBytes(nil, message))
}

// begin adds a header and returns where its frame starts.
func (w *Writer) begin(correlationID int32, tagged bool) int {
	if w.buffer == nil {
		w.buffer = w.take()
	}
	start := len(*w.buffer)
	*w.buffer = kbin.AppendInt32(kbin.AppendInt32(*w.buffer, 0), correlationID)
	if tagged {
		*w.buffer = append(*w.buffer, 0)
	}
	return start
}

// end fills in the size of the frame, of which splicedBytes are not in the buffer.
func (w *Writer) end(start, splicedBytes int) {
	binary.BigEndian.PutUint32((*w.buffer)[start:], uint32(len(*w.buffer)-start-4+splicedBytes))
}

// Flush sends all that was added.
func (w *Writer) Flush() error {
	if w.buffer == nil {
		return nil
	}
	defer w.reset()
	if w.raw == nil && len(w.splices) > 0 {
		return w.copySpliced(0, w.splices)
	}
	w.account.Hold(cap(*w.buffer) + w.besides)
	defer w.account.Release()
	sent := 0
	for i, s := range w.splices {
		if err := w.deadline.Extend(w.timeout); err != nil {
			return err
		}
		if err := w.sender.send(w.raw, (*w.buffer)[sent:s.at], s.region); errors.Is(err, errNoSendfile) {
			return w.copyRest(w.splices[i:])
		} else if err != nil {
			return err
		}
		sent = s.at
	}
	if sent == len(*w.buffer) {
		return nil
	}
	return w.write((*w.buffer)[sent:])
}

func (w *Writer) write(bytes []byte) error {
	if err := w.deadline.Extend(w.timeout); err != nil {
		return err
	}
	_, err := w.conn.Write(bytes)
	return err
}

func (w *Writer) take() *[]byte {
	if buffer, ok := w.pool.Get().(*[]byte); ok {
		return buffer
	}
	return new([]byte)
}

func (w *Writer) give(buffer *[]byte) {
	if cap(*buffer) <= pooledBytesMax {
		*buffer = (*buffer)[:0]
		w.pool.Put(buffer)
	}
}

func (w *Writer) reset() {
	w.give(w.buffer)
	clear(w.splices)
	w.buffer, w.splices, w.besides = nil, w.splices[:0], 0
}
