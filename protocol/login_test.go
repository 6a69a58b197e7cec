package protocol

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"sazava/internal/security"
	"sazava/internal/security/certtest"
	"sazava/internal/security/keystore"
	"sazava/internal/security/sasl"
	"sazava/internal/settings"
	"sazava/protocol/peer"
	"sazava/protocol/spec"
)

func protect(listener security.Listener) func(*Options) {
	return func(o *Options) {
		listener.RequestBytesMax = 1024
		o.Security, o.LoginTimeout = map[string]security.Listener{"TEST": listener}, patience
		o.APIs[kmsg.SASLHandshake.Int16()], o.APIs[kmsg.SASLAuthenticate.Int16()] = spec.API{Max: 1}, spec.API{Max: 2}
	}
}

func withPlain(session time.Duration) func(*Options) {
	users := sasl.NewPlain(map[string]string{"alice": "pencil", "bob": "pen"})
	return protect(security.Listener{Mechanisms: []security.Mechanism{{Mechanism: users, Name: sasl.Plain, SessionMax: session}}})
}

func withTLS(t *testing.T) (func(*Options), *tls.Config) {
	authority := certtest.NewAuthority()
	id := authority.Issue("broker")
	loaded, err := security.NewTLS(settings.TLS{
		Stores:     keystore.Config{KeystoreKey: string(id.KeyPEM()), KeystoreCertificateChain: string(id.ChainPEM())},
		ClientAuth: "none", Protocols: []string{"TLSv1.3"},
	}, true, zerolog.Nop())
	must(t, err)
	client := authority.ClientTLS()
	client.ServerName = "localhost"
	return protect(security.Listener{TLS: loaded}), client
}

func (s *testServer) dial(t *testing.T, to Peer) peer.Conn {
	t.Helper()
	to.Address, to.MaxResponseBytes = s.address, 1<<30
	conn, err := Dial(t.Context(), to)
	must(t, err)
	t.Cleanup(func() { must(t, conn.Close()) })
	return conn
}

func (c testClient) logIn(user, password string) *kmsg.SASLAuthenticateResponse {
	c.t.Helper()
	c.send(encode(1, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: sasl.Plain}),
		encode(2, &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: []byte("\x00" + user + "\x00" + password)}))
	c.receive(1)
	resp := &kmsg.SASLAuthenticateResponse{Version: 1}
	must(c.t, resp.ReadFrom(c.receive(2)))
	return resp
}

func TestNothingPassesBeforeALogin(t *testing.T) {
	s := startServer(t, func(ctx context.Context, req kmsg.Request) (Reply, error) {
		if req.Key() != kmsg.ApiVersions.Int16() {
			t.Errorf("%T reached the handler", req)
		}
		return answerEmpty(ctx, req)
	}, withPlain(0))
	for _, early := range [][]byte{
		encode(2, &kmsg.MetadataRequest{Version: 1}),
		encode(2, &kmsg.ProduceRequest{Version: 3}),
		encode(2, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00alice\x00pencil")}),
		binary.BigEndian.AppendUint32(nil, 1025),
		{0, 0, 0, 0},
	} {
		c := s.connect(t)
		c.send(encode(1, &kmsg.ApiVersionsRequest{}), early)
		c.receive(1)
		c.awaitClose()
	}
	c := s.connect(t)
	c.send(encode(1, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: sasl.Plain}), encode(2, &kmsg.MetadataRequest{Version: 1}))
	c.receive(1)
	c.awaitClose()
}

func TestAnUnknownMechanismGetsTheList(t *testing.T) {
	c := startServer(t, answerEmpty, withPlain(0)).connect(t)
	c.send(encode(1, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "GSSAPI"}))
	want := kmsg.SASLHandshakeResponse{ErrorCode: kerr.UnsupportedSaslMechanism.Code, SupportedMechanisms: []string{sasl.Plain}}
	if got := c.receive(1); !bytes.Equal(got, want.AppendTo(nil)) {
		t.Fatalf("got %q", got)
	}
	c.awaitClose()
}

func TestTheFirstHandshakeHasBareTokens(t *testing.T) {
	s := startServer(t, answerEmpty, withPlain(0))
	for _, password := range []string{"pencil", "wrong"} {
		c := s.connect(t)
		c.send(encode(1, &kmsg.SASLHandshakeRequest{Mechanism: sasl.Plain}), kbin.AppendBytes(nil, []byte("\x00alice\x00"+password)))
		c.receive(1)
		if password == "wrong" {
			c.awaitClose()
			continue
		}
		success := []byte("none")
		if _, err := io.ReadFull(c, success); err != nil || string(success) != "\x00\x00\x00\x00" {
			t.Fatalf("got %q, %v", success, err)
		}
		c.send(encode(2, &kmsg.MetadataRequest{Version: 1}))
		c.receive(2)
	}
}

func TestALoginHasADeadline(t *testing.T) {
	encrypted, _ := withTLS(t)
	for _, protection := range []func(*Options){withPlain(0), encrypted} {
		s := startServer(t, answerEmpty, protection, func(o *Options) { o.LoginTimeout = 20 * time.Millisecond })
		c := s.connect(t)
		c.send([]byte{0})
		c.awaitClose()
	}
}

func TestAnIdMarksAPeerOnlyAfterALogin(t *testing.T) {
	s := startServer(t, answerEmpty, withPlain(0), func(o *Options) { o.IdleTimeout = 200 * time.Millisecond })
	loggedIn := s.dial(t, Peer{Login: plain.Auth{User: "alice", Pass: "pencil"}.AsMechanism()})
	ctx, cancel := context.WithTimeout(t.Context(), patience/2)
	defer cancel()
	must(t, s.dial(t, Peer{}).AwaitClose(ctx)) // a peer would be let idle
	_, err := loggedIn.Request(t.Context(), &kmsg.MetadataRequest{Version: 1})
	must(t, err)
}

func TestALaterLoginKeepsItsUser(t *testing.T) {
	c := startServer(t, answerEmpty, withPlain(time.Hour)).connect(t)
	for range 2 {
		if resp := c.logIn("alice", "pencil"); resp.ErrorCode != 0 || resp.SessionLifetimeMillis != time.Hour.Milliseconds() {
			t.Fatalf("got %+v", resp)
		}
		c.send(encode(3, &kmsg.MetadataRequest{Version: 1}))
		c.receive(3)
	}
	if resp := c.logIn("bob", "pen"); resp.ErrorCode != kerr.SaslAuthenticationFailed.Code {
		t.Fatalf("got %+v", resp)
	}
	c.awaitClose()
}

func TestAnExpiredSessionEndsUnlessItIsRenewed(t *testing.T) {
	const session = 300 * time.Millisecond
	s := startServer(t, answerEmpty, withPlain(session))
	c, broker := s.connect(t), s.dial(t, Peer{Login: plain.Auth{User: "bob", Pass: "pen"}.AsMechanism()})
	c.logIn("alice", "pencil")
	time.Sleep(session + time.Millisecond)
	c.send(encode(3, &kmsg.MetadataRequest{Version: 1}))
	c.awaitClose()
	_, err := broker.Request(t.Context(), &kmsg.MetadataRequest{Version: 1})
	must(t, err)
	if warnings := s.warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "User:alice has expired") {
		t.Fatalf("got %q", warnings)
	}
}

func TestSessionLifetime(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		limit   time.Duration
		expires time.Time
		want    time.Duration
	}{
		{0, time.Time{}, 0},
		{time.Hour, time.Time{}, time.Hour},
		{0, now.Add(time.Minute), time.Minute},
		{time.Hour, now.Add(time.Minute), time.Minute},
		{time.Second, now.Add(time.Minute), time.Second},
		{0, now, time.Millisecond},
	} {
		if got := sessionLifetime(c.limit, c.expires, now); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestFramesOfEverySizeCrossTLS(t *testing.T) {
	source, random, replies := newFileSource(t), rand.New(rand.NewPCG(3, 4)), make(chan Reply, 1)
	protection, client := withTLS(t)
	conn := startServer(t, func(ctx context.Context, req kmsg.Request) (Reply, error) {
		switch req := req.(type) {
		case *kmsg.FetchRequest:
			return <-replies, nil
		case *kmsg.MetadataRequest:
			return Reply{Message: &kmsg.MetadataResponse{ClusterID: req.Topics[0].Topic}}, nil
		}
		return answerEmpty(ctx, req)
	}, protection).dial(t, Peer{TLS: client})
	for _, size := range []int{1, 16<<10 - 40, 100_000, 1 << 20} {
		name := string(source.content[:size])
		resp, err := (&kmsg.MetadataRequest{Version: 9, Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}).RequestWith(t.Context(), conn)
		if must(t, err); *resp.ClusterID != name {
			t.Fatalf("%d bytes came back changed", size)
		}
	}
	for round := range 40 {
		ours, theirs := randomFetch(random, 12, source)
		replies <- ours
		got, err := conn.Request(t.Context(), &kmsg.FetchRequest{Version: 12})
		if must(t, err); !bytes.Equal(got.AppendTo(nil), theirs.AppendTo(nil)) {
			t.Fatalf("round %d: the replies differ", round)
		}
	}
	cut := source.region(0, 1<<20)
	cut.Truncations++
	replies <- fetchedOf(cut)
	if _, err := conn.Request(t.Context(), &kmsg.FetchRequest{Version: 12}); err == nil {
		t.Fatal("got a whole reply from a truncated log")
	}
}
