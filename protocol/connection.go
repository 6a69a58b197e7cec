package protocol

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security"
	"sazava/protocol/internal/backlog"
	"sazava/protocol/internal/frame"
	"sazava/protocol/internal/reply"
	"sazava/protocol/internal/secure"
	"sazava/protocol/internal/socket"
	"sazava/protocol/records"
)

const loggedIDBytesMax = 200

type connection struct {
	server  *Server
	call    Call
	handler Handler
	frames  *frame.Reader
	decoder frame.Decoder
	replies pipeline
	account *backlog.Account
	pass    pass
	// muted is the wait that a quota puts before the next request.
	muted time.Duration

	security security.Listener
	session  session
	// revocable is set while the login rests on a credential that can change.
	revocable *security.Session
}

func (s *Server) serveConnection(ctx context.Context, listener string, tcp *net.TCPConn, settle func()) {
	defer func() { _ = tcp.Close() }()
	raw, err := tcp.SyscallConn()
	remote, connected := tcp.RemoteAddr().(*net.TCPAddr)
	if err != nil || !connected {
		return
	}
	// A dual-stack listener sees IPv4 clients as IPv6 addresses.
	from := netip.AddrPortFrom(remote.AddrPort().Addr().Unmap(), remote.AddrPort().Port())
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	defer context.AfterFunc(ctx, func() { _ = tcp.Close() })()
	pass := s.admission.enter(from.Addr(), listener == s.opts.PeerListener, abort, settle)
	defer pass.leave()

	protection := s.opts.Security[listener]
	var stream net.Conn = socket.New(tcp, raw)
	var encrypted *secure.Conn
	direct := raw
	if protection.TLS != nil {
		encrypted = secure.New(tls.Server, stream, raw, protection.TLS.Server(), &s.tlsBuffers)
		defer func() { _ = encrypted.Close() }()
		stream, direct = encrypted, nil
	}
	account := s.backlog.Open(abort)
	defer account.Close()
	c := &connection{
		security: protection,
		server:   s,
		account:  account,
		pass:     pass,
		call:     Call{RemoteAddr: from, Listener: listener, Principal: security.Anonymous, Opened: time.Now()},
		frames:   frame.NewReader(stream, raw, encrypted != nil, s.requestBuffers, s.opts.IdleTimeout),
		decoder:  frame.Decoder{APIs: s.opts.APIs, Buffers: s.requestBuffers},
	}
	if local, ok := tcp.LocalAddr().(*net.TCPAddr); ok {
		c.call.LocalAddr = netip.AddrPortFrom(local.AddrPort().Addr().Unmap(), local.AddrPort().Port())
	}
	c.replies.init(reply.NewWriter(stream, direct, &s.replyBuffers, account, s.opts.IdleTimeout), abort)
	c.handler = s.newHandler(&c.call)
	defer c.handler.Close()
	defer c.unbind()

	err = c.admit(ctx, encrypted)
	for err == nil {
		err = c.serveRequest(ctx)
	}
	c.frames.Close()
	c.decoder.Release()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if c.pass.refusal != nil {
		s.noteLimit(fmt.Sprintf("%s was refused: %s", from.Addr(), c.pass.refusal))
	}
	c.logEnd(err)
	c.replies.close()
}

func (c *connection) serveRequest(ctx context.Context) error {
	if c.muted > 0 {
		if err := c.mute(ctx); err != nil {
			return err
		}
	}
	if !c.frames.Ready() {
		if err := c.replies.flush(); err != nil {
			return err
		}
	}
	key, err := c.frames.Peek()
	// The earlier replies leave before this request takes from the budgets, or a client that reads none would keep its share.
	if err == nil && key != kmsg.Produce {
		err = c.replies.drain(ctx)
	}
	if err != nil {
		return err
	}
	bytes, err := c.frames.Next(ctx)
	if err != nil {
		return err
	}
	req, err := c.decoder.Decode(ctx, bytes)
	c.call.takeProof(req.Body)
	c.identify(c.decoder.ClientID)
	if err = cmp.Or(c.pass.refusal, err); err != nil {
		return err
	}
	if handshake, ok := req.Body.(*kmsg.SASLHandshakeRequest); ok && c.session.mechanism != "" {
		return c.logInAgain(ctx, req.CorrelationID, handshake)
	}
	if err := c.checkSession(); err != nil {
		return err
	}
	if _, isProduce := req.Body.(*kmsg.ProduceRequest); isProduce {
		return c.serveProduce(ctx, req)
	}
	if _, changes := req.Body.(*kmsg.AlterUserSCRAMCredentialsRequest); changes && c.revocable != nil {
		return c.serveCredentialChange(ctx, req)
	}
	if c.decoder.APIs[key.Int16()].Parks {
		c.release()
		if !c.frames.FromPeer() {
			c.account.Hold(max(parkedBytes(req.Body, len(bytes)), len(bytes)+req.Items*frame.ItemBytes))
		}
	}
	return c.serveAlone(ctx, req)
}

// drainHolding waits for the earlier replies, and counts that many bytes as backlog meanwhile.
func (c *connection) drainHolding(ctx context.Context, bytes int) error {
	account := c.server.backlog.Open(c.replies.abort) // the connection's own counts the replies' bytes
	defer account.Close()
	account.Hold(bytes)
	return c.replies.drain(ctx)
}

// release gives back what the last request has of the budgets.
func (c *connection) release() {
	c.frames.Release()
	c.decoder.Release()
}

// parkedBytes is about what a request takes while it waits: its body and, for
// a Fetch, a place among the waiters of each partition.
func parkedBytes(req kmsg.Request, size int) int {
	fetch, ok := req.(*kmsg.FetchRequest)
	for i := 0; ok && i < len(fetch.Topics); i++ {
		size += frame.ItemBytes * max(1, len(fetch.Topics[i].Partitions))
	}
	return size
}

func (c *connection) identify(clientID string) {
	if clientID == c.call.ClientID {
		return
	}
	c.call.ClientID = clientID
	opts := &c.server.opts
	claim, made := c.call.PeerClaim()
	if made && c.call.Listener == opts.PeerListener &&
		(opts.MayBePeer == nil || opts.MayBePeer(c.call.Principal, c.call.RemoteAddr.Addr(), claim)) {
		c.frames.TrustAsPeer()
		c.pass.leave()
		c.decoder.FromPeer, c.pass.refusal = true, nil
	}
}

func (c *connection) serveProduce(ctx context.Context, req frame.Request) error {
	answer, err := c.handler.Handle(ctx, req.Body)
	c.decoder.Forget()
	c.frames.Release()
	c.delay(ctx, &answer)
	if err != nil || answer.Pending == nil {
		c.decoder.Release()
		return err
	}
	err = c.replies.add(ctx, waitingReply{req.CorrelationID, req.Body.GetVersion(), answer.Pending}, c.decoder.Release)
	if items := req.Items * int(c.replies.unsent.Load()); err == nil && items > unansweredItemsMax {
		return c.drainHolding(ctx, items*frame.ItemBytes)
	}
	return err
}

// serveAlone answers a request that has no reply before it.
func (c *connection) serveAlone(ctx context.Context, req frame.Request) error {
	out := c.replies.out
	if req.Body == nil {
		c.frames.Release()
		return out.Message(req.CorrelationID, c.unsupportedApiVersions())
	}
	answer, err := c.handler.Handle(ctx, req.Body)
	c.account.Release()
	c.frames.Release()
	c.delay(ctx, &answer)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", kmsg.NameForKey(req.Body.Key()), err)
	case answer.Fetched != nil:
		defer answer.Fetched.Release()
		return out.Fetch(req.CorrelationID, req.Body.GetVersion(), answer.Fetched, answer.Leaders)
	case len(answer.Records) > 0:
		defer records.ReleaseAll(answer.Records)
		return out.ShareFetch(req.CorrelationID, answer.Message.(*kmsg.ShareFetchResponse), answer.Records) //nolint:errcheck // only that has Records
	default:
		answer.Message.SetVersion(req.Body.GetVersion())
		out.Add(req.CorrelationID, answer.Message)
		c.decoder.Release()
		return out.FlushIfFull()
	}
}

// unsupportedApiVersions tells a newer client, in the oldest layout, which version to try.
func (c *connection) unsupportedApiVersions() kmsg.Response {
	key := kmsg.ApiVersions.Int16()
	served := c.server.opts.APIs[key]
	resp := kmsg.NewPtrApiVersionsResponse()
	resp.ErrorCode = kerr.UnsupportedVersion.Code
	resp.ApiKeys = []kmsg.ApiVersionsResponseApiKey{{ApiKey: key, MinVersion: served.Min, MaxVersion: served.Max}}
	return resp
}

// logEnd warns only of what someone could fix: clients come and go all day.
func (c *connection) logEnd(err error) {
	level := zerolog.WarnLevel
	failed, network := errors.AsType[*net.OpError](err)
	network = network && !strings.HasSuffix(failed.Op, " error") // those are the alerts of TLS
	for _, usual := range []error{io.EOF, io.ErrUnexpectedEOF, context.Canceled, syscall.ECONNRESET, syscall.EPIPE, syscall.ETIMEDOUT} {
		if network || errors.Is(err, usual) {
			level = zerolog.DebugLevel
		}
	}
	log := &c.server.endLog
	if errors.Is(err, errLogin) {
		log = &c.server.loginLog
		if level >= zerolog.WarnLevel { // A probe that only connects has not tried.
			c.server.failedLogins.Add(1)
		}
	}
	log.WithLevel(level).Err(err).
		Stringer("remote", c.call.RemoteAddr).Str("listener", c.call.Listener).Str("client_id", c.call.ClientID[:min(len(c.call.ClientID), loggedIDBytesMax)]).
		Msg("closed a connection")
}
