package frame

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A pace is the least that is asked of a client within a frame.
type pace struct {
	grace          time.Duration
	bytesPerSecond int
}

// requiredPace is strict while others wait for the memory that the frame holds.
func requiredPace(othersWait bool) pace {
	if othersWait {
		return pace{glance, 128 << 10}
	}
	return pace{stallTimeout, 1 << 10}
}

// glance is how often a silent client's frame is judged.
const glance = time.Second

// kept lets a client spend the time that its bytes have earned in silence, as TCP does after a lost packet.
func (p pace) kept(received int, sinceStart, sinceLastByte time.Duration) bool {
	earned := time.Duration(received) * time.Second / time.Duration(p.bytesPerSecond)
	return sinceLastByte < stallTimeout && sinceStart < p.grace+earned
}

// readLarge reads a frame that the read buffer cannot hold.
func (r *Reader) readLarge(ctx context.Context, key kmsg.Key, size int) ([]byte, error) {
	var err error
	if r.loan, err = r.buffers.borrow(ctx, key, size, r.fromPeer); err != nil {
		return nil, err
	}
	frame := r.loan.bytes[:size:size]
	have := copy(frame, r.buffer.bytes[r.start+sizeBytes:r.end])
	r.start = r.end
	r.dropEmptyBuffer()
	began := time.Now()
	for lastByte := began; ; {
		if err := r.deadline.Extend(glance); err != nil {
			return nil, err
		}
		n, err := r.conn.Read(frame[have:])
		if have += n; have == size {
			return frame, nil
		} else if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, cutShort(err, have)
		}
		now := time.Now()
		if n > 0 {
			lastByte = now
		}
		required := requiredPace(r.loan.budget.contended() && !r.fromPeer)
		if err := r.checkPace(required, have, size, now.Sub(began), now.Sub(lastByte)); err != nil {
			return nil, err
		}
	}
}

func (r *Reader) checkPace(required pace, have, size int, sinceStart, sinceLastByte time.Duration) error {
	if required.kept(have, sinceStart, sinceLastByte) || r.hasUnread() {
		return nil
	}
	return fmt.Errorf("%w: too slow, with %d of its %d bytes after %s", ErrBad, have, size, sinceStart.Round(time.Millisecond))
}

// hasUnread keeps a client from being blamed while it is the broker that is behind.
func (r *Reader) hasUnread() (unread bool) {
	_ = r.socket.Control(func(fd uintptr) { // fails only once closed
		n, _, _ := syscall.Recvfrom(int(fd), r.first[:], syscall.MSG_PEEK)
		unread = n == len(r.first)
	})
	return unread
}
