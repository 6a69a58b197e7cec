package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"sazava/registry/serde"
)

// ClientID marks the console's connections.
const ClientID = "sazava-console"

// PasswordMechanisms returns the SASL mechanisms that a login can use, in the order to try them.
func PasswordMechanisms() []string { return []string{"SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"} }

type credentials struct {
	User     string `json:"user"`
	Password string `json:"password"`
}

func (c credentials) as(mechanism string) sasl.Mechanism {
	switch mechanism {
	case "SCRAM-SHA-512":
		return scram.Auth{User: c.User, Pass: c.Password}.AsSha512Mechanism()
	case "SCRAM-SHA-256":
		return scram.Auth{User: c.User, Pass: c.Password}.AsSha256Mechanism()
	}
	return plain.Auth{User: c.User, Pass: c.Password}.AsMechanism()
}

type identity struct {
	// User is "" where there is no login.
	User   string `json:"user"`
	Writes bool   `json:"writes"`
}

const loginBytesMax = 16 << 10

var errWrongLogin = refuse(http.StatusUnauthorized, "wrong user name or password")

func (c *Console) open(user string, login ...sasl.Mechanism) (*session, error) {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(c.options.Seed), kgo.Dialer(c.options.Dial), kgo.SASL(login...), kgo.ClientID(ClientID),
		// The page asks again in a moment, and would rather show a fault than wait for it to pass.
		kgo.RequestRetries(1), kgo.MetadataMinAge(100*time.Millisecond),
		kgo.MetadataMaxAge(time.Hour), kgo.DisableClientMetrics(), kgo.MaxDecompressBatchBytes(batchBytesMax),
	)
	if err != nil {
		return nil, err
	}
	registry := serde.OverKafka(client.SeedBrokers()[0])
	return &session{user: user, client: client, admin: kadm.NewClient(client), registry: registry, serde: serde.New(registry)}, nil
}

func (c *Console) sessionOf(r *http.Request) (*session, error) {
	if len(c.options.Mechanisms) == 0 {
		return c.sessions.anonymous(func() (*session, error) { return c.open("") })
	}
	if cookie, err := r.Cookie(c.cookieName()); err == nil {
		if s := c.sessions.use(cookie.Value); s != nil && s.holds() {
			return s, nil
		}
		c.forget(r)
	}
	return nil, refuse(http.StatusUnauthorized, "log in first")
}

func (c *Console) whoAmI(w http.ResponseWriter, r *http.Request) error {
	s, err := c.sessionOf(r)
	if err == nil {
		reply(w, identity{s.user, c.options.Writes})
	}
	return err
}

func (c *Console) logIn(w http.ResponseWriter, r *http.Request) error {
	var given credentials
	if err := json.NewDecoder(io.LimitReader(r.Body, loginBytesMax)).Decode(&given); err != nil || given.User == "" || given.Password == "" {
		return refuse(http.StatusBadRequest, "a login needs a user name and a password")
	}
	if c.logins.Acquire(r.Context(), 1) != nil {
		return errBusy
	}
	defer c.logins.Release(1)
	s, err := c.authenticate(r.Context(), given)
	if err != nil {
		return err
	}
	c.forget(r)
	http.SetCookie(w, c.cookie(r, c.sessions.add(s)))
	reply(w, identity{s.user, c.options.Writes})
	return nil
}

// authenticate tries each mechanism, since a user may have a password for only one.
func (c *Console) authenticate(ctx context.Context, given credentials) (*session, error) {
	for _, mechanism := range c.options.Mechanisms {
		s, err := c.open(given.User, given.as(mechanism))
		if err != nil {
			return nil, err
		}
		s.holds = c.options.Watch(given.User, mechanism) // before the login, so that no change is missed
		if _, err = s.client.SeedBrokers()[0].Request(ctx, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}); err == nil {
			return s, nil
		}
		s.client.Close()
		if !errors.Is(err, kerr.SaslAuthenticationFailed) {
			return nil, fmt.Errorf("logging in with %s: %w", mechanism, err)
		}
	}
	return nil, errWrongLogin
}

func (c *Console) logOut(w http.ResponseWriter, r *http.Request) error {
	c.forget(r)
	gone := c.cookie(r, "")
	gone.MaxAge = -1
	http.SetCookie(w, gone)
	reply(w, identity{})
	return nil
}

func (c *Console) forget(r *http.Request) {
	if cookie, err := r.Cookie(c.cookieName()); err == nil && cookie.Value != anonymousToken {
		c.sessions.remove(cookie.Value)
	}
}

func (c *Console) cookieName() string { return fmt.Sprintf("sazava-%d", c.options.NodeID) }

// cookie has no path, so it goes only to the API, wherever a proxy has mounted that.
func (c *Console) cookie(r *http.Request, token string) *http.Cookie {
	return &http.Cookie{
		Name: c.cookieName(), Value: token, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	}
}
