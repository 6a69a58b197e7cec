package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// untilSignal returns a context that the first signal ends, which asks for a clean
// stop. A second SIGINT or SIGTERM ends the process at once.
func untilSignal() context.Context {
	ctx := context.Background()
	// Asking for SIGHUP would undo nohup. It stays caught, since a terminal that closes may send two.
	if !signal.Ignored(syscall.SIGHUP) {
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

// outliveLogReader keeps a broker whose log goes to a pipe from dying with the
// pipe's reader, as it would in the middle of its stop when a terminal closes.
func outliveLogReader() { signal.Ignore(syscall.SIGPIPE) }
