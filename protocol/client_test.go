package protocol

import (
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
)

// A socket that is closed in the usual way sends on for minutes, and then ends in EOF.
func TestAnAbandonedRequestIsNotLeftToTheKernel(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	dialled := make(chan error)
	go func() {
		_, err := Dial(ctx, Peer{Address: listener.Addr().String(), MaxResponseBytes: 1000})
		dialled <- err
	}()
	silent, err := listener.Accept()
	must(t, err)
	defer silent.Close()
	_, err = silent.Read(make([]byte, 1))
	must(t, err)
	giveUp()
	if err := <-dialled; err == nil {
		t.Fatal("the greeting succeeded with no answer")
	}
	if _, err := io.Copy(io.Discard, silent); !errors.Is(err, syscall.ECONNRESET) {
		t.Fatalf("the connection ended with %v, not with a reset", err)
	}
}
