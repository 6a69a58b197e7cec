package protocol

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security"
	"sazava/internal/security/sasl"
	"sazava/protocol/internal/frame"
	"sazava/protocol/internal/secure"
)

// errLogin marks the end of a client that could not prove who it is.
var errLogin = errors.New("failed authentication")

// A session is what a SASL login has earned.
type session struct {
	mechanism string // empty until the first login
	expires   time.Time
}

// admit returns once the client has proved what its listener asks for.
func (c *connection) admit(ctx context.Context, encrypted *secure.Conn) error {
	if encrypted == nil && len(c.security.Mechanisms) == 0 {
		return nil
	}
	defer c.limitLogin()()
	if encrypted != nil {
		if err := c.shakeHands(encrypted); err != nil {
			return err
		}
	}
	for len(c.security.Mechanisms) > 0 && c.session.mechanism == "" {
		req, err := c.nextSmall(ctx, kmsg.ApiVersions, kmsg.SASLHandshake)
		if err != nil {
			return err
		}
		if handshake, ok := req.Body.(*kmsg.SASLHandshakeRequest); ok {
			err = c.logIn(ctx, req.CorrelationID, handshake)
		} else if err = c.serveAlone(ctx, req); err == nil {
			err = c.replies.flush()
		}
		if err != nil {
			return err
		}
	}
	// Only from here on may an id mark a broker. One that only watches this broker sends nothing more.
	clientID := c.call.ClientID
	c.call.ClientID = ""
	c.identify(clientID)
	return nil
}

// limitLogin ends the connection unless stop is called in time.
func (c *connection) limitLogin() (stop func() bool) {
	timeout := c.server.opts.LoginTimeout
	return time.AfterFunc(timeout, func() { c.replies.abort(fmt.Errorf("%w: it took over %s", errLogin, timeout)) }).Stop
}

func (c *connection) shakeHands(encrypted *secure.Conn) error {
	err := encrypted.Handshake()
	if err == nil && len(c.security.Mechanisms) == 0 {
		c.call.Principal, err = c.security.TLS.Principal(encrypted.ConnectionState())
	}
	if err != nil {
		return fmt.Errorf("%w: TLS handshake: %w", errLogin, err)
	}
	return nil
}

// nextSmall decodes nothing but the given requests.
func (c *connection) nextSmall(ctx context.Context, allowed ...kmsg.Key) (frame.Request, error) {
	bytes, err := c.frames.NextSmall(c.security.RequestBytesMax)
	if err != nil {
		return frame.Request{}, err
	}
	if len(bytes) < 2 {
		return frame.Request{}, fmt.Errorf("%w: it is too small for a header", frame.ErrBad)
	}
	if key := kmsg.Key(binary.BigEndian.Uint16(bytes)); !slices.Contains(allowed, key) {
		return frame.Request{}, fmt.Errorf("%w: %s came before a SASL login", errLogin, key.Name())
	}
	req, err := c.decoder.Decode(ctx, bytes)
	c.decoder.Release() // a client that has proved nothing must not hold a share while it waits
	c.call.ClientID = c.decoder.ClientID
	c.call.takeProof(req.Body)
	return req, err
}

// logInAgain serves a handshake in the middle of a connection (KIP-368).
func (c *connection) logInAgain(ctx context.Context, correlationID int32, req *kmsg.SASLHandshakeRequest) error {
	defer c.limitLogin()()
	c.release()
	return c.logIn(ctx, correlationID, req)
}

func (c *connection) logIn(ctx context.Context, correlationID int32, req *kmsg.SASLHandshakeRequest) error {
	resp := &kmsg.SASLHandshakeResponse{Version: req.Version}
	for _, offered := range c.security.Mechanisms {
		resp.SupportedMechanisms = append(resp.SupportedMechanisms, offered.Name)
	}
	chosen := slices.Index(resp.SupportedMechanisms, req.Mechanism)
	if chosen < 0 {
		resp.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		_ = c.answerNow(correlationID, resp) // the connection is ending either way
		return fmt.Errorf("%w: the mechanism %.40q is not enabled", errLogin, req.Mechanism)
	}
	if err := c.answerNow(correlationID, resp); err != nil {
		return err
	}
	return c.exchange(ctx, c.security.Mechanisms[chosen], &tokens{connection: c, bare: req.Version == 0})
}

func (c *connection) exchange(ctx context.Context, mechanism security.Mechanism, client *tokens) error {
	for exchange := mechanism.Start(); ; {
		message, err := client.receive(ctx)
		if err != nil {
			return err
		}
		now := time.Now()
		step := c.keepIdentity(mechanism.Name, exchange.Next(ctx, message, now))
		switch {
		case step.Refusal != nil:
			client.refuse(ctx, step)
			return fmt.Errorf("%w: %s: %s", errLogin, mechanism.Name, step.Refusal.Reason)
		case step.User != "":
			lifetime := sessionLifetime(mechanism.SessionMax, step.Expires, now)
			c.call.Principal, c.session = "User:"+step.User, session{mechanism: mechanism.Name}
			if lifetime > 0 {
				c.session.expires = now.Add(lifetime)
			}
			if err := c.bindToCredential(step.Holds); err != nil {
				return err
			}
			return client.send(&kmsg.SASLAuthenticateResponse{SASLAuthBytes: step.Challenge, SessionLifetimeMillis: lifetime.Milliseconds()})
		}
		if err := client.send(&kmsg.SASLAuthenticateResponse{SASLAuthBytes: step.Challenge}); err != nil {
			return err
		}
	}
}

// keepIdentity refuses a later login that differs from the first.
func (c *connection) keepIdentity(mechanism string, step sasl.Step) sasl.Step {
	if step.User == "" || c.session.mechanism == "" || mechanism == c.session.mechanism && "User:"+step.User == c.call.Principal {
		return step
	}
	const changed = "Cannot change principals or mechanisms during re-authentication"
	return sasl.Step{Refusal: &sasl.Refusal{Public: changed, Reason: "a later login names another user or mechanism"}}
}

// sessionLifetime is the shorter of the listener's limit and the proof's, or 0 if neither has one.
func sessionLifetime(limit time.Duration, expires, now time.Time) time.Duration {
	left := max(expires.Sub(now), time.Millisecond)
	if expires.IsZero() || limit > 0 && limit < left {
		return limit
	}
	return left
}

// checkSession reads the clock only if the session has an end.
func (c *connection) checkSession() error {
	if !c.session.expires.IsZero() && time.Now().After(c.session.expires) {
		return fmt.Errorf("%w: the session of %s has expired, and it did not log in again", errLogin, c.call.Principal)
	}
	return nil
}

func (c *connection) answerNow(correlationID int32, resp kmsg.Response) error {
	if err := c.replies.out.Message(correlationID, resp); err != nil {
		return err
	}
	return c.replies.out.Flush()
}
