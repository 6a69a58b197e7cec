package console

import (
	"context"
	"embed"
	"encoding/json"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	requestTimeout = 15 * time.Second
	// Further requests wait, until requestTimeout.
	viewsAtOnce   = 8
	readersAtOnce = 2
	loginsAtOnce  = 2
	writersAtOnce = 2
)

//go:embed page
var files embed.FS

// Options say how a Console reaches its cluster, and is reached.
type Options struct {
	// Seed is a broker's address, and Dial connects to it and to the others.
	Seed string
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Mechanisms are the SASL mechanisms to try a password with. With none there is no login.
	Mechanisms []string
	// Watch returns a check that a user's password for a mechanism has not changed since.
	Watch func(user, mechanism string) (holds func() bool)
	// Unavailable, if set, is shown in place of anything else.
	Unavailable error
	// Serving returns why the broker cannot be asked yet, or nil.
	Serving func() error

	// Writes lets visitors change things, under their own ACLs.
	Writes bool

	// Hosts are the names, besides addresses and localhost, that a browser may use.
	Hosts []string
	// Proxies end TLS, so a login may come from them over plain HTTP.
	Proxies []netip.Prefix
	// Published is set in a container whose ports its host forwards, and HasTLS if this port takes TLS.
	Published, HasTLS bool
	// Exposed is told the address of a login that was refused for coming in the clear.
	Exposed func(from string)
	// NodeID keeps the cookies of several brokers on one host apart.
	NodeID int32
}

// A Console is an http.Handler.
type Console struct {
	http.Handler
	options  Options
	sessions sessions
	logins   *semaphore.Weighted
}

// New returns a Console that holds no connection until it is visited.
func New(options Options) *Console {
	c := &Console{options: options, logins: semaphore.NewWeighted(loginsAtOnce)}
	views, readers := semaphore.NewWeighted(viewsAtOnce), semaphore.NewWeighted(readersAtOnce)
	page, _ := fs.Sub(files, "page") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	mux.Handle("GET /api/session", c.api(c.whoAmI))
	mux.Handle("POST /api/session", c.api(c.logIn))
	mux.Handle("DELETE /api/session", c.api(c.logOut))
	mux.Handle("GET /api/cluster", c.api(view(c, views, (*session).cluster)))
	mux.Handle("GET /api/topic", c.api(view(c, views, (*session).topic)))
	mux.Handle("GET /api/groups", c.api(view(c, views, (*session).groups)))
	mux.Handle("GET /api/group", c.api(view(c, views, (*session).group)))
	mux.Handle("GET /api/records", c.api(view(c, readers, (*session).records)))
	mux.Handle("GET /api/record", c.api(view(c, readers, (*session).wholeRecord)))
	mux.Handle("GET /api/search", c.api(view(c, readers, (*session).search)))
	mux.Handle("GET /api/subjects", c.api(view(c, views, (*session).subjects)))
	mux.Handle("GET /api/subject", c.api(view(c, readers, (*session).subject)))
	mux.Handle("GET /api/settings", c.api(view(c, views, (*session).settings)))
	mux.Handle("GET /api/acls", c.api(view(c, views, (*session).acls)))
	mux.Handle("GET /api/transactions", c.api(view(c, views, (*session).transactions)))
	mux.Handle("GET /api/reset", c.api(view(c, views, (*session).planReset)))
	writers := semaphore.NewWeighted(writersAtOnce)
	mux.Handle("POST /api/reset", c.api(action(c, writers, (*session).reset)))
	mux.Handle("POST /api/record", c.api(action(c, writers, (*session).send)))
	mux.Handle("POST /api/topic", c.api(action(c, writers, (*session).createTopic)))
	mux.Handle("PATCH /api/topic", c.api(action(c, writers, (*session).alterTopic)))
	mux.Handle("DELETE /api/topic", c.api(action(c, writers, (*session).deleteTopic)))
	mux.Handle("GET /api/bytes", c.api(c.inSession(readers, download)))
	c.Handler = guard(options.Hosts, mux)
	return c
}

// Close ends every session. No request may be at work.
func (c *Console) Close() { c.sessions.close() }

// An endpoint returns an error only if it has written nothing.
type endpoint func(http.ResponseWriter, *http.Request) error

func (c *Console) api(serve endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		err := c.admit(r)
		if err == nil {
			err = serve(w, r.WithContext(ctx))
		}
		if err != nil {
			http.Error(w, plainly(err), statusOf(err))
		}
	}
}

func (c *Console) admit(r *http.Request) error {
	if r.Header.Get(ownPageHeader) == "" {
		return refuse(http.StatusForbidden, "only the console's own page may call this")
	}
	if c.options.Unavailable != nil {
		return refusal{http.StatusNotImplemented, c.options.Unavailable}
	}
	if err := c.refuseExposed(r); err != nil {
		return err
	}
	if err := c.options.Serving(); err != nil {
		return refusal{http.StatusServiceUnavailable, err}
	}
	return nil
}

func (c *Console) inSession(slots *semaphore.Weighted, serve func(*session, http.ResponseWriter, *http.Request) error) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		s, err := c.sessionOf(r)
		if err != nil {
			return err
		}
		if slots.Acquire(r.Context(), 1) != nil {
			return errBusy
		}
		defer slots.Release(1)
		return serve(s, w, r)
	}
}

func view[T any](c *Console, slots *semaphore.Weighted, look func(*session, context.Context, url.Values) (T, error)) endpoint {
	return c.inSession(slots, func(s *session, w http.ResponseWriter, r *http.Request) error {
		seen, err := look(s, r.Context(), r.URL.Query())
		if err == nil {
			reply(w, seen)
		}
		return err
	})
}

// action reads the body only once it has a slot, so that few are in memory.
func action[Order, Result any](c *Console, slots *semaphore.Weighted, act func(*session, context.Context, Order) (Result, error)) endpoint {
	return c.inSession(slots, func(s *session, w http.ResponseWriter, r *http.Request) error {
		if !c.options.Writes {
			return refuse(http.StatusForbidden, "this console only reads: set http.console.write.enable=true to let it change things")
		}
		var order Order
		if err := json.NewDecoder(r.Body).Decode(&order); err != nil {
			return refuse(http.StatusBadRequest, "the request cannot be read: %w", err)
		}
		result, err := act(s, r.Context(), order)
		if err == nil {
			reply(w, result)
		}
		return err
	})
}

func reply[T any](w http.ResponseWriter, body T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // the browser has gone
}
