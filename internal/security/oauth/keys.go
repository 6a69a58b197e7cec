package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/rs/zerolog"

	"sazava/internal/trouble"
)

const (
	readEvery    = time.Second
	readTimeout  = 5 * time.Second
	keysBytesMax = 1 << 20
)

// A keySet keeps the last keys that it could read.
type keySet struct {
	url     string
	refresh time.Duration
	log     zerolog.Logger
	current atomic.Pointer[readKeys]
	unread  trouble.Event

	reading sync.Mutex
	triedAt time.Time
}

type readKeys struct {
	keys []jose.JSONWebKey
	at   time.Time
}

func newKeySet(url string, refresh time.Duration, log zerolog.Logger) *keySet {
	s := &keySet{url: url, refresh: refresh, log: log}
	s.current.Store(new(readKeys))
	return s
}

// find returns the keys with an id, or all for a token that names none.
func (s *keySet) find(ctx context.Context, id string, now time.Time) []jose.JSONWebKey {
	switch current := s.current.Load(); {
	case len(current.named(id)) == 0:
		s.reading.Lock()
	case now.Sub(current.at) < s.refresh || !s.reading.TryLock(): // old keys serve while another reads
		return current.named(id)
	}
	defer s.reading.Unlock()
	if now.Sub(s.triedAt) >= readEvery {
		began := time.Now()
		if err := s.read(ctx, now); err != nil {
			s.log.Warn().Err(err).Msg("cannot read the keys that sign tokens")
			s.unread.Note(now, err.Error())
		}
		s.triedAt = now.Add(time.Since(began)) // so that those who waited do not each try again
	}
	return s.current.Load().named(id)
}

func (r *readKeys) named(id string) []jose.JSONWebKey {
	return slices.DeleteFunc(slices.Clone(r.keys), func(key jose.JSONWebKey) bool { return id != "" && key.KeyID != id })
}

func (s *keySet) read(ctx context.Context, now time.Time) error {
	text, err := get(ctx, s.url)
	var keys []jose.JSONWebKey
	if err == nil {
		keys, err = parseKeys(text)
	}
	if err == nil {
		s.current.Store(&readKeys{keys, now}) // even none: the issuer may have withdrawn its last
		if len(keys) > 0 {
			return nil
		}
		err = errors.New("it has no public key for signatures")
	}
	return fmt.Errorf("sasl.oauthbearer.jwks.endpoint.url: %w", withoutURL(err))
}

// withoutURL drops what HTTP's errors start with, since a query may hold a secret.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// parseKeys passes over keys of unknown kinds, as RFC 7517 asks.
func parseKeys(text []byte) (keys []jose.JSONWebKey, err error) {
	var set struct{ Keys []json.RawMessage }
	if err := json.Unmarshal(text, &set); err != nil {
		return nil, fmt.Errorf("it is not a JWKS: %w", err)
	}
	if set.Keys == nil {
		return nil, errors.New("it is not a JWKS: it has no list of keys")
	}
	for _, raw := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func filePath(location string) (path string, ok bool) {
	parsed, err := url.Parse(location)
	if err != nil {
		return "", false
	}
	return cmp.Or(parsed.Path, parsed.Opaque), parsed.Scheme == "file"
}

func newHTTPClient() *http.Client {
	return &http.Client{Timeout: readTimeout, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
}

func get(ctx context.Context, location string) ([]byte, error) {
	if path, isFile := filePath(location); isFile {
		return os.ReadFile(path)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	response, err := newHTTPClient().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answers %s", response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, keysBytesMax))
}
