package console

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

func TestALoginMustBeHiddenFromTheNetwork(t *testing.T) {
	const far, proxy, bridge = "192.0.2.1:1", "10.1.2.3:1", "172.17.0.1:1"
	for name, c := range map[string]struct {
		from, host, header          string
		encrypted, published, taken bool
	}{
		"another machine":                  {from: far},
		"another machine, with TLS":        {from: far, encrypted: true, taken: true},
		"one that claims to be a proxy":    {from: far, header: "X-Forwarded-Proto: https"},
		"one that claims to be local":      {from: bridge, host: "localhost"},
		"this machine":                     {from: "127.0.0.1:1", taken: true},
		"this machine, by IPv6":            {from: "[::1]:1", taken: true},
		"a plain proxy on this machine":    {from: "127.0.0.1:1", header: "X-Forwarded-Proto: http"},
		"a named proxy":                    {from: proxy, header: "Origin: https://a", taken: true},
		"a named proxy, on a dual stack":   {from: "[::ffff:10.1.2.3]:1", header: "X-Forwarded-Proto: https, http", taken: true},
		"a named proxy, by RFC 7239":       {from: proxy, header: "Forwarded: for=a;proto=https", taken: true},
		"a named proxy's plain port":       {from: proxy, header: `Forwarded: for=a;Proto="http"`},
		"the same, told by the browser":    {from: proxy, header: "Origin: http://a"},
		"a container's host":               {from: bridge, host: "localhost:9644", published: true, taken: true},
		"a container's host's neighbour":   {from: bridge, published: true},
		"a stranger at a container's port": {from: far, host: "localhost", published: true},
	} {
		noted := 0
		console := New(Options{
			Mechanisms: PasswordMechanisms(), Proxies: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")}, Published: c.published,
			Exposed: func(string) { noted++ }, Serving: func() error { return errors.New("past the check") },
		})
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			r, w := httptest.NewRequest(method, "http://192.0.2.2/api/session", nil), httptest.NewRecorder()
			r.RemoteAddr = c.from
			r.Header.Set(ownPageHeader, "1")
			if key, value, ok := strings.Cut(c.header, ": "); ok {
				r.Header.Set(key, value)
			}
			if c.host != "" {
				r.Host = c.host
			}
			if c.encrypted {
				r.TLS = new(tls.ConnectionState)
			}
			console.ServeHTTP(w, r)
			if want := map[bool]string{true: "past the check", false: "plain HTTP"}[c.taken]; !strings.Contains(w.Body.String(), want) {
				t.Errorf("%s: %s got %s", name, method, w.Body)
			}
		}
		if want := map[bool]int{false: 1}[c.taken]; noted != want {
			t.Errorf("%s: %d refusals were noted", name, noted)
		}
	}
}
