package protocol

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"sazava/protocol/internal/frame"
	"sazava/protocol/internal/secure"
	"sazava/protocol/internal/socket"
	"sazava/protocol/peer"
)

const (
	dialTimeout = 2 * time.Second
	// clientReadBytes takes a small reply in one read; a larger one bypasses the buffer.
	clientReadBytes = 16 << 10
	// clientKeptBytesMax keeps the buffer of a rare huge reply from living on.
	clientKeptBytesMax = 16 << 20
)

type client struct {
	socket net.Conn
	// out is the socket, or TLS over it.
	out              io.Writer
	in               *bufio.Reader
	formatter        *kmsg.RequestFormatter
	responseBytesMax int
	correlationID    int32
	buffer           []byte
	fetchReply       frame.FetchReply

	// watched is the context of the last call. Its end closes the socket only while busy is set.
	watched context.Context
	unwatch func() bool
	busy    *atomic.Bool

	login sasl.Mechanism
	// renewAt is when to log in again, or zero.
	renewAt time.Time
}

// Dial connects to another broker, and makes sure that it is the one meant:
// containers swap addresses when they are recreated.
func Dial(ctx context.Context, to Peer) (peer.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", to.Address)
	if err != nil {
		return nil, err
	}
	stream, err := encrypt(socket, to.TLS)
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	c := &client{
		out:              stream,
		login:            to.Login,
		socket:           socket,
		in:               bufio.NewReaderSize(stream, clientReadBytes),
		formatter:        kmsg.NewRequestFormatter(kmsg.FormatterClientID(peerClientIDPrefix + strconv.Itoa(int(to.From)))),
		responseBytesMax: to.MaxResponseBytes,
		unwatch:          func() bool { return false },
	}
	if err := c.greet(ctx, to); err != nil {
		return nil, errors.Join(fmt.Errorf("greet broker %d at %s: %w", to.NodeID, to.Address, err), c.Close())
	}
	return c, nil
}

// encrypt leaves the handshake to the first request.
func encrypt(conn net.Conn, config *tls.Config) (net.Conn, error) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil, fmt.Errorf("dialled a %T, not TCP", conn)
	}
	// Closing drops what is unsent. Otherwise the kernel delivers an abandoned marker
	// when a partition heals, perhaps into the producer's next transaction.
	if err := tcp.SetLinger(0); err != nil {
		return nil, err
	}
	raw, err := tcp.SyscallConn()
	plain := socket.New(tcp, raw)
	if config == nil {
		return plain, err
	}
	return secure.New(tls.Client, plain, raw, config, new(secure.Buffers)), err
}

func (c *client) greet(ctx context.Context, to Peer) error {
	req := kmsg.NewPtrApiVersionsRequest()
	req.Version = 5
	req.ClientSoftwareName, req.ClientSoftwareVersion = "sazava", "1"
	req.ClusterID, req.NodeID = &to.ClusterID, to.NodeID
	if to.Proof != "" {
		req.UnknownTags.Set(proofTag, []byte(to.Proof))
	}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	if resp.ErrorCode == kerr.RebootstrapRequired.Code {
		return errors.New("another broker answers there: check advertised.listeners")
	}
	if resp.ErrorCode == kerr.BrokerNotAvailable.Code {
		return fmt.Errorf("it does not have this broker's registration yet: %w", kerr.BrokerNotAvailable)
	}
	if resp.ErrorCode != 0 || c.login == nil {
		return kerr.ErrorForCode(resp.ErrorCode)
	}
	return c.logIn(ctx)
}

func (c *client) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	if !c.renewAt.IsZero() && time.Now().After(c.renewAt) {
		if err := c.logIn(ctx); err != nil {
			return nil, err
		}
	}
	c.closeWhenDone(ctx)
	defer c.busy.Store(false)
	resp, err := c.exchange(req)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return resp, err
}

func (c *client) exchange(req kmsg.Request) (kmsg.Response, error) {
	if cap(c.buffer) > clientKeptBytesMax {
		c.buffer = nil
		c.fetchReply.Forget()
	}
	c.correlationID++
	c.buffer = c.formatter.AppendRequest(c.buffer[:0], req, c.correlationID)
	if _, err := c.out.Write(c.buffer); err != nil {
		return nil, err
	}
	if err := c.readFrame(); err != nil {
		return nil, err
	}
	r := kbin.Reader{Src: c.buffer}
	if got := r.Int32(); got != c.correlationID {
		return nil, fmt.Errorf("got the reply to request %d, not to %d", got, c.correlationID)
	}
	if req.IsFlexible() && req.Key() != kmsg.ApiVersions.Int16() {
		for left := r.Uvarint(); left > 0 && r.Ok(); left-- {
			r.Uvarint()
			r.Span(int(r.Uvarint()))
		}
	}
	if req.Key() == kmsg.Fetch.Int16() {
		if resp := c.fetchReply.Decode(req.GetVersion(), r.Src); resp != nil {
			return resp, nil
		}
	}
	resp := req.ResponseKind()
	if err := resp.ReadFrom(r.Src); err != nil {
		return nil, fmt.Errorf("decode %s reply: %w", kmsg.NameForKey(req.Key()), err)
	}
	return resp, nil
}

func (c *client) readFrame() error {
	if _, err := io.ReadFull(c.in, c.buffer[:4]); err != nil {
		return err
	}
	size := int(binary.BigEndian.Uint32(c.buffer))
	if size > c.responseBytesMax {
		return fmt.Errorf("reply of %d bytes is over the limit of %d", size, c.responseBytesMax)
	}
	if size > cap(c.buffer) {
		c.buffer = make([]byte, size+size/4)
	}
	c.buffer = c.buffer[:size]
	_, err := io.ReadFull(c.in, c.buffer)
	return err
}

func (c *client) AwaitClose(ctx context.Context) error {
	c.closeWhenDone(ctx)
	defer c.busy.Store(false)
	_, _ = c.in.ReadByte() // nothing was asked, so whatever ends the read ends the connection
	return ctx.Err()
}

// closeWhenDone holds until busy is cleared. A follower's calls all have one context, which is watched once.
func (c *client) closeWhenDone(ctx context.Context) {
	if ctx != c.watched {
		c.unwatch()
		// Each watch has a flag of its own, since an earlier one may be firing just now.
		busy := new(atomic.Bool)
		c.watched, c.busy = ctx, busy
		c.unwatch = context.AfterFunc(ctx, func() {
			if busy.Load() {
				_ = c.socket.Close()
			}
		})
	}
	c.busy.Store(true)
	if ctx.Err() != nil {
		_ = c.socket.Close()
	}
}

func (c *client) Close() error {
	c.unwatch()
	if err := c.socket.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Peer names the broker that a client dials.
type Peer struct {
	Address   string
	ClusterID string
	NodeID    int32
	// From is the node id of the broker that dials, and Proof shows that it is the registered one.
	From             int32
	Proof            string
	MaxResponseBytes int
	// TLS and Login are nil where the listener asks for neither.
	TLS   *tls.Config
	Login sasl.Mechanism
}
