package protocol

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/wake"
	"sazava/protocol/internal/backlog"
	"sazava/protocol/internal/frame"
	"sazava/protocol/internal/secure"
)

// acceptBackoff is the pause after a failed accept, usually for want of file descriptors.
const acceptBackoff = 100 * time.Millisecond

// The bound on unread replies and parked requests lies between these, by the memory limit.
const backlogBytesMin, backlogBytesMax = 16 << 20, 64 << 20

// A Server serves the connections of any number of listeners.
type Server struct {
	opts       Options
	newHandler func(*Call) Handler

	admission      *admission
	requestBuffers *frame.Buffers
	replyBuffers   sync.Pool
	backlog        *backlog.Ledger
	tlsBuffers     secure.Buffers
	// Anyone can cause these warnings. Failed logins have a ration of their own.
	loginLog, endLog zerolog.Logger
	failedLogins     atomic.Int64
}

func rationed(log zerolog.Logger) zerolog.Logger {
	return log.Sample(zerolog.LevelSampler{WarnSampler: &zerolog.BurstSampler{Burst: 20, Period: time.Second}})
}

// NewServer returns a Server that gets a Handler for each connection from
// newHandler. The Call stays the same object, and describes the current request.
func NewServer(opts Options, newHandler func(*Call) Handler) *Server {
	return &Server{
		opts:       opts,
		newHandler: newHandler,
		loginLog:   rationed(opts.Logger),
		endLog:     rationed(opts.Logger),
		admission:  newAdmission(opts),
		backlog:    backlog.NewLedger(frame.Share(backlogBytesMax, backlogBytesMin, opts.HeapBytes)),
		requestBuffers: frame.NewBuffers(frame.Limits{
			ProduceBytesMax: opts.MaxRequestBytes, Chosen: opts.MaxRequestBytesChosen, ProduceBudget: opts.ProduceBudgetBytes, HeapBytes: opts.HeapBytes,
		}),
	}
}

// ObserveMemory returns the last refusal for want of memory, for as long as that counts as trouble.
func (s *Server) ObserveMemory(now time.Time) string { return s.requestBuffers.Refusals.Observe(now) }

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
			s.noteLimit(err.Error())
			time.Sleep(acceptBackoff)
		default:
			settle := s.admission.arrive(ctx)
			connections.Go(func() {
				defer settle()
				s.serveConnection(ctx, name, socket, settle)
			})
			if wait := s.admission.pace(name == s.opts.PeerListener, time.Now()); wait > 0 {
				_ = wake.Sleep(ctx, wait) // The next accept ends the loop.
			}
		}
	}
}

func (s *Server) noteLimit(detail string) {
	if s.opts.LimitReached != nil {
		s.opts.LimitReached.Note(time.Now(), detail)
	}
}

// FailedLogins counts the connections that ended in a failed TLS handshake or SASL login.
func (s *Server) FailedLogins() int64 { return s.failedLogins.Load() }
