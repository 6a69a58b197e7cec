package protocol

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"sazava/internal/options"
	"sazava/protocol/internal/frame"
)

// acceptBackoff is the pause after a failed accept, usually for want of file descriptors.
const acceptBackoff = 100 * time.Millisecond

// A Server serves the connections of any number of listeners.
type Server struct {
	opts       options.Protocol
	newHandler func(*Call) Handler

	slots          *semaphore.Weighted
	requestBuffers *frame.Buffers
	replyBuffers   sync.Pool
}

// NewServer returns a Server that gets a Handler for each connection from
// newHandler. The Call stays the same object, and describes the current request.
func NewServer(opts options.Protocol, newHandler func(*Call) Handler) *Server {
	return &Server{
		opts:           opts,
		newHandler:     newHandler,
		slots:          semaphore.NewWeighted(int64(opts.MaxConnections)),
		requestBuffers: frame.NewBuffers(opts.MaxRequestBytes),
	}
}

// Serve accepts connections until ctx ends. It then closes the listener and
// its connections, and returns once their handlers have.
func (s *Server) Serve(ctx context.Context, name string, listener *net.TCPListener) {
	var connections sync.WaitGroup
	defer connections.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		socket, err := listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.opts.Logger.Warn().Err(err).Str("listener", name).Msg("cannot accept a connection")
			time.Sleep(acceptBackoff)
		case s.slots.Acquire(ctx, 1) != nil: // at the limit, further clients wait in the backlog
			_ = socket.Close()
		default:
			connections.Go(func() {
				defer s.slots.Release(1)
				s.serveConnection(ctx, name, socket)
			})
		}
	}
}
