package oauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"sazava/internal/security/oauth/oauthtest"
	"sazava/internal/settings"
)

func TestATokenIsRenewedBeforeItEnds(t *testing.T) {
	issuer := oauthtest.Start(t)
	ending := func(life time.Duration) string {
		return issuer.Token("broker", map[string]any{"exp": time.Now().Add(life).Unix()})
	}
	for name, c := range map[string]struct {
		token, more string
		life        time.Duration
	}{
		"no expires_in":        {ending(time.Hour), "", time.Hour},
		"expires_in of 0":      {ending(time.Hour), `,"expires_in":0`, time.Hour},
		"a later expires_in":   {ending(time.Hour), `,"expires_in":86400`, time.Hour},
		"a sooner expires_in":  {ending(24 * time.Hour), `,"expires_in":"3600"`, time.Hour},
		"no end that it tells": {"opaque", "", unknownLifetime},
	} {
		t.Run(name, func(t *testing.T) {
			var asked atomic.Int32
			var down atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if down.Load() {
					w.WriteHeader(http.StatusServiceUnavailable)
					return
				}
				asked.Add(1)
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprintf(w, `{"access_token":%q%s}`, c.token, c.more)
			}))
			defer server.Close()
			g, began := newGrant(settings.OAuth{TokenURL: server.URL}), time.Now()
			want := func(tenths int, grants int32, works bool) {
				t.Helper()
				token, err := g.token(began.Add(c.life * time.Duration(tenths) / 10))
				if (err == nil) != works || (token == c.token) != works || asked.Load() != grants {
					t.Fatalf("at %d tenths of its life: got %v after %d grants", tenths, err, asked.Load())
				}
			}
			want(0, 1, true)
			want(4, 1, true)
			want(6, 2, true)
			down.Store(true)
			want(9, 2, true)
			want(20, 2, false)
		})
	}
}
