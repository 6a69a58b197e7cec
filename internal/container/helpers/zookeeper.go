package helpers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"sazava/internal/discovery"
	"sazava/internal/settings"
)

const (
	callersMax  = 64
	callTimeout = 10 * time.Second
)

// zooKeeper keeps no data. It holds ZooKeeper's port open and answers its probes, since scripts wait for that.
func zooKeeper(ctx context.Context, r *run) error {
	if err := r.expect("FILE"); err != nil {
		return err
	}
	given, err := settings.ReadFile(r.Arg(0))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	address := net.JoinHostPort(strings.TrimSpace(given["clientPortAddress"]), cmp.Or(strings.TrimSpace(given["clientPort"]), "2181"))
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	fmt.Fprintf(r.out, "Sazava needs no ZooKeeper, so this only holds its port open. In ZooKeeper's words: binding to port %s, Creating new log file\n", listener.Addr())
	var calls errgroup.Group
	calls.SetLimit(callersMax)
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return calls.Wait()
		} else if err != nil {
			return errors.Join(err, listener.Close(), calls.Wait())
		}
		calls.Go(func() error {
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			answerProbe(conn)
			return nil
		})
	}
}

// answerProbe passes over errors: a caller may only have wanted to see the port open.
func answerProbe(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(callTimeout))
	var word [4]byte
	_, _ = io.ReadFull(conn, word[:])
	answer, known := map[string]string{"ruok": "imok", "srvr": discovery.StandInAnswer, "stat": discovery.StandInAnswer}[string(word[:])]
	if known {
		_, _ = io.WriteString(conn, answer)
		_ = conn.(*net.TCPConn).CloseWrite() //nolint:errcheck // the listener is TCP's
	}
	// A real client that was hung up on would only dial again.
	_, _ = io.Copy(io.Discard, conn)
}
