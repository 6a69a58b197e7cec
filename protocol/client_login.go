package protocol

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// logIn proves who this broker is, at first and again before its session ends.
func (c *client) logIn(ctx context.Context) error {
	if err := c.converse(ctx); err != nil {
		return fmt.Errorf("log in with %s: %w", c.login.Name(), err)
	}
	return nil
}

func (c *client) converse(ctx context.Context) error {
	c.renewAt = time.Time{}
	conversation, message, err := c.login.Authenticate(ctx, c.socket.RemoteAddr().String())
	if err != nil {
		return err
	}
	offer, err := (&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: c.login.Name()}).RequestWith(ctx, c)
	if err != nil {
		return err
	} else if offer.ErrorCode != 0 {
		return kerr.ErrorForCode(offer.ErrorCode)
	}
	for done := false; !done; {
		sent := time.Now()
		resp, err := (&kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: message}).RequestWith(ctx, c)
		if err != nil {
			return err
		} else if resp.ErrorCode != 0 {
			return kerr.ErrorForCode(resp.ErrorCode)
		}
		if done, message, err = conversation.Challenge(resp.SASLAuthBytes); err != nil {
			return err
		}
		if lifetime := time.Duration(resp.SessionLifetimeMillis) * time.Millisecond; lifetime > 0 {
			c.renewAt = sent.Add(lifetime / 4 * 3)
		}
	}
	return nil
}
