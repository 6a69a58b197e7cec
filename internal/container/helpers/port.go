package helpers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"
	"time"
)

const dialTimeout = 2 * time.Second

func dial(ctx context.Context, address string) error {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func waitForPort(ctx context.Context, r *run) error {
	host := r.StringP("host", "h", "", "the `host`, if not this one")
	state := r.StringP("state", "s", "inuse", "inuse or free")
	timeout := r.StringP("timeout", "t", "30", "the `seconds` to wait")
	if err := r.expect("PORT"); err != nil {
		return err
	}
	if _, err := strconv.ParseUint(r.Arg(0), 10, 16); err != nil {
		return fmt.Errorf("%q is not a port", r.Arg(0))
	}
	if *state != "inuse" && *state != "free" {
		return fmt.Errorf("--state is %q, but must be inuse or free", *state)
	}
	address := net.JoinHostPort(cmp.Or(*host, "localhost"), r.Arg(0))
	return await(ctx, *timeout, func(ctx context.Context) error {
		switch err := dial(ctx, address); {
		case *state == "inuse":
			return err
		case errors.Is(err, syscall.ECONNREFUSED):
			return nil
		default:
			return cmp.Or(err, errors.New(address+" is in use"))
		}
	})
}
