package etcdnode

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"

	client "github.com/twmb/franz-go/pkg/sasl"

	"sazava/internal/security"
	"sazava/internal/security/sasl"
)

// A refusedError is a voter's word that it does not admit this node, or this node's that it cannot meet the terms.
type refusedError struct{ reason string }

func (e refusedError) Error() string { return e.reason }

// A prover gets this node's connections through the voters' gates.
type prover struct {
	logins []security.Login
	// expectsGate is false if only a listener for clients gives this node a login.
	expectsGate bool
	refusals    *refusals

	mu sync.Mutex
	// ungated holds the voters that asked for nothing when they were last dialled.
	ungated map[string]struct{}
}

// prove returns the stream to go on with, or errAsksNothing if conn is spent and a plain one will do.
func (p *prover) prove(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	stream, err := p.greet(ctx, conn, address)
	if !stop() {
		err = ctx.Err()
	}
	if err == nil || errors.Is(err, errAsksNothing) {
		p.noteGate(address, err == nil)
	} else if refused, ok := errors.AsType[refusedError](err); ok {
		p.refusals.note("cannot log in to a voter", address, refused.reason)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return stream, nil
}

func (p *prover) greet(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
	if _, err := io.WriteString(conn, greeting); err != nil {
		return nil, err
	}
	asked, err := receive[terms](conn)
	if err != nil {
		return nil, err
	}
	_, encrypted := conn.(*tls.Conn)
	login, err := chooseLogin(p.logins, asked, encrypted)
	if err != nil {
		return nil, err
	}
	if asked.StartTLS {
		host, _, _ := net.SplitHostPort(address) // it has been dialled
		secured := tls.Client(conn, login.TLS.Client(host))
		if err := secured.HandshakeContext(ctx); err != nil {
			return nil, refusalIfTLS(err)
		}
		conn = secured
	}
	if len(asked.Mechanisms) > 0 {
		return conn, logIn(ctx, conn, login.SASL, address)
	}
	answer, err := receive[verdict](conn)
	if err == nil && !answer.Admitted {
		return nil, refusedError{answer.Refusal}
	}
	return conn, refusalIfTLS(err)
}

// refusalIfTLS tells a handshake that failed from a connection that broke.
func refusalIfTLS(err error) error {
	if err != nil && (strings.Contains(err.Error(), "tls: ") || strings.Contains(err.Error(), "x509: ")) {
		return refusedError{err.Error()}
	}
	return err
}

// chooseLogin prefers the login of the listener that the voter names. It never
// sends in the clear a password or token that its listener would have encrypted.
func chooseLogin(logins []security.Login, asked terms, encrypted bool) (security.Login, error) {
	if !asked.StartTLS && len(asked.Mechanisms) == 0 {
		return security.Login{}, nil
	}
	fitting := slices.DeleteFunc(slices.Clone(logins), func(l security.Login) bool {
		switch {
		case asked.StartTLS && l.TLS == nil:
			return true
		case len(asked.Mechanisms) == 0:
			return false
		case l.SASL == nil || !slices.Contains(asked.Mechanisms, l.SASL.Name()):
			return true
		}
		return l.TLS != nil && !encrypted && !asked.StartTLS && !slices.Contains(sasl.Hashes(), sasl.Hash(l.SASL.Name()))
	})
	if len(fitting) == 0 {
		return security.Login{}, refusedError{fmt.Sprintf("it asks for the login of listener %q, with TLS %t and the SASL mechanisms %q, and this node's settings give no such login",
			asked.Listener, asked.StartTLS || encrypted, asked.Mechanisms)}
	}
	return fitting[max(0, slices.IndexFunc(fitting, func(l security.Login) bool { return l.Listener == asked.Listener }))], nil
}

func logIn(ctx context.Context, conn net.Conn, mechanism client.Mechanism, address string) error {
	session, data, err := mechanism.Authenticate(ctx, address)
	if err != nil {
		return refusedError{err.Error()}
	}
	for range saslStepsMax {
		if err := send(conn, attempt{mechanism.Name(), data}); err != nil {
			return err
		}
		answer, err := receive[verdict](conn)
		if err != nil {
			return refusalIfTLS(err)
		}
		if answer.Refusal != "" {
			return refusedError{answer.Refusal}
		}
		// With SCRAM, the last challenge is the voter's own proof.
		done, next, err := session.Challenge(answer.Challenge)
		if err != nil {
			return refusedError{err.Error()}
		}
		if done && answer.Admitted {
			return nil
		}
		data = next
	}
	return refusedError{"the SASL exchange does not end"}
}

func (p *prover) noteGate(address string, gated bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if gated {
		delete(p.ungated, address)
	} else if p.expectsGate {
		p.ungated[address] = struct{}{}
	}
}

func (p *prover) ungatedVoters() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.ungated))
}

// loadProver leaves the link as it is if the node has nothing to prove, or does so by mutual TLS.
func (n *Node) loadProver() error {
	s := n.settings
	if own := s.ControllerSecurity(); len(s.Voters) == 0 || own.UsesTLS && !own.UsesSASL {
		return nil
	}
	logins, err := security.ControllerLogins(s, n.log)
	if expectsGate := s.Authorizer || s.ControllerLogin() != ""; expectsGate || len(logins) > 0 {
		n.link.prover = &prover{logins: logins, expectsGate: expectsGate, refusals: n.refusals, ungated: map[string]struct{}{}}
	}
	return err
}

// checkOwnLogin stops an upgrade at its first voter if the port, once shut, would keep the voters apart.
func (n *Node) checkOwnLogin(ctx context.Context, self string) error {
	if n.gate == nil || n.link.prover == nil || !n.gate.isOpen() {
		return nil
	}
	conn, err := n.link.dial(ctx, self, http1)
	if err == nil {
		conn.Close()
	} else if _, refused := errors.AsType[refusedError](err); refused {
		return fmt.Errorf("this voter's controller port refuses the voter itself, so the upgrade would leave the cluster with no quorum: %w", err)
	}
	return nil
}
