package protocol

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"sazava/protocol/spec"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds waits that only a bug makes long.
const patience = time.Minute

type handlerFunc func(context.Context, kmsg.Request) (Reply, error)

func (f handlerFunc) Handle(ctx context.Context, req kmsg.Request) (Reply, error) { return f(ctx, req) }
func (handlerFunc) Close()                                                        {}

func answerEmpty(_ context.Context, req kmsg.Request) (Reply, error) {
	return Reply{Message: req.ResponseKind()}, nil
}

type testServer struct {
	address string
	mu      sync.Mutex
	log     bytes.Buffer
}

func (s *testServer) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func (s *testServer) warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.FieldsFunc(s.log.String(), func(r rune) bool { return r == '\n' })
}

func startServer(t *testing.T, handle handlerFunc, edits ...func(*Options)) *testServer {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	s := &testServer{address: listener.Addr().String()}
	opts := Options{
		APIs: map[int16]spec.API{
			0: {Min: 3, Max: 13, Records: true}, 1: {Min: 4, Max: 18, Records: true, Parks: true}, 3: {Max: 13, Bootstraps: true}, 18: {Max: 5},
		},
		MaxRequestBytes: 20 << 20, Limits: Limits{Connections: 100, PerAddress: 100},
		IdleTimeout: patience, PeerListener: "TEST", Logger: zerolog.New(s).Level(zerolog.WarnLevel),
	}
	for _, edit := range edits {
		edit(&opts)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		NewServer(opts, func(*Call) Handler { return handle }).Serve(t.Context(), "TEST", listener)
	})
	t.Cleanup(serving.Wait)
	return s
}

type testClient struct {
	*net.TCPConn
	t *testing.T
}

func (s *testServer) connect(t *testing.T) testClient {
	t.Helper()
	conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(s.address)))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	return testClient{conn, t}
}

func encode(correlationID int32, req kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("test")).AppendRequest(nil, req, correlationID)
}

func (c testClient) send(frames ...[]byte) {
	c.t.Helper()
	_, err := c.Write(bytes.Join(frames, nil))
	must(c.t, err)
}

// receive returns what follows the correlation id in the next reply.
func (c testClient) receive(correlationID int32) []byte {
	c.t.Helper()
	var size uint32
	must(c.t, binary.Read(c, binary.BigEndian, &size))
	frame := make([]byte, size)
	_, err := io.ReadFull(c, frame)
	must(c.t, err)
	if got := int32(binary.BigEndian.Uint32(frame)); got != correlationID {
		c.t.Fatalf("got the reply to %d, want that to %d", got, correlationID)
	}
	return frame[4:]
}

func (c testClient) awaitClose() {
	c.t.Helper()
	if rest, err := io.ReadAll(c); len(rest) > 0 || err != nil && !errors.Is(err, syscall.ECONNRESET) {
		c.t.Fatalf("got %d bytes and %v, want a closed connection", len(rest), err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("the condition never held")
		}
	}
}
