package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	dialTimeout = 3 * time.Second
	// greetTimeout ends the wait for something that accepts a connection and says nothing.
	greetTimeout = 10 * time.Second
	retryPause   = 100 * time.Millisecond
)

// ErrUnreachable marks a failure to reach any of the bootstrap servers.
var ErrUnreachable = errors.New("cannot reach a broker")

// A Client is connected to a cluster.
type Client struct {
	*kgo.Client
	Admin   *kadm.Client
	options []kgo.Opt
}

// Connect returns once a bootstrap server has answered. It tries each of them once.
func Connect(ctx context.Context, p Properties) (*Client, error) {
	options, err := p.connectionOptions()
	if err != nil {
		return nil, err
	}
	c, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	if err := greet(ctx, c, p["bootstrap.servers"]); err != nil {
		c.Close()
		return nil, err
	}
	return &Client{c, kadm.NewClient(c), options}, nil
}

// with makes another client of the same cluster, to produce or consume.
func (c *Client) with(more []kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(c.options, more)...)
}

func greet(ctx context.Context, c *kgo.Client, servers string) error {
	limited, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	err := c.Ping(limited)
	if errors.Is(err, kerr.IllegalSaslState) {
		return fmt.Errorf("the listener at %s takes no login: %w", servers, err)
	}
	if _, refused := errors.AsType[*kerr.Error](err); refused {
		return fmt.Errorf("logging in at %s: %w", servers, err)
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w at %s: %w", ErrUnreachable, servers, err)
}

// A RefusedError is an error code from a broker, with the words that came with it.
type RefusedError struct {
	Code    *kerr.Error
	Message string
}

func (r *RefusedError) Error() string { return r.Message }
func (r *RefusedError) Unwrap() error { return r.Code }

// Refused turns the error fields of a response into a *RefusedError, or nil.
func Refused(code int16, message *string) error {
	if code == 0 {
		return nil
	}
	return Explained(kerr.ErrorForCode(code), Text(message))
}

// Explained is Refused for the error fields of kadm's results.
func Explained(err error, message string) error {
	if code, ok := errors.AsType[*kerr.Error](err); ok {
		return &RefusedError{code, cmp.Or(message, code.Description)}
	}
	return err
}

// Text is "" for null.
func Text(nullable *string) string {
	if nullable == nil {
		return ""
	}
	return *nullable
}
