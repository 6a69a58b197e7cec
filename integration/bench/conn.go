package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A conn is a bare connection to a broker. Client and brokers share the
// machine, so a full client's own work would hide the brokers' difference.
type conn struct {
	net.Conn
	in     *bufio.Reader
	buffer []byte
	stop   func() bool
}

// dial returns a connection that fails once ctx ends.
func dial(ctx context.Context, address string) (*conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: socket, in: bufio.NewReader(socket), stop: context.AfterFunc(ctx, func() { socket.Close() })}, nil
}

func (c *conn) close() {
	c.stop()
	c.Close()
}

func encode(dst []byte, req kmsg.Request) []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID("bench")).AppendRequest(dst, req, 0)
}

// Request sends req at the version set on it. The response is valid until the next call.
func (c *conn) Request(_ context.Context, req kmsg.Request) (kmsg.Response, error) {
	if err := c.send(req); err != nil {
		return nil, err
	}
	resp := req.ResponseKind()
	return resp, c.receive(resp)
}

func (c *conn) send(req kmsg.Request) error {
	c.buffer = encode(c.buffer[:0], req)
	_, err := c.Write(c.buffer)
	return err
}

// readFrame returns a frame with its size, in buffer if that is large enough.
func readFrame(in *bufio.Reader, buffer []byte) ([]byte, error) {
	prefix, err := in.Peek(4)
	if err != nil {
		return nil, err
	}
	size := 4 + int(binary.BigEndian.Uint32(prefix))
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err = io.ReadFull(in, buffer)
	return buffer, err
}

func (c *conn) receive(resp kmsg.Response) (err error) {
	if c.buffer, err = readFrame(c.in, c.buffer); err != nil {
		return err
	}
	header := 8
	if resp.IsFlexible() {
		header++ // neither broker sends header tags
	}
	return resp.ReadFrom(c.buffer[header:])
}

// ask sends one request on a connection of its own.
func ask[Response kmsg.Response](ctx context.Context, address string, send func(context.Context, kmsg.Requestor) (Response, error)) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	c, err := dial(ctx, address)
	if err != nil {
		var none Response
		return none, err
	}
	defer c.close()
	return send(ctx, c)
}

const (
	retryPause   = 5 * time.Millisecond
	retryTimeout = 3 * time.Minute
)

// retry repeats a step that fails while a cluster is still getting there.
func retry(ctx context.Context, what string, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	for {
		err := step(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s: %w", what, err)
		case <-time.After(retryPause):
		}
	}
}
