package protocol

import (
	"context"
	"fmt"

	"sazava/internal/security"
	"sazava/protocol/internal/frame"
)

// bindToCredential makes the connection end when holds turns false. A nil holds never does.
func (c *connection) bindToCredential(holds func() bool) error {
	c.unbind()
	if holds == nil || c.server.opts.Sessions == nil {
		return nil
	}
	principal, abort := c.call.Principal, c.replies.abort
	c.revocable = &security.Session{Holds: holds, End: func(cause error) { abort(revoked(principal, cause)) }}
	if err := c.server.opts.Sessions.Add(c.revocable); err != nil {
		return revoked(principal, err)
	}
	return nil
}

func revoked(principal string, cause error) error {
	return fmt.Errorf("%w: the session of %s is over: %w", errLogin, principal, cause)
}

func (c *connection) unbind() {
	if c.revocable != nil {
		c.server.opts.Sessions.Remove(c.revocable)
		c.revocable = nil
	}
}

// serveCredentialChange lets users who change their own password hear that it
// worked. Cut off sooner, they would try again with the old one, and report a failure.
func (c *connection) serveCredentialChange(ctx context.Context, req frame.Request) error {
	holds := c.revocable.Holds
	if !holds() {
		return revoked(c.call.Principal, security.ErrRevoked)
	}
	c.unbind()
	if err := c.serveAlone(ctx, req); err != nil {
		return err
	}
	if err := c.replies.flush(); err != nil {
		return err
	}
	return c.bindToCredential(holds)
}
