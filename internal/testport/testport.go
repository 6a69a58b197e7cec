// Package testport finds loopback ports for servers that tests stop and start again.
//
// # Invariants
//
//   - Ports lie below the ephemeral range, so no client takes a stopped server's.
//   - No process is given a port that another still holds, listening or not.
package testport

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

const (
	first = 30100
	count = 2600
)

// A Port is reserved until Close, or until the process ends.
type Port struct {
	// The UDP port of the same number is the lock.
	net.PacketConn
	Number int
}

// Reserve returns a TCP port that is free.
func Reserve() (Port, error) {
	for _, offset := range rand.Perm(count) {
		port := Port{Number: first + offset}
		lock, err := net.ListenPacket("udp", port.Address())
		if err != nil {
			continue
		}
		if !canBind(port.Number) {
			lock.Close()
			continue
		}
		port.PacketConn = lock
		return port, nil
	}
	return Port{}, errors.New("no loopback port is free")
}

// Address returns 127.0.0.1:port.
func (p Port) Address() string { return "127.0.0.1:" + strconv.Itoa(p.Number) }

func canBind(port int) bool {
	// A child forked meanwhile would hold the probe open.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	probe, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(probe)
	return syscall.Bind(probe, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}
