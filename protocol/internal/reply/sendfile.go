package reply

import (
	"errors"
	"fmt"
	"io"
	"syscall"

	"sazava/protocol/internal/socket"
	"sazava/protocol/records"
)

// errNoSendfile is a file system, or a sandbox, that does not support sendfile.
var errNoSendfile = errors.New("sendfile is not supported")

// A splice is a run of records that the kernel sends from its file, after the buffer's first at bytes.
type splice struct {
	at     int
	region records.Region
}

// A sender holds a send's progress between the times that the socket has room.
type sender struct {
	head     []byte
	file     int
	position int64
	left     int
	err      error
	// try is sendSome, bound once so that a send allocates nothing.
	try func(fd uintptr) bool
}

// send writes head and then the region. After errNoSendfile, head is sent, and position and left say what is not.
func (s *sender) send(raw syscall.RawConn, head []byte, region records.Region) error {
	s.file, _ = region.Descriptor()
	s.head, s.position, s.left, s.err = head, region.Position, region.Size, nil
	err := raw.Write(s.try)
	s.head = nil
	switch {
	case !region.Intact():
		return records.ErrTruncated
	case s.err != nil:
		return fmt.Errorf("send records: %w", s.err)
	}
	return err
}

func (s *sender) sendSome(fd uintptr) (done bool) {
	for s.left > 0 {
		err := s.step(fd)
		if errors.Is(err, syscall.EAGAIN) {
			return false
		} else if err != nil && !errors.Is(err, syscall.EINTR) {
			s.err = err
			break
		}
	}
	return true
}

func (s *sender) step(fd uintptr) error {
	if len(s.head) > 0 {
		n, err := socket.Send(fd, s.head, true)
		s.head = s.head[n:]
		return err
	}
	// The offset is explicit because many readers share the file. Only Linux advances it, so it is a copy.
	position := s.position
	n, err := syscall.Sendfile(int(fd), s.file, &position, s.left)
	if n > 0 {
		s.position += int64(n)
		s.left -= n
	} else if err == nil {
		return io.ErrUnexpectedEOF
	}
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return errNoSendfile
	}
	return err
}
