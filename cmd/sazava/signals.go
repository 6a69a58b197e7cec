package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"sazava/internal/cli"
)

// untilSignal returns a context that the first signal ends, which asks for a clean
// stop. A second SIGINT or SIGTERM ends the process at once.
func untilSignal() context.Context {
	ctx := context.Background()
	// Asking for SIGHUP would undo nohup. It stays caught, since a terminal that closes may send two.
	if !signal.Ignored(syscall.SIGHUP) {
		hungUp, _ := signal.NotifyContext(ctx, syscall.SIGHUP)
		var end context.CancelCauseFunc
		ctx, end = context.WithCancelCause(ctx)
		context.AfterFunc(hungUp, func() { end(cli.ErrHangup) })
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

// outliveLogReader keeps a broker whose log goes to a pipe from dying with the
// pipe's reader, as it would in the middle of its stop when a terminal closes.
func outliveLogReader() { signal.Ignore(syscall.SIGPIPE) }
