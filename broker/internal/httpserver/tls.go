package httpserver

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync/atomic"
)

// tlsHandshake is the first byte that a client of TLS sends. No method of HTTP starts with it.
const tlsHandshake = 0x16

// An eitherListener lets one port take both HTTPS and plain HTTP, which probes and scrapes
// go on using. It asks for a configuration at each handshake.
type eitherListener struct {
	net.Listener
	config func() *tls.Config
}

func (l eitherListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &eitherConn{Conn: conn, config: l.config}, nil
}

// An eitherConn chooses at its first read, so a silent client holds up no
// other, and the server's deadline for a request bounds the handshake too.
type eitherConn struct {
	net.Conn
	config    func() *tls.Config
	chosen    bool
	encrypted atomic.Pointer[tls.Conn]
}

func (c *eitherConn) Read(into []byte) (int, error) {
	if !c.chosen && len(into) > 0 {
		if n, err := io.ReadFull(c.Conn, into[:1]); err != nil {
			return n, err
		}
		c.chosen = true
		if into[0] != tlsHandshake {
			return 1, nil
		}
		c.encrypted.Store(tls.Server(&begunConn{Conn: c.Conn}, c.config()))
	}
	return c.stream().Read(into)
}

func (c *eitherConn) Write(data []byte) (int, error) { return c.stream().Write(data) }

func (c *eitherConn) Close() error { return c.stream().Close() }

// NetConn lets the limit on connections close one without a goodbye, as it does a tls.Conn.
func (c *eitherConn) NetConn() net.Conn { return c.Conn }

func (c *eitherConn) stream() net.Conn {
	if encrypted := c.encrypted.Load(); encrypted != nil {
		return encrypted
	}
	return c.Conn
}

// A begunConn gives back the byte by which TLS was recognised.
type begunConn struct {
	net.Conn
	replayed bool
}

func (c *begunConn) Read(into []byte) (int, error) {
	if c.replayed || len(into) == 0 {
		return c.Conn.Read(into)
	}
	c.replayed, into[0] = true, tlsHandshake
	return 1, nil
}

type connKey struct{}

func rememberConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// markTLS sets Request.TLS, which net/http does only where it knows of TLS before the first read.
func markTLS(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if conn, ok := r.Context().Value(connKey{}).(*eitherConn); ok && conn.encrypted.Load() != nil {
			r = r.WithContext(r.Context())
			r.TLS = new(conn.encrypted.Load().ConnectionState())
		}
		next.ServeHTTP(w, r)
	}
}
