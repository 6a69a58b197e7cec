package registry

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/semaphore"

	"sazava/registry/internal/state"
)

const (
	mediaType = "application/vnd.schemaregistry.v1+json"
	// bodiesBytesMax bounds the large bodies that are held at once. A small one is bounded by its connection.
	bodiesBytesMax, smallBodyBytes = 8 * BodyBytesMax, 16 << 10
)

// The reasons for which a Door's Admit turns a caller away. It wraps them with the particulars.
var (
	ErrNoLogin   = errors.New("Unauthorized") // Confluent's word, which clients show.
	ErrForbidden = errors.New("forbidden")
	ErrWrongHost = errors.New("misdirected")
)

// A Door is the API over HTTP.
type Door struct {
	// Open returns the registry, or why the node has none yet.
	Open func() (*Registry, error)
	// Admit returns the caller's principal.
	Admit func(*http.Request) (string, error)
}

// Handler serves the paths below a prefix, such as "/registry" or "".
func (d Door) Handler(prefix string) http.HandlerFunc {
	bodies := semaphore.NewWeighted(bodiesBytesMax)
	return func(w http.ResponseWriter, request *http.Request) {
		status, body := d.answer(w, request, prefix, bodies)
		header := w.Header()
		header.Set("Content-Type", mediaType)
		header.Set("Content-Length", strconv.Itoa(len(body)))
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		if status == http.StatusUnauthorized {
			header.Set("WWW-Authenticate", `Basic realm="schema registry", charset="UTF-8"`)
		}
		w.WriteHeader(status)
		_, _ = w.Write(body) // The client has gone.
	}
}

func (d Door) answer(w http.ResponseWriter, request *http.Request, prefix string, bodies *semaphore.Weighted) (int, []byte) {
	r, err := d.Open()
	if err != nil {
		return describe(&state.Error{Code: state.NoLeader, Message: "The registry is unavailable: " + err.Error()})
	}
	remote, _ := netip.ParseAddrPort(request.RemoteAddr) // The zero address matches no ACL's host.
	call := Call{Method: request.Method, Target: strings.TrimPrefix(request.URL.EscapedPath(), prefix) + "?" + request.URL.RawQuery, Address: remote.Addr().Unmap().WithZone("")}
	if call.Principal, err = d.Admit(request); err != nil {
		return r.refuse(call, &state.Error{Code: codeOf(err), Message: err.Error()})
	}
	size := request.ContentLength
	switch given, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type")); {
	case size > BodyBytesMax:
		return r.refuse(call, errBodyTooLarge)
	case size != 0 && !slices.Contains([]string{"", mediaType, "application/vnd.schemaregistry+json", "application/json", "application/octet-stream"}, given):
		return r.refuse(call, &state.Error{Code: state.WrongMediaType, Message: "Send the body with the header Content-Type: application/json"})
	case size < 0:
		size = BodyBytesMax
	}
	if size > smallBodyBytes {
		waiting, cancel := context.WithTimeout(request.Context(), requestTimeout)
		defer cancel()
		if bodies.Acquire(waiting, size) != nil {
			return r.refuse(call, &state.Error{Code: state.TimedOut, Message: "The registry is busy with other large requests"})
		}
		defer bodies.Release(size)
	}
	call.Body, err = io.ReadAll(http.MaxBytesReader(w, request.Body, BodyBytesMax))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return r.refuse(call, errBodyTooLarge)
	} else if err != nil {
		return r.refuse(call, &state.Error{Code: state.BadRequest, Message: "The request's body did not arrive: " + err.Error()})
	}
	return r.Serve(request.Context(), call)
}

func codeOf(err error) state.Code {
	switch {
	case errors.Is(err, ErrNoLogin):
		return state.NoLogin
	case errors.Is(err, ErrForbidden):
		return state.Denied
	case errors.Is(err, ErrWrongHost):
		return state.WrongHost
	}
	return state.TimedOut
}
