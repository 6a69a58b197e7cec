package etcdnode

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"sazava/internal/security"
	"sazava/internal/security/sasl"
	"sazava/internal/wake"
)

// tlsHandshakeByte opens a TLS connection.
const tlsHandshakeByte = 0x16

// A visitor is a connection to a port with a gate. Its handshakes happen in
// its first Read, on the goroutine that the HTTP server gives it.
type visitor struct {
	net.Conn
	gate    *gate
	address netip.Addr

	once sync.Once
	// These are set by the first Read, and never change after it.
	stream    net.Conn
	err       error
	caller    caller
	encrypted bool

	closed bool // guarded by gate.mu
}

type gatedListener struct {
	net.Listener
	gate *gate
}

func (l gatedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	remote, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // it is TCP
	return &visitor{Conn: conn, gate: l.gate, address: remote.Addr().Unmap(), stream: conn}, nil
}

type visitorKey struct{}

func withVisitor(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, visitorKey{}, conn)
}

// visitorOf returns nil for a call from inside the process, and on a port with no gate.
func visitorOf(ctx context.Context) *visitor {
	v, _ := ctx.Value(visitorKey{}).(*visitor)
	return v
}

func (v *visitor) Read(p []byte) (int, error) {
	if v.once.Do(v.open); v.err != nil {
		return 0, io.EOF // the server would answer any other error
	}
	return v.stream.Read(p)
}

func (v *visitor) Write(p []byte) (int, error) { return v.stream.Write(p) }

func (v *visitor) Close() error {
	v.gate.mu.Lock()
	v.closed = true
	delete(v.gate.admitted, v)
	v.gate.mu.Unlock()
	return v.Conn.Close()
}

func (v *visitor) open() {
	ctx, cancel := context.WithTimeout(context.Background(), loginTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { v.Close() })()
	v.err = v.shakeHands(ctx)
	if refused, ok := errors.AsType[refusedError](v.err); ok {
		v.gate.refusals.note(refusedCaller, v.RemoteAddr().String(), refused.reason)
	}
}

func (v *visitor) shakeHands(ctx context.Context) error {
	g := v.gate
	if g.outer != nil {
		if err := v.startTLS(ctx, g.outer); err != nil {
			return err
		}
	} else if g.login.Name == "" {
		v.caller.principal = security.Anonymous
	}
	first := make([]byte, 1)
	if _, err := io.ReadFull(v.stream, first); err != nil {
		return err
	}
	v.stream = unread{v.stream, io.MultiReader(bytes.NewReader(first), v.stream)}
	switch {
	case first[0] == greeting[0]:
		return v.answerGreeting(ctx)
	case first[0] == tlsHandshakeByte && !v.encrypted && g.login.TLS != nil:
		return v.startTLS(ctx, g.login.TLS) // as etcdctl does
	}
	return nil
}

// unread is a connection with its first byte put back.
type unread struct {
	net.Conn
	whole io.Reader
}

func (u unread) Read(p []byte) (int, error) { return u.whole.Read(p) }

func (v *visitor) startTLS(ctx context.Context, t *security.TLS) error {
	config := t.Server()
	config.NextProtos = []string{http2, http1}
	secured := tls.Server(v.stream, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		return refusalIfTLS(err)
	}
	v.stream, v.encrypted = secured, true
	if len(v.gate.login.Mechanisms) > 0 {
		return nil
	}
	var err error
	if v.caller, err = v.gate.callerByCertificate(t, secured.ConnectionState()); err != nil {
		return refusedError{err.Error()}
	}
	return nil
}

// answerGreeting judges the caller even while the port is open: one that greets is no old node.
func (v *visitor) answerGreeting(ctx context.Context) error {
	g, given := v.gate, make([]byte, len(greeting))
	if _, err := io.ReadFull(v.stream, given); err != nil {
		return err
	}
	if string(given) != greeting {
		return refusedError{"it speaks neither HTTP, gRPC nor the nodes' login"}
	}
	if !g.records.hasMember() {
		return errors.New("this voter is still starting")
	}
	asked := terms{Listener: g.login.Name, StartTLS: !v.encrypted && g.login.TLS != nil}
	for _, mechanism := range g.login.Mechanisms {
		asked.Mechanisms = append(asked.Mechanisms, mechanism.Name)
	}
	err := send(v.stream, asked)
	if err == nil && asked.StartTLS {
		err = v.startTLS(ctx, g.login.TLS)
	}
	var proof []byte
	if err == nil && len(asked.Mechanisms) > 0 {
		proof, err = v.exchangeSASL(ctx)
	}
	if err != nil {
		return err
	}
	if err := g.check(v.caller, v.address); err != nil {
		return v.refuse(ctx, err.Error(), err.Error())
	}
	return send(v.stream, verdict{Challenge: proof, Admitted: true})
}

// exchangeSASL returns the last challenge, which goes with the verdict.
func (v *visitor) exchangeSASL(ctx context.Context) ([]byte, error) {
	var mechanism string
	var exchange sasl.Exchange
	for range saslStepsMax {
		tried, err := receive[attempt](v.stream)
		if err != nil {
			return nil, err
		}
		if exchange == nil {
			all := v.gate.login.Mechanisms
			i := slices.IndexFunc(all, func(m security.Mechanism) bool { return m.Name == tried.Mechanism })
			if i < 0 {
				const reason = "the SASL mechanism is not enabled"
				return nil, v.refuse(ctx, reason, reason)
			}
			mechanism, exchange = all[i].Name, all[i].Start()
		}
		switch step := exchange.Next(ctx, tried.Data, time.Now()); {
		case step.Refusal != nil:
			return nil, v.refuse(ctx, step.Refusal.Public, step.Refusal.Reason)
		case step.User != "":
			v.caller = v.gate.callerBySASL(mechanism, step.User)
			return step.Challenge, nil
		default:
			if err := send(v.stream, verdict{Challenge: step.Challenge}); err != nil {
				return nil, err
			}
		}
	}
	return nil, refusedError{fmt.Sprintf("the SASL exchange has more than %d steps", saslStepsMax)}
}

func (v *visitor) refuse(ctx context.Context, public, reason string) error {
	v.gate.delayRefusal(ctx)
	_ = send(v.stream, verdict{Refusal: cmp.Or(public, "refused")}) // the caller may have gone
	return refusedError{reason}
}

func (g *gate) delayRefusal(ctx context.Context) {
	_ = wake.Sleep(ctx, g.login.FailureDelay)
}
