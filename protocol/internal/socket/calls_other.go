//go:build !linux || !(amd64 || arm64) || race

package socket

import "syscall"

// Receive reads what has arrived into p. The race detector sees these calls, and not raw ones.
func Receive(fd uintptr, p []byte) (int, error) {
	n, err := syscall.Read(int(fd), p)
	return max(n, 0), err
}

// Send writes as much of p as fits.
func Send(fd uintptr, p []byte, _ bool) (int, error) {
	n, err := syscall.Write(int(fd), p)
	return max(n, 0), err
}
