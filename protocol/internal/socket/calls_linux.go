//go:build (amd64 || arm64) && !race

package socket

import (
	"syscall"
	"unsafe"
)

// Receive reads what has arrived into p.
func Receive(fd uintptr, p []byte) (int, error) { return call(syscall.SYS_RECVFROM, fd, p, 0) }

// Send writes as much of p as fits. With more, it waits for what follows, to share a packet.
func Send(fd uintptr, p []byte, more bool) (int, error) {
	if more {
		return call(syscall.SYS_SENDTO, fd, p, syscall.MSG_NOSIGNAL|syscall.MSG_MORE)
	}
	return call(syscall.SYS_SENDTO, fd, p, syscall.MSG_NOSIGNAL)
}

func call(number, fd uintptr, p []byte, flags uintptr) (int, error) {
	n, _, errno := syscall.RawSyscall6(number, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
