// Package httpserver serves a node's health checks, metrics, profiles, console and schema registry.
//
// # Invariants
//
//   - Connections, header and body sizes, and every wait for a client are bounded.
//   - Only the routes that are switched on exist. Nothing is served from
//     http.DefaultServeMux, on which libraries register whatever they like.
package httpserver

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/pprof"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/descriptors"
)

const (
	headerBytesMax = 64 << 10 // a browser sends the cookies of every program on localhost
	// bodyBytesMax has room for a record that the console sends.
	bodyBytesMax = 2 << 20
	readTimeout  = 10 * time.Second
	writeTimeout = 30 * time.Second
	idleTimeout  = 90 * time.Second

	// One contended lock in mutexSampling is recorded, and one block for each blockSampling spent blocked.
	mutexSampling = 100
	blockSampling = 100 * time.Microsecond
)

// Routes is what a server offers.
type Routes struct {
	// Ready returns why clients should not be sent to the node, or nil.
	Ready func(context.Context) error
	// Stoppable returns what the node's stop costs, or why it should wait.
	Stoppable func(context.Context) ([]string, error)
	// Troubles returns the lines that follow the verdict of /readyz. It may be nil.
	Troubles func() []string
	Metrics  http.Handler
	// Console may be nil.
	Console http.Handler
	// Registry may be nil. Only, unless nil, takes the place of all routes. Both bound their own bodies.
	Registry, Only http.Handler
	Pprof          bool
	// TLS, unless nil, configures each handshake. Plain HTTP is served beside it.
	TLS func() *tls.Config
	// Limit bounds the connections.
	Limit *descriptors.HTTPLimit
}

// Serve returns once ctx has ended and no request is being handled. It closes the listener.
func Serve(ctx context.Context, listener net.Listener, routes Routes, logger zerolog.Logger) {
	var connections sync.WaitGroup
	server := &http.Server{
		Handler:        markTLS(routes.handler()),
		MaxHeaderBytes: headerBytesMax,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		ErrorLog:       log.New(logger.With().Str("level", "warn").Logger(), "", 0),
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ConnContext:    rememberConn,
		ConnState: func(conn net.Conn, state http.ConnState) {
			routes.Limit.ConnState(conn, state)
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed:
				connections.Done()
			}
		},
	}
	defer connections.Wait()
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if routes.TLS != nil {
		listener = eitherListener{listener, routes.TLS}
	}
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		logger.Error().Err(err).Msg("HTTP is no longer served")
	}
}

// RegistryPath is where the schema registry is on the HTTP port.
const RegistryPath = "/registry"

// handler keeps the registry's paths from the mux, which would tidy the subjects in them.
func (r Routes) handler() http.Handler {
	if r.Only != nil {
		return r.Only
	}
	others := http.MaxBytesHandler(r.mux(), bodyBytesMax)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.Registry != nil && strings.HasPrefix(request.URL.Path+"/", RegistryPath+"/") {
			r.Registry.ServeHTTP(w, request)
		} else {
			others.ServeHTTP(w, request)
		}
	})
}

func (r Routes) mux() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", check(func(context.Context) error { return nil }))
	mux.Handle("GET /readyz", r.withTroubles(check(r.Ready)))
	mux.HandleFunc("GET /stoppable", r.stoppable)
	mux.Handle("GET /metrics", r.Metrics)
	if r.Pprof {
		runtime.SetMutexProfileFraction(mutexSampling)
		runtime.SetBlockProfileRate(int(blockSampling))
		// There is no route for the command line, which may hold passwords.
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
	if r.Console != nil {
		mux.Handle("/", r.Console)
	}
	return mux
}

func check(ask func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := ask(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}

func (r Routes) withTroubles(verdict http.HandlerFunc) http.HandlerFunc {
	if r.Troubles == nil {
		return verdict
	}
	return func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		verdict(w, request)
		for _, line := range r.Troubles() {
			_, _ = io.WriteString(w, line+"\n")
		}
	}
}

func (r Routes) stoppable(w http.ResponseWriter, request *http.Request) {
	costs, err := r.Stoppable(request.Context())
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	check(func(context.Context) error { return err })(w, request)
	for _, line := range costs {
		_, _ = io.WriteString(w, line+"\n")
	}
}
