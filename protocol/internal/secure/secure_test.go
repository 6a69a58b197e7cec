package secure

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"testing"

	"golang.org/x/sync/errgroup"

	"sazava/internal/security/certtest"
)

type countingConn struct {
	net.Conn
	writes int
}

func (c *countingConn) Write(p []byte) (int, error) {
	c.writes++
	return c.Conn.Write(p)
}

// pair returns both ends of a connection, and the server's socket.
func pair(t *testing.T, buffers *Buffers) (server *Conn, client *tls.Conn, counted *countingConn) {
	authority := certtest.NewAuthority()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	accepted, err := listener.AcceptTCP()
	check(t, err)
	raw, err := accepted.SyscallConn()
	check(t, err)
	serving, trusting := authority.Issue("server").ClientTLS(), authority.ClientTLS()
	serving.DynamicRecordSizingDisabled, trusting.ServerName = true, "localhost"
	counted = &countingConn{Conn: accepted}
	return New(tls.Server, counted, raw, serving, buffers), tls.Client(dialled, trusting), counted
}

func TestBytesCrossWithAndWithoutBuffers(t *testing.T) {
	sent := make([]byte, 64*recordBytes)
	_, _ = rand.Read(sent)
	for lent, wantWrites := range map[int32]int{0: 4, lentMax: 64} {
		var buffers Buffers
		buffers.lent.Store(lent)
		server, client, counted := pair(t, &buffers)
		var echo errgroup.Group
		echo.Go(func() error {
			defer server.Close()
			received := make([]byte, len(sent))
			_, readErr := io.ReadFull(server, received)
			before := counted.writes
			_, err := server.Write(received)
			if got := counted.writes - before; got != wantWrites {
				t.Errorf("with %d buffers lent: %d writes, want %d", lent, got, wantWrites)
			}
			return errors.Join(readErr, err)
		})
		_, err := client.Write(sent)
		check(t, err)
		echoed, err := io.ReadAll(client)
		check(t, errors.Join(err, echo.Wait()))
		if _ = client.Close(); !bytes.Equal(echoed, sent) || buffers.lent.Load() != lent {
			t.Errorf("with %d buffers lent: %d bytes came back, and %d are lent", lent, len(echoed), buffers.lent.Load())
		}
	}
}

func TestCloseGivesBackWhatWasNotRead(t *testing.T) {
	var buffers Buffers
	server, client, _ := pair(t, &buffers)
	defer client.Close()
	var handshake errgroup.Group
	handshake.Go(server.Handshake)
	_, err := client.Write(make([]byte, 2*recordBytes+1))
	check(t, errors.Join(err, handshake.Wait()))
	_, err = server.Read(make([]byte, 1))
	check(t, errors.Join(err, server.Close()))
	if lent := buffers.lent.Load(); lent != 0 {
		t.Fatalf("%d buffers are still lent", lent)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
