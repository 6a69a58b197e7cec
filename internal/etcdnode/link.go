package etcdnode

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/rs/zerolog"
	"go.etcd.io/etcd/client/pkg/v3/types"

	"sazava/internal/security"
	"sazava/internal/settings"
)

// A link is how this node reaches the voters, or an external etcd. It shakes
// hands as it dials, so HTTP and gRPC above it need not know of TLS.
type link struct {
	tls *security.TLS // nil for PLAINTEXT
	// prover is nil if this node has nothing to prove after the handshake.
	prover *prover
	// own makes it a link to this node's own port, whatever address that is bound to.
	own bool
	// kept holds connections between questions, with TLS only. On a busy machine
	// a handshake outlasts its question, and must serve the next or none is ever answered.
	kept *http.Client
}

const (
	http1 = "http/1.1"
	http2 = "h2"
)

func newLink(s *settings.Server, log zerolog.Logger) (link, error) {
	asked := s.ControllerSecurity()
	if !asked.UsesTLS {
		return link{}, nil
	}
	source, external := "the controller listener", len(s.EtcdEndpoints) > 0
	if external {
		source = "the settings that start with etcd"
	}
	loaded, err := security.NewTLS(asked.TLS, !external && (s.IsController || !asked.UsesSASL), log)
	if err != nil {
		return link{}, fmt.Errorf("%s: %w", source, err)
	}
	l := link{tls: loaded}
	l.kept = l.httpClient(true)
	return l, nil
}

func (l link) close() {
	if l.kept != nil {
		l.kept.CloseIdleConnections()
	}
}

// dial returns a connection that has logged in, if this node has a login and the voter asks for it.
func (l link) dial(ctx context.Context, address, protocol string) (net.Conn, error) {
	if l.prover != nil {
		conn, err := l.connect(ctx, address, http1)
		if err != nil {
			return nil, err
		}
		if conn, err = l.prover.prove(ctx, conn, address); !errors.Is(err, errAsksNothing) {
			return conn, err
		}
	}
	return l.connect(ctx, address, protocol)
}

func (l link) connect(ctx context.Context, address, protocol string) (net.Conn, error) {
	if l.tls == nil {
		return (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	config := l.tls.Client(host)
	if l.own {
		config.VerifyConnection = l.tls.Own().VerifyConnection
	}
	config.NextProtos = []string{protocol}
	return (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
}

func (l link) dialGRPC(ctx context.Context, address string) (net.Conn, error) {
	return l.dial(ctx, address, http2)
}

func (l link) httpClient(keepAlive bool) *http.Client {
	return &http.Client{Transport: &http.Transport{
		DisableKeepAlives: !keepAlive,
		MaxConnsPerHost:   1,
		IdleConnTimeout:   headerTimeout,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			// The transport lets a dial outlive its request, and a handshake can hang.
			ctx, cancel := context.WithTimeout(ctx, headerTimeout)
			defer cancel()
			return l.dial(ctx, address, http1)
		},
	}}
}

func (l link) urlsOf(address string) types.URLs {
	if l.tls != nil {
		return types.URLs{url.URL{Scheme: "https", Host: address}}
	}
	return types.URLs{url.URL{Scheme: "http", Host: address}}
}
